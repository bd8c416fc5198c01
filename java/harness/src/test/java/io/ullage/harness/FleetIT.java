package io.ullage.harness;

import static io.ullage.harness.Await.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.api.nri.NriWire;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.quantity.Quantity;
import io.ullage.core.workload.Resources;
import io.ullage.harness.cluster.ChartRelease;
import io.ullage.harness.cluster.ControlPlane;
import io.ullage.harness.cluster.FakeContainerd;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.agrona.CloseHelper;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** An agent with the chart's rights and settings, on a real API server and real cgroups. */
@Timeout(300)
class FleetIT {
    private Sandbox box;
    private ControlPlane plane;
    private FakeContainerd runtime;
    private ChartRelease release;

    @BeforeEach
    void startCluster() throws IOException {
        assumeTrue(ControlPlane.isAvailable(), ControlPlane.REQUIREMENT);
        box = Assume.sandbox("cgroup");
        plane = new ControlPlane(box);
        plane.addNode("n1", 2);
        runtime = new FakeContainerd(box);
        release = new ChartRelease(box, plane, "ullage");
    }

    @AfterEach
    void close() {
        CloseHelper.closeAll(runtime, plane, box);
    }

    private String status() {
        return plane.api.get("/api/v1/nodes/n1").body().path("status").toString();
    }

    private void label(String pool) {
        plane.api
                .merge("/api/v1/nodes/n1", ControlPlane.json("metadata: {labels: {pool: " + pool + "}}"))
                .require("label the node");
    }

    /** It is as the chart's rules leave one. */
    private FakeContainerd.Started addJob() {
        ObjectNode pod = ControlPlane.pod(
                "job",
                "{memory: 600Mi, ullage.io/reclaimed-millicpu: 100}",
                "{metadata: {labels: {app: job}, annotations: {ullage.io/qos: reclaimed}}, spec: {nodeName: n1}}");
        pod.withObject("/spec/containers/0/resources").putObject("requests").put("memory", "0");
        String uid = plane.add(pod);
        plane.api
                .merge(
                        ControlPlane.PODS + "/job/status",
                        ControlPlane.json("status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}"))
                .require("start it");
        return runtime.make("job", uid, "kubepods/burstable", 0, Map.of("ullage.io/qos", "reclaimed"));
    }

    @Test
    void aNodeFollowsItsPoolWithNoRestartAndKeepsItsSettingsAfterABadChange() throws Exception {
        release.install(release.placesOfFakeRuntime() + """
                pools:
                  - {name: canary, nodeSelector: {pool: canary}, lending: true}
                  - {name: broken, nodeSelector: {pool: broken}, config: {guard: {interval: soon}}}
                """);
        FakeContainerd.Started job = addJob();
        box.load(job.cgroup());
        Path idle = job.podCgroup().file(Controller.CPU, "cpu.idle");
        Process agent = box.serve(release.agentOptions("n1"));

        eventually(() -> assertThat(box.ullage("cluster", "--kubeconfig", plane.kubeconfig.toString())
                        .out())
                .containsPattern("n1 +default +observing +\\d"));
        assertThat(status()).contains("Observing").doesNotContain(Resources.RECLAIMED_CPU);
        assertThat(idle).content().isEqualTo("0\n");

        label("canary");
        eventually(() -> assertThat(status()).contains("Lending", Resources.RECLAIMED_CPU));
        eventually(() -> assertThat(idle).content().isEqualTo("1\n"));

        label("broken");
        eventually(() ->
                assertThat(status()).contains("Refused", "guard.interval", "the pool canary", Resources.RECLAIMED_CPU));
        assertThat(box.ullage("pause").status()).isZero();
        Path cap = job.podCgroup().file(Controller.CPU, "cpu.cfs_quota_us");
        eventually(() -> assertThat(cap).content().isNotEqualTo("-1\n"));

        label("none");
        eventually(() -> assertThat(status()).contains("Observing").doesNotContain("Refused", Resources.RECLAIMED_CPU));
        assertThat(idle).content().isEqualTo("0\n");
        assertThat(cap).content().isEqualTo("-1\n");
        assertThat(agent.isAlive()).isTrue();
        assertThat(box.agentLog()).content().doesNotContain("RBAC");
    }

    private static void limitMemory(Cgroup cgroup, long mebibytes) {
        KernelFiles.write(cgroup.file(Controller.MEMORY, "memory.limit_in_bytes"), mebibytes * Amounts.MIB);
    }

    /** The loads of these tests stay below both limits, so the kernel kills nothing. */
    private void lendFromKubepodsOf768Mi() throws IOException {
        limitMemory(box.scratch().cgroup(), 1024);
        limitMemory(box.scratch().child("kubepods"), 768);
        release.install(release.placesOfFakeRuntime() + "lending: true");
        box.serve(release.agentOptions("n1"));
        runtime.accept();
        eventually(() -> assertThat(Quantity.parse(plane.api
                                .get("/api/v1/nodes/n1")
                                .body()
                                .at("/status/capacity")
                                .path(Resources.RECLAIMED_MEMORY)
                                .asText("0"))
                        .value())
                .isBetween(600 * Amounts.MIB, 768 * Amounts.MIB));
    }

    /** Beside a job of 400 MiB, it takes the whole reserve. */
    private MemoryLoad causeShortage() throws IOException {
        // The kubelet's own eviction would begin here, well below its limit.
        plane.api
                .merge("/api/v1/nodes/n1/status", ControlPlane.json("status: {allocatable: {memory: 640Mi}}"))
                .require("lower what is allocatable");
        FakeContainerd.Started web = runtime.make(
                "web",
                plane.add(ControlPlane.pod("web", "{}", "spec: {nodeName: n1}")),
                "kubepods/besteffort",
                0,
                Map.of());
        return MemoryLoad.in(box, web.cgroup()).after("heap 240");
    }

    @Test
    void aServiceGetsItsMemoryBackWithinTheLimitOfKubepodsWhateverTheBudget() throws Exception {
        FakeContainerd.Started job = addJob();
        plane.kubectl("create", "poddisruptionbudget", "job", "--selector", "app=job", "--min-available", "1");
        plane.api
                .merge(
                        "/apis/policy/v1/namespaces/default/poddisruptionbudgets/job/status",
                        ControlPlane.json(
                                "status: {observedGeneration: 1, disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1}"))
                .require("settle the budget");
        lendFromKubepodsOf768Mi();

        assertThat(NriWire.CreateContainerResponse.parseFrom(runtime.start(job).getPayload())
                        .getAdjust()
                        .getLinux()
                        .getOomScoreAdj()
                        .getValue())
                .isEqualTo(1000);
        MemoryLoad batch = MemoryLoad.in(box, job.cgroup()).after("heap 400");
        MemoryLoad service = causeShortage();

        eventually(() -> {
            JsonNode pod = plane.api.get(ControlPlane.PODS + "/job").body();
            assertThat(pod.path("metadata").has("deletionTimestamp")).isTrue();
            assertThat(pod.at("/status/conditions").toString()).contains("DisruptionTarget", "MemoryReclaimedByUllage");
        });
        eventually(() ->
                assertThat(batch.isAlive()).as("with no kubelet to stop it").isFalse());
        assertThat(service.isAlive()).isTrue();
    }

    @Test
    void aKilledPodGivesItsMemoryBackEvenIfItNeverGetsACpu() throws Exception {
        FakeContainerd.Started job = addJob();
        lendFromKubepodsOf768Mi();
        runtime.start(job);
        MemoryLoad batch = MemoryLoad.in(box, job.cgroup()).after("heap 400");
        // On v1 a frozen task cannot exit, which stands for CPUs that are always busy.
        Path freezer = box.scratch().child("kubepods/burstable").file(Controller.FREEZER, "freezer.state");
        KernelFiles.write(freezer, "FROZEN");
        eventually(() -> assertThat(freezer).content().isEqualTo("FROZEN\n"));

        causeShortage();

        Path usage = job.podCgroup().file(Controller.MEMORY, "memory.usage_in_bytes");
        eventually(() -> assertThat(KernelFiles.readNumber(usage).orElseThrow()).isLessThan(16 * Amounts.MIB));
        assertThat(batch.isAlive()).isTrue();
        KernelFiles.write(freezer, "THAWED");
        eventually(() -> assertThat(batch.isAlive()).isFalse());
    }
}
