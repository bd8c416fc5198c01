package io.ullage.harness;

import static io.ullage.harness.Await.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import io.ullage.core.quantity.Amounts;
import io.ullage.linux.cgroup.CgroupMounts;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.Signal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(180)
class DemoIT {
    private static final String AS_NOBODY = "exec setpriv --reuid 65534 --regid 65534 --clear-groups \"$@\"";
    private static final String LIKE_A_CONTAINER =
            "mount -t tmpfs -o noexec none /tmp && for m in $(findmnt -rno TARGET -t cgroup,cgroup2); do mount -o remount,bind,ro $m; done && exec \"$@\"";

    private static List<Path> demoCgroups(Process demo) {
        return CgroupMounts.read()
                .of(Procfs.ownPid())
                .resolve("ullage-demo-" + demo.pid())
                .distinctDirectories()
                .stream()
                .filter(Files::exists)
                .toList();
    }

    private static void assertEveryArmWasMeasured(JsonNode result) {
        assertThat(result.get("arms").valueStream().map(arm -> arm.get("name").asText()))
                .containsExactly("alone", "unmanaged", "static", "idle", "ullage");
        assertThat(result.get("arms"))
                .allMatch(arm -> arm.get("p50Usec").asLong() > 0
                        && arm.get("p99Usec").asLong() >= arm.get("p50Usec").asLong());
        assertThat(result.at("/arms/0/batchShare").asDouble()).isZero();
        assertThat(result.at("/arms/1/batchShare").asDouble()).isPositive();
    }

    @Test
    void playsADayUnderEveryArm() throws Exception {
        Assume.twoCpusOrMore();
        try (var box = Assume.sandbox("cgroup")) {
            Files.writeString(box.directory.resolve("day.txt"), "10 20\n20 30\n20 30\n20 30\n20 30\n");
            String demo = "mkdir tmp; TMPDIR=$PWD/tmp $0 demo --scenario day --trace day.txt --seconds 6 -o json";
            JsonNode result = box.finish("sh", "-c", demo, Sandbox.LAUNCHER).json();

            assertThat(result.get("arms").findValuesAsText("name"))
                    .containsExactly("alone", "static", "idle", "ullage");
            assertThat(result.findValuesAsText("serviceKilled")).hasSize(7).containsOnly("false");
            assertThat(result.at("/arms/0/samples").findValues("serviceBytes"))
                    .anyMatch(bytes -> bytes.asLong() > 600 * Amounts.MIB);
            assertThat(result.at("/arms/3/samples").findValues("loanBytes")).anyMatch(bytes -> bytes.asLong() > 0);
            assertThat(result.at("/smallJobs").findValuesAsText("name")).containsExactly("static", "idle", "ullage");
            assertThat(box.directory.resolve("tmp")).isEmptyDirectory();
        }
    }

    @ParameterizedTest
    @CsvSource({"cgroup, cpu, cgroup-v1", "cgroup, memory, cgroup-v1", "process, cpu, process"})
    void measuresEveryArm(String backend, String scenario, String label) throws Exception {
        Assume.twoCpusOrMore();
        try (var box = Assume.sandbox(backend)) {
            JsonNode result = box.ullage("demo", "--scenario", scenario, "--seconds", "1", "-o", "json")
                    .json();
            assertThat(List.of(
                            result.get("scenario").asText(),
                            result.get("backend").asText()))
                    .containsExactly(scenario, label);
            assertEveryArmWasMeasured(result);
        }
    }

    @ParameterizedTest
    @CsvSource({"user, only by root", "container, read-only"})
    void anInstalledCopyFallsBackAndSaysWhy(String who, String reason) throws Exception {
        Assume.twoCpusOrMore();
        try (var box = Assume.sandbox("cgroup")) {
            assumeTrue(box.finish("unshare", "-m", "true").status() == 0, "needs mount namespaces");
            box.finish(
                    "sh",
                    "-c",
                    "cp -r \"$0\" 'a copy' && : >config.yaml && chmod -R a+rX .",
                    Sandbox.INSTALLED.toString());
            String script = who.equals("user") ? AS_NOBODY : LIKE_A_CONTAINER;
            JsonNode result = box.finish(
                            "unshare",
                            "-m",
                            "sh",
                            "-c",
                            script,
                            "sh",
                            "a copy/bin/ullage",
                            "demo",
                            "--scenario",
                            "memory",
                            "--seconds",
                            "1",
                            "-o",
                            "json")
                    .json();
            assertThat(List.of(
                            result.get("scenario").asText(),
                            result.get("backend").asText()))
                    .containsExactly("cpu", "process");
            assertThat(result.at("/skipped/0").asText()).contains("memory scenario", reason);
            assertEveryArmWasMeasured(result);

            JsonNode doctor = box.finish(
                            "unshare", "-m", "sh", "-c", script, "sh", "a copy/bin/ullage", "doctor", "-o", "json")
                    .json();
            assertThat(doctor.at("/findings/0/status").asText()).isEqualTo("absent");
            assertThat(doctor.at("/findings/0/fix").asText()).contains(reason);
        }
    }

    @Test
    void removesEverythingWhenInterrupted() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            Process demo = box.startUllage("demo");
            eventually(() -> assertThat(demo.children().count()).isGreaterThan(5));
            List<ProcessHandle> children = demo.children().toList();
            Path directory = children.stream()
                    .flatMap(child ->
                            KernelFiles.read(Procfs.of((int) child.pid()).resolve("cmdline")).stream())
                    .flatMap(line -> Arrays.stream(line.split("\0")))
                    .filter(word -> word.endsWith("config.yaml"))
                    .map(Path::of)
                    .findFirst()
                    .orElseThrow()
                    .getParent();
            assertThat(demoCgroups(demo)).isNotEmpty();

            Sandbox.signal(demo, Signal.TERM);
            demo.waitFor();
            assertThat(children).noneMatch(ProcessHandle::isAlive);
            assertThat(demoCgroups(demo)).isEmpty();
            assertThat(directory).doesNotExist();
        }
    }
}
