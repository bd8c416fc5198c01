package io.ullage.kubernetes.pods;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.agent.pods.AllocationReconciler;
import io.ullage.agent.state.EventLog;
import io.ullage.agent.threads.ThreadedRuntime;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Refusal;
import io.ullage.formats.kubernetes.ApiPod;
import io.ullage.linux.backend.kubelet.KubeletBackend;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the reconciler over a fake conductor, and over plain directories in place of the kubelet's cgroups. */
class PodReconcilerTest {
    @TempDir
    Path root;

    private final Map<String, Pod> admitted = new HashMap<>();
    private final List<Runnable> actuatorQueue = new ArrayList<>();
    private boolean hasFreeCpus = true;
    private boolean releasesFail;
    private int admissions;
    private long nowNs;
    private EventLog events;
    private PodReconciler reconciler;

    @BeforeEach
    void start() {
        events = new EventLog(ThreadedRuntime.INSTANCE, root, event -> {});
        var location = new JournalEntry.CgroupLocation(
                BackendKind.CGROUP_V1, "", "", false, Map.of("cpu", root.toString()), root.toString());
        reconciler = new PodReconciler(
                new AllocationReconciler(() -> admitted.values().stream(), this::admit, this::release, error -> {}),
                new KubeletBackend(location, false, true, events::addFailure),
                actuatorQueue::add,
                events,
                () -> nowNs);
    }

    @AfterEach
    void close() {
        events.close();
    }

    private CompletableFuture<Optional<Refusal>> admit(Pod pod) {
        admissions++;
        if (pod.askedLevel() == Level.DEDICATED && !hasFreeCpus) {
            return completedFuture(Optional.of(Refusal.outOf("cpu", "none is free")));
        }
        admitted.put(pod.uid(), pod);
        return completedFuture(Optional.empty());
    }

    private CompletableFuture<Void> release(String uid) {
        if (releasesFail) {
            return CompletableFuture.failedFuture(new IllegalStateException("too many requests"));
        }
        admitted.remove(uid);
        return completedFuture(null);
    }

    /** Every pod here is named {@code db}, and asks for a dedicated CPU. */
    private static ObjectNode pod(String uid) {
        ObjectNode pod = JsonNodeFactory.instance.objectNode();
        pod.withObject("/metadata").put("uid", uid).put("name", "db");
        pod.withObject("/metadata/annotations").put("ullage.io/qos", "dedicated");
        ObjectNode main = pod.withArray("/spec/containers").addObject().put("name", "main");
        main.withObject("/resources/limits").put("cpu", "1").put("memory", "1Gi");
        return pod;
    }

    private Optional<Refusal> createContainer(String uid) {
        return onRuntimeEvent(uid, true);
    }

    private Optional<Refusal> onRuntimeEvent(String uid, boolean isStarting) {
        return reconciler
                .onRuntimeEvent(uid, known -> ApiPod.read(pod(uid)).onNode(), isStarting, false)
                .join();
    }

    private void setRunning(String uid, boolean running) throws IOException {
        Path cgroup = Files.createDirectories(root.resolve("kubepods/pod" + uid));
        Files.writeString(cgroup.resolve("cgroup.procs"), running ? "42\n" : "");
    }

    private void sweepAfter(int seconds) {
        nowNs += Duration.ofSeconds(seconds).toNanos();
        reconciler.sweep();
    }

    @Test
    void aPodIsAdmittedOnceHoweverOftenItIsReported() {
        assertThat(createContainer("a")).isEmpty();
        reconciler.changed(pod("a"));
        reconciler.changed(pod("a"));
        assertThat(createContainer("a")).isEmpty();
        sweepAfter(60);

        assertThat(admitted).containsOnlyKeys("a");
        assertThat(admissions).isOne();
    }

    @Test
    void aDeletedPodKeepsItsCpusUntilItsCgroupIsEmpty() throws IOException {
        reconciler.changed(pod("a"));
        setRunning("a", true);
        reconciler.gone("a", "db");
        sweepAfter(1);
        assertThat(admitted).containsOnlyKeys("a");

        setRunning("a", false);
        sweepAfter(1);
        assertThat(admitted).isEmpty();
    }

    @Test
    void aFailedReleaseIsTriedAgain() {
        createContainer("a");
        releasesFail = true;
        sweepAfter(1);
        assertThat(admitted).containsOnlyKeys("a");

        releasesFail = false;
        sweepAfter(1);
        assertThat(admitted).isEmpty();
    }

    @Test
    void aPodWithNoPlaceDoesNotStartAndIsRetriedAfterTenSeconds() {
        hasFreeCpus = false;
        reconciler.changed(pod("a"));
        assertThat(createContainer("a")).map(Refusal::reason).contains("OutOfcpu");

        hasFreeCpus = true;
        sweepAfter(10);
        assertThat(admitted.get("a").askedLevel()).isEqualTo(Level.SHARED);
        sweepAfter(1);
        assertThat(admitted.get("a").askedLevel()).isEqualTo(Level.DEDICATED);
    }

    @Test
    void aPodThatHasRunMayRestartWithNoPlace() {
        hasFreeCpus = false;
        onRuntimeEvent("a", false);

        assertThat(createContainer("a")).isEmpty();
        assertThat(admitted.get("a").askedLevel()).isEqualTo(Level.SHARED);
    }

    @Test
    void aForceDeletedPodLosesItsNameWhenTheNextOneStarts() throws IOException {
        reconciler.changed(pod("old"));
        setRunning("old", true);
        reconciler.gone("old", "db");
        reconciler.changed(pod("new"));
        assertThat(admitted).containsOnlyKeys("old");

        assertThat(createContainer("new")).isEmpty();
        sweepAfter(60);
        assertThat(admitted).containsOnlyKeys("new");
    }

    @Test
    void anEditedStaticPodStartsWhileTheApiServerStillListsTheOldOne() throws IOException {
        ObjectNode mirror = pod("mirror");
        mirror.withObject("/metadata/annotations").put("kubernetes.io/config.mirror", "old");
        reconciler.changed(mirror);

        assertThat(createContainer("new")).isEmpty();
        setRunning("new", true);
        sweepAfter(60);
        assertThat(admitted).containsOnlyKeys("new");
    }

    @Test
    void aClaimIsPreparedForAPodWhoseNameIsTaken() {
        createContainer("old");
        ObjectNode pod = pod("new");
        pod.withArray("/spec/resourceClaims").addObject().put("name", "cores").put("resourceClaimName", "db-cores");
        pod.withArray("/spec/containers/0/resources/claims").addObject().put("name", "cores");
        reconciler.changed(pod);
        assertThat(reconciler.withOpenClaims()).hasSize(1);

        assertThat(reconciler.pin("new", Map.of("main", IdSet.parse("1")))).isCompletedWithValue(Optional.empty());
        assertThat(admitted).containsOnlyKeys("new");
        assertThat(reconciler.withOpenClaims()).isEmpty();
    }

    @Test
    void aPodThatOnlyTheRuntimeKnowsGetsItsNameOnceThatIsFree() throws IOException {
        onRuntimeEvent("old", false);
        onRuntimeEvent("new", false);
        setRunning("new", true);
        sweepAfter(11);

        assertThat(admitted).containsOnlyKeys("new");
    }

    @Test
    void aStuckActuatorIsSentOneRequestForEachPod() {
        for (String id : List.of("1", "2", "3")) {
            ObjectNode pod = pod("a");
            pod.withArray("/status/containerStatuses")
                    .addObject()
                    .put("name", "main")
                    .put("containerID", id);
            reconciler.changed(pod);
        }
        assertThat(actuatorQueue).hasSize(1);
    }
}
