package io.ullage.agent.conductor;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.agent.simulation.FakeHost;
import io.ullage.agent.simulation.FakeProcess;
import io.ullage.agent.simulation.Faults;
import io.ullage.agent.simulation.SimulatedAgent;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.core.eviction.Eviction;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Origin;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Refusal;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ConductorTest {
    private static final Pod JOB = FakeHost.pod("job", Level.RECLAIMED, 0);
    private static final Pod DB = FakeHost.pod("db", Level.DEDICATED, 2);
    private static final Pod WEB = FakeHost.pod("web", Level.SHARED, 0);

    private final FakeHost host = new FakeHost(new SplittableRandom(0), 8);
    private final SimulatedAgent agent = new SimulatedAgent(host);

    @AfterEach
    void nothingFailedButWhatWasMadeTo() {
        assertThat(agent.bugs).isEmpty();
    }

    private void pass(long millis) {
        host.runtime.runFor(Duration.ofMillis(millis));
    }

    private CompletableFuture<AdmissionResult> apply(Pod pod) {
        return agent.await(agent.conductor.admit(pod, null));
    }

    private Allocation allocationOf(Pod pod) {
        return agent.conductor.snapshot().withUid(pod.uid()).orElseThrow();
    }

    @Test
    void othersAreOffADedicatedPodsCpusWhenItIsAdmittedAndBackWhenItIsDeleted() {
        agent.run(WEB);
        agent.run(DB);

        IdSet own = host.kernel.cgroups.get("db");
        assertThat(own.size()).isEqualTo(2);
        assertThat(host.kernel.cgroups.get("web")).isEqualTo(IdSet.below(8).minus(own));
        assertThat(host.kernel.batchCpu.cpus().intersects(own)).isFalse();

        assertThat(agent.await(agent.conductor.release("db"))).isCompleted();
        assertThat(host.kernel.cgroups).isEqualTo(Map.of("web", IdSet.below(8)));
    }

    @Test
    void aWorkloadThatEndsIsReleased() {
        agent.run(JOB).alive = false;
        pass(25);
        assertThat(agent.events).containsExactly("admitted job", "released job");
        assertThat(host.store.uids()).isEmpty();
    }

    @Test
    void aPodIsNotRefusedForTheSakeOfOneThatHasJustEnded() {
        agent.run(FakeHost.pod("big", Level.DEDICATED, 6)).alive = false;

        assertThat(apply(DB).join()).isInstanceOf(AdmissionResult.Admitted.class);
    }

    @ParameterizedTest
    @EnumSource(names = {"STORE", "ARRANGE", "CONFINE", "ENTER"})
    void aFailedAdmissionLeavesNothingAndSetsItsProcessFree(Faults.Call call) {
        FakeProcess process = host.kernel.start(DB);
        host.faults.failing.add(call);

        assertThat(agent.await(agent.conductor.admit(DB, process.id))).isCompletedExceptionally();
        assertThat(host.store.uids()).isEmpty();
        assertThat(host.kernel.cgroups).isEmpty();
        assertThat(agent.conductor.snapshot().layout().exclusive()).isEqualTo(IdSet.EMPTY);
        assertThat(process.alive && !process.confined).isTrue();
    }

    @Test
    void anAdmissionThatFailsAgainAndAgainIsLoggedOnce() {
        host.faults.failing.add(Faults.Call.STORE);
        for (int i = 0; i < 3; i++) {
            assertThat(apply(JOB)).isCompletedExceptionally();
        }
        assertThat(agent.events).containsOnlyOnce("failed job");
    }

    @Test
    void anUndoThatFailsIsFinishedBeforeTheNextTry() {
        host.faults.failing.addAll(Set.of(Faults.Call.CONFINE, Faults.Call.REMOVE));
        assertThat(apply(DB)).isCompletedExceptionally();
        assertThat(agent.uids()).isEmpty();

        host.faults.failing.clear();
        assertThat(apply(DB).join()).isInstanceOf(AdmissionResult.Admitted.class);
        pass(2000);
        assertThat(host.store.uids()).containsExactly("db");
    }

    @Test
    void aFailedResizeLeavesThePodAsItWas() {
        apply(DB);
        Allocation before = allocationOf(DB);
        host.faults.failing.add(Faults.Call.ARRANGE);

        assertThat(apply(FakeHost.pod("db", Level.DEDICATED, 4))).isCompletedExceptionally();
        assertThat(allocationOf(DB)).isEqualTo(before);
        assertThat(agent.conductor.snapshot().layout().exclusive()).isEqualTo(before.exclusiveCpus());
        assertThat(host.kernel.cgroups.get("db")).isEqualTo(before.exclusiveCpus());
    }

    @Test
    void aReleaseThatFailsKeepsItsCpusUntilItHasBeenTriedAgain() {
        apply(DB);
        host.faults.failing.add(Faults.Call.REMOVE);
        CompletableFuture<Void> gone = agent.conductor.release("db");
        pass(3000);
        assertThat(gone).isNotDone();
        assertThat(agent.conductor.snapshot().layout().exclusive().size()).isEqualTo(2);

        host.faults.failing.clear();
        pass(600);
        assertThat(gone).isCompleted();
        assertThat(agent.conductor.snapshot().layout().exclusive()).isEqualTo(IdSet.EMPTY);
    }

    @Test
    void aStuckDiskDelaysNeitherSigtermNorTheKill() {
        FakeProcess job = agent.run(JOB);
        job.ignoresTerm = true;
        host.faults.diskIsStuck = true;
        agent.conductor.admit(WEB, null);
        long askedNs = host.runtime.nowNs();
        agent.conductor.release("job");
        // The actuator's call blocks the test's too, until something else ends the fault.
        DutyCycle cure = host.runtime.dutyCycle(
                "cure",
                nowNs -> {
                    host.faults.diskIsStuck = nowNs - askedNs < 20_000_000_000L;
                    return nowNs + 1_000_000_000;
                },
                null);
        cure.start();
        pass(21_000);

        assertThat(Duration.ofNanos(job.terminatedNs - askedNs)).isLessThan(Duration.ofMillis(10));
        assertThat(Duration.ofNanos(job.killedNs - job.terminatedNs))
                .isBetween(JOB.grace(), JOB.grace().plusMillis(10));
    }

    @Test
    void anEvictionSparesALaterWorkloadWithItsVictimsUid() {
        FakeProcess first = agent.run(JOB);
        Eviction stale = Eviction.of(allocationOf(JOB), Eviction.Cause.LOAD, "load");
        first.alive = false;
        FakeProcess second = agent.run(JOB);

        assertThat(agent.await(agent.conductor.evict(stale))).isCompletedWithValue(true);
        pass(10_000);
        assertThat(second.terminatedNs).isNull();
    }

    @Test
    void anEvictionStillHitsAVictimThatWasResizedMeanwhile() {
        apply(DB);
        Eviction eviction = Eviction.of(allocationOf(DB), Eviction.Cause.REQUEST, "asked");
        apply(FakeHost.pod("db", Level.DEDICATED, 3));
        agent.await(agent.conductor.evict(eviction));

        assertThat(agent.events).containsExactly("admitted db", "resized db", "evicted db", "released db");
    }

    @Test
    void aUidIsRefusedWhileItsWorkloadIsBeingDeleted() {
        agent.run(JOB).ignoresTerm = true;
        agent.conductor.release("job");

        assertThat(((AdmissionResult.Refused) apply(JOB).join()).refusal().message())
                .contains("still being deleted");
    }

    @Test
    void anotherManagersCgroupIsAdmittedOnceAndCanBeDeleted() {
        FakeProcess unit = host.kernel.start(JOB.from(Origin.adopted("job.service")));
        pass(3000);
        agent.await(agent.conductor.release("job"));

        assertThat(unit.alive).isFalse();
        assertThat(agent.events).containsExactly("admitted job", "released job");
    }

    @Test
    void aPodWhoseCpusHaveGoneIsPlacedAgain() {
        apply(DB);
        IdSet lost = allocationOf(DB).exclusiveCpus();
        host.narrowTo(IdSet.below(8).minus(lost));
        pass(600);

        assertThat(allocationOf(DB).exclusiveCpus().size()).isEqualTo(2);
        assertThat(allocationOf(DB).exclusiveCpus().intersects(lost)).isFalse();
        assertThat(host.kernel.cgroups.get("db")).isEqualTo(allocationOf(DB).exclusiveCpus());
    }

    @Test
    void aPauseRefusesBatchAndNoService() {
        agent.await(agent.conductor.setPaused(true));

        assertThat(((AdmissionResult.Refused) apply(JOB).join()).refusal().reason())
                .isEqualTo(Refusal.PAUSED);
        assertThat(apply(WEB).join()).isInstanceOf(AdmissionResult.Admitted.class);
    }
}
