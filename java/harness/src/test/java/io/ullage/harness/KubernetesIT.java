package io.ullage.harness;

import static io.ullage.harness.Await.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import io.ullage.api.nri.NriWire;
import io.ullage.api.nri.Ttrpc;
import io.ullage.cli.demo.LoadProcess;
import io.ullage.core.quantity.Quantity;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Resources;
import io.ullage.formats.kubernetes.NrtCodec;
import io.ullage.harness.cluster.ControlPlane;
import io.ullage.harness.cluster.FakeContainerd;
import io.ullage.kubeclient.ApiServer;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.process.ProcessPriorities;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.agrona.CloseHelper;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The agent with a real API server and real cgroups. The kubelet and containerd are on the test node; see scripts/e2e.
 */
@Timeout(300)
class KubernetesIT {
    private static final long BOUND_NS = TimeUnit.SECONDS.toNanos(90);
    private static final String HERE = "spec: {nodeName: n1, terminationGracePeriodSeconds: 1}";

    private Sandbox box;
    private ControlPlane plane;
    private FakeContainerd runtime;

    @BeforeEach
    void startCluster() throws IOException {
        Assume.twoCpusOrMore();
        assumeTrue(ControlPlane.isAvailable(), ControlPlane.REQUIREMENT);
        box = Assume.sandbox("cgroup");
        plane = new ControlPlane(box);
        plane.addNode("n1", 2);
        runtime = new FakeContainerd(box);
        box.configure(FakeContainerd.settings(box) + "cpuManagerPolicy: static\neviction: {load: {coolDown: 1s}}");
    }

    @AfterEach
    void close() {
        CloseHelper.closeAll(runtime, plane, box);
    }

    private Process serve() throws IOException {
        return box.serve("--kubernetes", "--kubeconfig", plane.kubeconfig.toString(), "--node-name", "n1");
    }

    private static String cpusIn(Ttrpc.Response created) throws IOException {
        return NriWire.CreateContainerResponse.parseFrom(created.getPayload())
                .getAdjust()
                .getLinux()
                .getResources()
                .getCpu()
                .getCpus();
    }

    private static IdSet cpusOf(FakeContainerd.Started started) {
        return IdSet.parse(KernelFiles.read(started.cgroup().file(Controller.CPUSET, "cpuset.cpus"))
                .orElseThrow());
    }

    private JsonNode node() {
        return plane.api.get("/api/v1/nodes/n1").body();
    }

    @Test
    void placesPodsWhateverIsAwayAndLeaksNothing() throws Exception {
        IdSet all = ProcessPriorities.affinity(0);
        String webUid = plane.add(ControlPlane.pod("web", "{}", HERE));
        FakeContainerd.Started web = runtime.make("web", webUid, "kubepods/besteffort", 0, Map.of());
        box.load(web.cgroup());
        Process agent = serve();
        assertThat(runtime.accept()).isEqualTo(0xa9);
        assertThat(NriWire.SynchronizeResponse.parseFrom(
                        runtime.call("Synchronize", FakeContainerd.sync(List.of(web), true))
                                .getPayload()))
                .isEqualTo(
                        NriWire.SynchronizeResponse.newBuilder().setMore(true).build());
        runtime.call("Synchronize", FakeContainerd.sync(List.of(), false));
        assertThat(runtime.call("Shutdown", web.request()).getStatus().getCode())
                .isEqualTo(12);

        plane.tell("stop apiserver");
        Map<String, String> dedicated = Map.of("ullage.io/qos", "dedicated");
        FakeContainerd.Started db = runtime.make("db", "db-1", "kubepods/burstable", all.size() - 1, dedicated);
        LoadProcess server = box.load(db.cgroup());
        IdSet own = IdSet.parse(cpusIn(runtime.start(db)));
        assertThat(own.size()).isEqualTo(all.size() - 1);
        assertThat(cpusOf(web)).isEqualTo(all.minus(own));
        assertThat(runtime.call("RunPodSandbox", db.request()).hasStatus()).isFalse();
        assertThat(cpusIn(runtime.call("CreateContainer", db.request()))).isEqualTo(own.toString());
        FakeContainerd.Started surplus = runtime.make("surplus", "db-2", "kubepods/burstable", 1, dedicated);
        box.load(surplus.cgroup());
        assertThat(runtime.start(surplus).getStatus().getMessage()).contains("Ullage has no place for it");

        agent.destroyForcibly().waitFor();
        plane.tell("start apiserver");
        serve();
        runtime.accept();
        var repairs = NriWire.SynchronizeResponse.parseFrom(
                runtime.call("Synchronize", FakeContainerd.sync(List.of(web, db), false))
                        .getPayload());
        assertThat(repairs.getUpdateList())
                .extracting(update -> update.getLinux().getResources().getCpu().getCpus())
                .containsExactly(all.minus(own).toString(), own.toString());
        eventually(() -> assertThat(
                        NrtCodec.read(plane.api.get(NrtCodec.PATH + "/n1").require("read it"))
                                .exact()
                                .accounted())
                .containsExactly("db-1"));

        server.close();
        eventually(() -> assertThat(cpusOf(web)).isEqualTo(all));
        assertThat(runtime.start(surplus).hasStatus()).isFalse();
    }

    @Test
    void aPodTakesTheNameAndTheCpusOfAPredecessorThatStillRuns() throws Exception {
        serve();
        runtime.accept();
        int cpus = ProcessPriorities.affinity(0).size() - 1;
        Map<String, String> dedicated = Map.of("ullage.io/qos", "dedicated");
        FakeContainerd.Started first = runtime.make("db", "db-1", "kubepods/burstable", cpus, dedicated);
        box.load(first.cgroup());
        String own = cpusIn(runtime.start(first));

        FakeContainerd.Started second = runtime.make("db", "db-2", "kubepods/burstable", cpus, dedicated);
        box.load(second.cgroup());
        Ttrpc.Response created = runtime.start(second);

        assertThat(created.getStatus().getMessage()).isEmpty();
        assertThat(cpusIn(created)).isNotEmpty().isEqualTo(own);
        assertThat(cpusOf(second)).hasToString(own);
        assertThat(first.cgroup().isPopulated()).isTrue();
    }

    @ParameterizedTest
    @ValueSource(strings = {"allocations.log", "journal.log"})
    void aStuckDiskHoldsUpNoReplyAndThePluginReturnsUnaidedToMendWhatStarted(String file) throws Exception {
        serve();
        runtime.accept();
        // The next write of the state waits for this pipe's reader.
        Path pipe = box.stateDir().resolve(file + ".new");
        box.finish("mkfifo", pipe.toString());
        Files.delete(box.stateDir().resolve(file));
        FakeContainerd.Started db =
                runtime.make("db", "db-1", "kubepods/burstable", 1, Map.of("ullage.io/qos", "dedicated"));
        box.load(db.cgroup());
        for (String method : List.of("CreateContainer", "StartContainer")) {
            assertTimeoutPreemptively(
                    Duration.ofSeconds(30),
                    () -> assertThat(runtime.call(method, db.request(), Duration.ofSeconds(2))
                                    .hasStatus())
                            .isFalse(),
                    method);
        }
        assertThat(cpusOf(db)).isEqualTo(ProcessPriorities.affinity(0));

        Files.readAllLines(Files.move(pipe, box.directory.resolve("pipe")));
        assertTimeoutPreemptively(Duration.ofSeconds(30), runtime::accept);
        eventually(() -> {
            runtime.call("Synchronize", FakeContainerd.sync(List.of(db), false));
            assertThat(cpusOf(db).size()).isOne();
        });
    }

    @Test
    void capacityIsCorrectedAfterACrashAndWithdrawnAtAStopThatEndsNoPod() throws Exception {
        Process agent = serve();
        runtime.accept();
        FakeContainerd.Started job = startJob("job", 1);
        agent.destroyForcibly().waitFor();
        plane.api
                .merge(
                        "/api/v1/nodes/n1/status",
                        ControlPlane.json("status: {capacity: {" + Resources.RECLAIMED_CPU + ": '1M'}}"))
                .require("leave a wrong amount");

        agent = serve();
        eventually(() -> assertThat(Quantity.parse(node().at("/status/capacity")
                                .path(Resources.RECLAIMED_CPU)
                                .asText())
                        .value())
                .isBetween(100L, 1000L * ProcessPriorities.affinity(0).size()));
        agent.destroy();
        agent.waitFor();
        assertThat(node().at("/status").toString()).doesNotContain("ullage.io/reclaimed");
        assertThat(job.cgroup().isPopulated()).isTrue();
    }

    @Test
    void lendsSqueezesEvictsWithinBudgetsAndIsUndoneAfterACrash() throws Exception {
        Process agent = serve();
        runtime.accept();
        eventually(() -> assertThat(node().at("/status/allocatable").has(Resources.RECLAIMED_CPU))
                .isTrue());
        List<FakeContainerd.Started> jobs = List.of(startJob("guarded", 3), startJob("spare", 1));
        plane.kubectl("create", "poddisruptionbudget", "guarded", "--selector", "app=guarded", "--min-available", "1");
        plane.api
                .merge(
                        "/apis/policy/v1/namespaces/default/poddisruptionbudgets/guarded/status",
                        ControlPlane.json(
                                "status: {observedGeneration: 1, disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1}"))
                .require("settle the budget");

        FakeContainerd.Started web =
                runtime.make("web", plane.add(ControlPlane.pod("web", "{}", HERE)), "kubepods/besteffort", 0, Map.of());
        LoadProcess service = box.load(web.cgroup());
        service.ask("compress", 4 * ProcessPriorities.affinity(0).size(), BOUND_NS);
        eventually(() -> assertThat(cpusOf(jobs.get(0)).size()).isOne());
        eventually(() -> assertThat(box.events())
                .anyMatch(event -> event.startsWith("spared default/guarded") && event.contains("disruption budget"))
                .anyMatch(event -> event.startsWith("evicted default/spare")));
        eventually(() -> assertThat(node().at("/spec/taints/0/key").asText()).isEqualTo("ullage.io/load-pressure"));
        eventually(() -> assertThat(plane.api
                        .get("/api/v1/namespaces/default/events")
                        .body()
                        .findValuesAsText("reason"))
                .contains("Evicted", "EvictionRefused"));
        agent.destroyForcibly().waitFor();
        service.ask("rest");
        assertThat(box.directory.resolve("agent.log")).content().doesNotContain("frozen");
        assertThat(plane.api
                        .get(ApiServer.podPath("default", "guarded"))
                        .body()
                        .path("metadata")
                        .has("deletionTimestamp"))
                .isFalse();
        assertThat(jobs).allMatch(job -> job.cgroup().isPopulated());
        assertThat(Quantity.parse(node().at("/status/capacity")
                                .path(Resources.RECLAIMED_CPU)
                                .asText())
                        .value())
                .isGreaterThanOrEqualTo(200);

        checkUninstall(jobs.get(0));
    }

    private FakeContainerd.Started startJob(String name, int threads) throws IOException {
        String uid = plane.add(ControlPlane.pod(
                name,
                "{ullage.io/reclaimed-millicpu: 100}",
                "metadata: {labels: {app: " + name + "}, annotations: {limits.ullage.io/main: 'cpu=1500m,memory='}}\n"
                        + HERE));
        plane.api
                .merge(
                        ApiServer.podPath("default", name) + "/status",
                        ControlPlane.json("status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}"))
                .require("start it");
        eventually(() -> assertThat(box.events()).anyMatch(event -> event.startsWith("admitted default/" + name)));
        FakeContainerd.Started job = runtime.make(name, uid, "kubepods/besteffort", 0, Map.of());
        assertThat(NriWire.CreateContainerResponse.parseFrom(runtime.start(job).getPayload())
                        .getAdjust()
                        .getLinux()
                        .getResources()
                        .getCpu()
                        .getQuota()
                        .getValue())
                .isEqualTo(150_000);
        assertThat(job.podCgroup().file(Controller.CPU, "cpu.idle")).content().isEqualTo("1\n");
        box.load(job.cgroup()).ask("compress", threads, BOUND_NS);
        return job;
    }

    private void checkUninstall(FakeContainerd.Started job) throws IOException {
        assertThat(box.ullage(
                                "restore",
                                "--release",
                                "--kubernetes",
                                "--kubeconfig",
                                plane.kubeconfig.toString(),
                                "--node-name",
                                "n1")
                        .err())
                .contains("restored");
        assertThat(job.podCgroup().file(Controller.CPU, "cpu.idle")).content().isEqualTo("0\n");
        assertThat(job.podCgroup().file(Controller.CPU, "cpu.cfs_quota_us"))
                .content()
                .isEqualTo("-1\n");
        assertThat(cpusOf(job)).isEqualTo(ProcessPriorities.affinity(0));
        assertThat(node().at("/status").toString() + node().at("/spec")).doesNotContain("ullage.io");
        assertThat(plane.api.get(NrtCodec.PATH + "/n1").isGone()).isTrue();
    }
}
