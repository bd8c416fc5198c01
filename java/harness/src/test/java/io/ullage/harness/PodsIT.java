package io.ullage.harness;

import static io.ullage.harness.Await.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.ullage.api.v1.EnterRequest;
import io.ullage.cli.client.AgentClient;
import io.ullage.cli.demo.LoadProcess;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.topology.IdSet;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.kernel.WriterWatch;
import io.ullage.linux.process.ProcessPriorities;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(180)
class PodsIT {
    private static final String SHOW_CPUS = "sed -n 's/Cpus_allowed_list:.//p' /proc/self/status";

    static String manifest(String name, String resources) {
        return "{kind: Pod, metadata: {name: %s}, spec: {terminationGracePeriodSeconds: 1, containers: [{name: main, resources: {%s}}]}}\n---\n"
                .formatted(name, resources);
    }

    static Sandbox.Outcome apply(Sandbox box, String manifests) throws IOException {
        Files.writeString(box.directory.resolve("pods.yaml"), manifests);
        return box.ullage("apply", "-f", "pods.yaml", "-o", "json");
    }

    private static Process sleeper(Sandbox box, String... options) throws IOException {
        Process process = box.startUllage(
                Stream.of(List.of("run"), List.of(options), List.of("--", "sh", "-c", "echo up; exec sleep 170"))
                        .flatMap(List::stream)
                        .toArray(String[]::new));
        assertThat(process.inputReader().readLine()).isEqualTo("up");
        return process;
    }

    private static IdSet cpusOf(Process process) {
        return ProcessPriorities.affinity((int) process.pid());
    }

    private static Cgroup cgroupOf(Sandbox box, JsonNode pods) {
        return box.scratch().cgroup().resolve(pods.at("/pods/0/cgroup/path").asText());
    }

    @ParameterizedTest
    @ValueSource(strings = {"cgroup", "process"})
    void anExclusiveCpuIsClearedBeforeItsOwnerStartsAndGivenBackAfter(String backend) throws Exception {
        IdSet all = Assume.twoCpusOrMore();
        try (var box = Assume.sandbox(backend)) {
            box.configure("guard: {stallPercent: 100}");
            box.serve();
            Process service = sleeper(box);
            Process batch = sleeper(box, "--qos", "reclaimed");

            Process owner = box.startUllage(
                    "run",
                    "--qos",
                    "dedicated",
                    "--cpu",
                    "1",
                    "--name",
                    "db",
                    "--",
                    "sh",
                    "-c",
                    "sed -n 's/Cpus_allowed_list:.//p' /proc/self/status /proc/$0/status /proc/$1/status; read line",
                    "" + service.pid(),
                    "" + batch.pid());

            IdSet own = IdSet.parse(owner.inputReader().readLine());
            assertThat(own.size()).isOne();
            assertThat(IdSet.parse(owner.inputReader().readLine())).isEqualTo(all.minus(own));
            assertThat(IdSet.parse(owner.inputReader().readLine()).intersects(own))
                    .isFalse();
            assertThat(box.ullage("topology").out()).contains("A  default/db: " + own);
            owner.getOutputStream().close();
            eventually(() -> assertThat(List.of(cpusOf(service), cpusOf(batch))).containsOnly(all));
        }
    }

    @Test
    void aPodIsAppliedEnteredResizedAndDeleted() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            box.configure("podPidsLimit: 50\nqosReserved: {memory: 100%}");
            box.serve();
            Cgroup pod = cgroupOf(
                    box,
                    apply(
                                    box,
                                    manifest(
                                            "web",
                                            "requests: {cpu: 250m, memory: 32Mi}, limits: {cpu: 500m, memory: 128Mi}"))
                            .json());
            Cgroup container = pod.resolve("ctr-main");
            LoadProcess load = box.load(null);
            try (var client = new AgentClient(box.runDir())) {
                client.allocations(stub -> stub.enter(EnterRequest.newBuilder()
                        .setPod("web")
                        .setPid(load.pid())
                        .build()));
            }
            load.ask("hold", 64 * Amounts.MIB);

            assertThat(container.pids()).containsExactly(load.pid());
            assertThat(pod.file(Controller.PIDS, "pids.max")).hasContent("50");
            assertThat(pod.file(Controller.CPU, "../cpu.shares")).hasContent("256");
            assertThat(pod.file(Controller.MEMORY, "../../besteffort/memory.limit_in_bytes"))
                    .hasContent("" + (ScratchCgroup.MEMORY_BYTES - 32 * Amounts.MIB));
            assertThat(Procfs.of(load.pid()).resolve("oom_score_adj")).hasContent("938");

            for (int size : new int[] {200, 100}) {
                assertThat(apply(
                                        box,
                                        manifest(
                                                "web",
                                                "requests: {cpu: 100m}, limits: {cpu: %dm, memory: %dMi}"
                                                        .formatted(4 * size, size)))
                                .status())
                        .isZero();
                for (Cgroup cgroup : List.of(pod, container)) {
                    assertThat(cgroup.file(Controller.CPU, "cpu.cfs_quota_us")).hasContent("" + 400 * size);
                    assertThat(cgroup.file(Controller.MEMORY, "memory.limit_in_bytes"))
                            .hasContent("" + size * Amounts.MIB);
                }
            }
            JsonNode before = box.ullage("get", "-o", "json").json();
            assertThat(apply(box, manifest("web", "requests: {cpu: 1}, limits: {memory: 16Mi}"))
                            .err())
                    .contains("cannot be reclaimed");
            assertThat(box.ullage("get", "-o", "json").json())
                    .as("a resize is all or nothing")
                    .isEqualTo(before);
            assertThat(pod.file(Controller.CPU, "cpu.shares")).hasContent("102");

            assertThat(box.ullage("delete", "-f", "pods.yaml").out()).isEqualTo("deleted default/web\n");
            assertThat(pod.distinctDirectories()).noneMatch(Files::exists);
            assertThat(box.ullage("explain", "web").out())
                    .contains("not here now", "admitted", "resized", "it was told to end");
        }
    }

    @Test
    void aBadFileAppliesNothingAndARefusalSparesTheRest() throws Exception {
        try (var box = Assume.sandbox("process")) {
            box.serve();

            Sandbox.Outcome bad = apply(box, manifest("good", "") + manifest("bad", "limits: {memory: 1GB}"));
            assertThat(bad.status()).isEqualTo(2);
            assertThat(bad.err()).contains("pods.yaml:3: spec.containers[0].resources.limits.memory");
            assertThat(box.ullage("get", "-o", "json").json().get("pods")).isEmpty();

            Sandbox.Outcome refused = apply(box, manifest("huge", "requests: {memory: 1Pi}") + manifest("good", ""));
            assertThat(refused.status()).isOne();
            assertThat(refused.out()).contains("OutOfmemory");
            assertThat(box.ullage("explain", "huge").out()).contains("it needs 1Pi of memory");
            assertThat(box.ullage("delete", "good", "nobody").status())
                    .as("and deletes nothing")
                    .isOne();
            assertThat(box.ullage("run", "--pod", "good", "true").status()).isZero();
            assertThat(box.ullage("run", "--pod", "good", "--container", "other", "true")
                            .err())
                    .contains("choose from [main]");
            assertThat(box.ullage("run", "--pod", "good", "--cpu", "1", "true").status())
                    .isEqualTo(125);
        }
    }

    @Test
    void aChangedPolicyOrMachineStopsNoStartAndMovesWhatItMust() throws Exception {
        IdSet all = Assume.twoCpusOrMore();
        try (var box = Assume.sandbox("cgroup")) {
            Process agent = box.serve();
            apply(box, manifest("db", "limits: {cpu: 1, memory: 64Mi}")).json();
            Process db = sleeper(box, "--pod", "db");
            IdSet first = cpusOf(db);
            agent.destroyForcibly().waitFor();

            box.configure("reservedSystemCPUs: " + first + ",60000");
            agent = box.serve();

            assertThat(cpusOf(db).size()).isOne();
            assertThat(cpusOf(db)).isNotEqualTo(first);
            assertThat(box.events())
                    .anyMatch(event -> event.contains("placed again, since CPU " + first + " is reserved"))
                    .anyMatch(event -> event.contains("names 60000"));
            assertThat(box.ullage("run", "--qos", "system", "sh", "-c", SHOW_CPUS)
                            .out())
                    .isEqualTo(first + "\n");

            box.configure("cpuManagerPolicy: none");
            box.finish("kill", "-HUP", "" + agent.pid());
            eventually(() -> assertThat(cpusOf(db)).isEqualTo(all));
        }
    }

    @Test
    void driftIsRepairedARivalIsNamedAndAnOrphanIsRemoved() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            box.configure("cpuManagerReconcilePeriod: 500ms");
            box.serve();
            Cgroup pod = cgroupOf(
                    box, apply(box, manifest("web", "requests: {cpu: 1}")).json());
            Path shares = pod.file(Controller.CPU, "cpu.shares");
            Cgroup orphan = box.scratch().child("ullage/burstable/podnobody");

            pod.remove();
            eventually(() -> assertThat(shares).hasContent("1024"));
            eventually(() -> assertThat(orphan.distinctDirectories()).noneMatch(Files::exists));
            for (int round = 0; round < 2; round++) {
                KernelFiles.write(shares, 7);
                eventually(() -> assertThat(shares).hasContent("1024"));
            }
            KernelFiles.write(shares, 7);

            String rival = WriterWatch.of(shares).isPresent() ? "(pid " + Procfs.ownPid() + ")" : "another program";
            eventually(() -> assertThat(box.events())
                    .anyMatch(event -> event.contains("has a rival writer") && event.contains(rival)));
            KernelFiles.write(pod.file(Controller.PIDS, "pids.max"), 7);
            eventually(() -> assertThat(pod.file(Controller.PIDS, "pids.max")).hasContent("max"));
            assertThat(shares).as("it is not fought").hasContent("7");

            Thread.sleep(2000); // By then the agent relies on its watch.
            pod.remove();
            eventually(() -> assertThat(shares).hasContent("1024"));
        }
    }

    @Test
    void whatAReleaseChangesIsNoDrift() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            box.configure("cpuManagerReconcilePeriod: 500ms");
            box.serve();
            List<String> names = List.of("a", "b", "c", "d");
            for (String name : names) {
                apply(box, manifest(name, "requests: {cpu: 100m}")).json();
            }
            for (String name : names) {
                assertThat(box.ullage("delete", name).status()).isZero();
            }
            assertThat(box.events()).noneMatch(event -> event.matches("(repaired|failed) .*"));
        }
    }

    @Test
    void aReservationIsEnforcedInTheOperatorsCgroupAndUndone() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            Cgroup daemons = box.scratch().child("daemons");
            box.configure(
                    "kubeReserved: {cpu: 500m, memory: 64Mi, pid: 100}\nenforceNodeAllocatable: [pods, kube-reserved]\nkubeReservedCgroup: self/"
                            + box.scratch().name() + "/daemons");
            Process agent = box.serve();

            assertThat(daemons.file(Controller.CPU, "cpu.shares")).hasContent("512");
            assertThat(daemons.file(Controller.MEMORY, "memory.limit_in_bytes")).hasContent("" + 64 * Amounts.MIB);
            assertThat(daemons.file(Controller.MEMORY, "../ullage/memory.limit_in_bytes"))
                    .hasContent("" + (ScratchCgroup.MEMORY_BYTES - 64 * Amounts.MIB));
            agent.destroyForcibly().waitFor();
            assertThat(box.ullage("restore").status()).isZero();

            assertThat(daemons.file(Controller.CPU, "cpu.shares")).hasContent("1024");
            assertThat(daemons.file(Controller.PIDS, "pids.max")).hasContent("max");
        }
    }

    @Test
    void aKubeletsStateIsImportedWholeOrNotAtAllAndItsManifestTakesOver() throws Exception {
        int cpu = Assume.twoCpusOrMore().bound() - 1;
        try (var box = Assume.sandbox("cgroup")) {
            box.serve();
            String state =
                    "{\"policyName\":\"static\",\"defaultCpuSet\":\"\",\"entries\":{\"a\":{\"main\":\"%d\"}%s},\"checksum\":0}";
            Files.writeString(
                    box.directory.resolve("clash"), state.formatted(cpu, ",\"b\":{\"main\":\"" + cpu + "\"}"));
            Files.writeString(box.directory.resolve("state.json"), state.formatted(cpu, ""));

            assertThat(box.ullage("checkpoint", "import", "clash").err())
                    .contains("nothing was imported", "another pod's");
            assertThat(box.ullage("checkpoint", "import", "state.json").out()).contains("imported/a");
            JsonNode pod = apply(box, manifest("db, uid: a", "limits: {cpu: 1, memory: 64Mi}"))
                    .json();

            assertThat(pod.at("/pods/0/containers/0/cpus").asText()).isEqualTo("" + cpu);
            box.ullage("checkpoint", "export", "saved");
            assertThat(box.ullage("checkpoint", "verify", "saved", "-o", "json")
                            .json()
                            .get("valid")
                            .asBoolean())
                    .isTrue();
            box.ullage("delete", "db");
            assertThat(box.ullage("checkpoint", "import", "saved", "-o", "json").json())
                    .isEqualTo(pod);
        }
    }
}
