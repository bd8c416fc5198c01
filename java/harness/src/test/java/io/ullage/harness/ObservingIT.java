package io.ullage.harness;

import static io.ullage.harness.Await.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.ullage.agent.sampling.SampleTable;
import io.ullage.agent.transport.AgentSocket;
import io.ullage.api.v1.SampleRequest;
import io.ullage.api.v1.SampleRow;
import io.ullage.api.v1.SampleServiceGrpc;
import io.ullage.api.v1.SampleSweep;
import io.ullage.cli.client.AgentClient;
import io.ullage.cli.demo.LoadProcess;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.Level;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The ways to see what is going on: sample, top, the sample stream, metrics and doctor. */
@Timeout(120)
class ObservingIT {
    private static String manyCgroups(Sandbox box, int count) {
        Cgroup unified = box.scratch().cgroup().select(Controller.UNIFIED::equals);
        IntStream.range(0, count).forEach(i -> unified.resolve("a/b" + i).makeDirectories());
        return unified.directory(Controller.UNIFIED).toString();
    }

    @Test
    void sampleReadsMoreFilesThanItMayHoldOpen() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            JsonNode result = box.finish(
                            "prlimit",
                            "--nofile=200",
                            Sandbox.LAUNCHER,
                            "sample",
                            "--cgroup",
                            manyCgroups(box, 299),
                            "--files",
                            "cpu.stat,cpu.pressure,memory.events",
                            "--count",
                            "5",
                            "--interval",
                            "0",
                            "-o",
                            "json")
                    .json();
            assertThat(List.of(
                            result.get("cgroups").asInt(),
                            result.get("files").asInt(),
                            result.get("allocatedBytesPerSweep").asInt()))
                    .containsExactly(300, 900, 0);
            assertThat(result.get("rows")).hasSize(300).allSatisfy(row -> {
                assertThat(row.get("cpuSomeStallUsec").isNumber()).isTrue();
                assertThat(row.get("memoryOomKills").isNull()).isTrue();
            });
        }
    }

    @Test
    void aSlowReaderOfSampleIsToldWhatItMissed() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            String out = box.finish(
                            "sh",
                            "-c",
                            "\"$0\" sample --cgroup \"$1\" --files cpu.stat --follow --count 60 --interval 10ms | { read -r first; echo \"$first\"; sleep 2; cat; }",
                            Sandbox.LAUNCHER,
                            manyCgroups(box, 300))
                    .out();
            long sequence = 0;
            for (String text : out.lines().toList()) {
                JsonNode line = new ObjectMapper().readTree(text);
                sequence += line.get("dropped").asLong() + 1;
                assertThat(line.get("sequence").asLong()).isEqualTo(sequence);
            }
            assertThat(sequence).isEqualTo(60).isGreaterThan(out.lines().count());
        }
    }

    @Test
    void aSlowSubscriberLosesSweepsAndSlowsNobody() throws Exception {
        try (var box = Assume.sandbox("cgroup");
                var slow = new AgentClient(box.runDir());
                var fast = new AgentClient(box.runDir())) {
            box.configure("sampler: {interval: 10ms}");
            box.serve();
            box.admitIdlePods(200);
            Iterator<SampleSweep> everything = slow.call(
                    channel -> SampleServiceGrpc.newBlockingStub(channel).watch(SampleRequest.getDefaultInstance()));
            long sequence = everything.next().getSequence();
            Iterator<SampleSweep> chosen = fast.call(channel -> SampleServiceGrpc.newBlockingStub(channel)
                    .watch(SampleRequest.newBuilder()
                            .addFields("cpuUsageUsec")
                            .addCgroups("default/pod-7")
                            .build()));
            for (int i = 0; i < 400; i++) {
                assertThat(chosen.next().getRowsList())
                        .containsExactly(SampleRow.newBuilder()
                                .setCgroup("default/pod-7")
                                .addValues(0)
                                .build());
            }

            SampleSweep sweep;
            do {
                sweep = everything.next();
                sequence += sweep.getDropped() + 1;
                assertThat(sweep.getSequence()).isEqualTo(sequence);
            } while (sweep.getDropped() == 0);
            assertThat(sweep.getRowsList()).hasSize(203);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"cgroup", "process"})
    void topReadsALiveTableAndIgnoresADeadOne(String backend) throws Exception {
        try (var box = Assume.sandbox(backend)) {
            box.configure("sampler: {interval: 100ms}");
            Process agent = box.serve();
            LoadProcess job = box.workload("job", Level.RECLAIMED);
            job.ask("hold", 64 * Amounts.MIB);
            job.ask("compress", 1, TimeUnit.SECONDS.toNanos(40));
            eventually(() -> assertThat(box.ullage("top", "-o", "json").json().get("rows"))
                    .anySatisfy(row -> {
                        assertThat(row.get("name").asText()).isEqualTo("default/job");
                        assertThat(row.get("meanCpuMillis").asLong()).isBetween(1L, 1100L);
                        assertThat(row.get("memoryBytes").asLong()).isBetween(64 * Amounts.MIB, 160 * Amounts.MIB);
                    }));

            agent.destroyForcibly().waitFor();
            assertThat(box.ullage("top").status()).isOne();
            Files.writeString(SampleTable.fileIn(box.runDir()), "torn");
            box.serve();
            assertThat(box.ullage("top").out()).contains("default/job").doesNotContain("\033");
        }
    }

    @Test
    void metricsFollowAReloadAndABadFileChangesNothing() throws Exception {
        try (var box = Assume.sandbox("process")) {
            int port = Sandbox.freePort();
            Process agent = box.serve("--metrics", "127.0.0.1:" + port);
            assertThat(Sandbox.fetch(port, "/readyz")).isEqualTo("ok\n");
            assertThat(Files.getPosixFilePermissions(AgentSocket.in(box.runDir())))
                    .isEqualTo(PosixFilePermissions.fromString("rw-------"));

            box.configure("capacity: {cpu: 750m}");
            box.finish("sh", "-c", "kill -HUP " + agent.pid());
            eventually(() -> assertThat(Sandbox.fetch(port, "/metrics"))
                    .contains(
                            "ullage_capacity_cpu_cores 0.75\n",
                            "ullage_guard_reaction_seconds_count",
                            "ullage_agent_cpu_seconds_total"));
            box.configure("capacity: {cpu: 1, memroy: 1Gi}");
            box.finish("sh", "-c", "kill -HUP " + agent.pid());
            eventually(() ->
                    assertThat(box.ullage("events").out()).contains("old settings stay", "config.yaml:2", "'memory'"));
            assertThat(Sandbox.fetch(port, "/metrics")).contains("ullage_capacity_cpu_cores 0.75\n");
        }
    }

    @Test
    void theAgentExportsItsCostAsTheManualSaysAndSamplesNoStrangersCgroups() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            int port = Sandbox.freePort();
            manyCgroups(box, 100);
            box.serve("--metrics", "127.0.0.1:" + port);
            box.admitIdlePods(1);
            eventually(() -> assertThat(Sandbox.fetch(port, "/metrics")).contains("default/pod-0", "ullage_pressure{"));

            String scrape = Sandbox.fetch(port, "/metrics");
            assertThat(metric(scrape, "ullage_sampler_files")).isBetween(1.0, 99.0);
            assertThat(metric(scrape, "ullage_sampler_sweep_seconds_total")).isPositive();
            assertThat(metric(scrape, "ullage_agent_cpu_seconds_total")).isPositive();
            assertThat(Files.readString(Sandbox.CHECKOUT.resolve("docs/metrics.md")))
                    .contains(scrape.lines()
                            .filter(line -> !line.startsWith("#") && !line.contains("_bucket{"))
                            .map(line -> "`" + line.replaceAll("=\"[^\"]*\"| \\S+$|_(count|sum)\\b", "") + "`")
                            .toList());
        }
    }

    private static double metric(String scrape, String name) {
        return Double.parseDouble(scrape.replaceFirst("(?s).*\n" + name + " (\\S+).*", "$1"));
    }

    @Test
    void doctorDoesNotClaimAPressureFileThatCannotBeRead() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            assumeTrue(
                    Files.exists(Path.of("/proc/pressure/cpu"))
                            && box.finish("unshare", "-m", "true").status() == 0,
                    "needs PSI and mount namespaces");
            // This file opens, and then fails every read.
            String script = "mount --bind /proc/$$/clear_refs /proc/pressure/cpu && exec \"$0\" doctor -o json";
            assertThat(box.finish("unshare", "-m", "sh", "-c", script, Sandbox.LAUNCHER)
                            .json()
                            .get("findings"))
                    .filteredOn(finding -> finding.get("feature").asText().equals("psi"))
                    .map(finding -> finding.get("status").asText())
                    .containsExactly("absent");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        # arguments                             | status | message
        nonsense                                | 2      | --help
        get                                     | 1      | no agent answers
        topology --root /nonexistent            | 2      | holds sys/
        sample --cgroup / --files cpu.weight    | 2      | choose from cpu.stat
        serve --cgroup-root ../x                | 2      | will not do
        serve --metrics 9877                    | 2      | HOST:PORT
        doctor --config missing.yaml            | 2      | no such file
        """)
    void failuresHaveTheirStatusAndNameTheFix(String arguments, int status, String message) throws Exception {
        try (var box = Assume.sandbox("process")) {
            Sandbox.Outcome outcome = box.ullage(arguments.split(" "));
            assertThat(outcome.status()).isEqualTo(status);
            assertThat(outcome.err()).contains(message).doesNotContain("Exception");
            assertThat(outcome.out()).isEmpty();
        }
    }
}
