package io.ullage.agent.eviction;

import static io.ullage.core.quantity.Amounts.MIB;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.eviction.Eviction;
import io.ullage.core.lending.CpuBoost;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Ranking;
import io.ullage.core.workload.Release;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EvictionCoordinatorTest {
    /** It answers when the test completes the request. */
    private static final class SlowEvictor implements Evictor {
        final List<String> requests = new ArrayList<>();
        final Deque<CompletableFuture<Outcome>> unanswered = new ArrayDeque<>();
        Progress progress = Progress.WAITING;

        @Override
        public CompletableFuture<Outcome> evict(Eviction eviction) {
            requests.add(eviction.grace().isZero() ? "KILL" : "TERM");
            unanswered.add(new CompletableFuture<>());
            return unanswered.getLast();
        }

        @Override
        public CompletableFuture<Progress> check(Eviction eviction) {
            return completedFuture(progress);
        }

        void answer(Result result) {
            unanswered.removeFirst().complete(new Outcome(result, ""));
        }
    }

    private final ManualThread thread = new ManualThread();
    private final SlowEvictor local = new SlowEvictor();
    private final Allocation job = ManualThread.job("job");
    private final Eviction shortage =
            new Eviction(job, Eviction.Cause.SHORTAGE, job.pod().grace(), "memory", Ranking.NONE, 100 * MIB);
    private EvictionCoordinator coordinator = through(local);

    private EvictionCoordinator through(Evictor evictor) {
        return new EvictionCoordinator(local, evictor, () -> thread.nowNs, thread, thread, (eviction, exited) -> {});
    }

    private void pass(long millis) {
        thread.pass(millis, coordinator::step);
    }

    @Test
    void theGraceStartsWhenSigtermHasBeenSentAndEndsInOneKill() {
        coordinator.delete(job);
        pass(20_000);
        local.answer(Evictor.Result.BEGUN);
        pass(4900);
        assertThat(local.requests).containsExactly("TERM");
        pass(200);
        local.answer(Evictor.Result.BEGUN);
        pass(20_000);
        assertThat(local.requests).containsExactly("TERM", "KILL");
        assertThat(thread.log).as("a deletion is no eviction").isEmpty();
    }

    @Test
    void anEvictionIsLoggedOnceAndOnlyWhenItHasHappened() {
        coordinator.evict(shortage);
        local.unanswered.removeFirst().completeExceptionally(new IOException("Too many open files"));
        pass(100);
        assertThat(thread.log).containsExactly("failed");
        local.answer(Evictor.Result.BEGUN);
        pass(6000);
        local.answer(Evictor.Result.BEGUN);
        pass(100);
        assertThat(local.requests).containsExactly("TERM", "TERM", "KILL");
        assertThat(thread.log).containsExactly("failed", "evicted job");
    }

    @Test
    void aVictimThatHadEndedByItselfWasNotEvicted() {
        coordinator.evict(shortage);
        local.answer(Evictor.Result.ALREADY_GONE);
        pass(10);
        coordinator.onRelease(new Release(job, false, Release.Usage.NONE), true);
        assertThat(thread.log).containsExactly("released job");
    }

    @Test
    void aShortageDoesNotWaitForAWarningThatIsStuck() {
        coordinator.evict(shortage);
        coordinator.hurry();
        assertThat(local.requests).containsExactly("TERM", "KILL");
    }

    @Test
    void aSuccessorWaitsUntilNoSignalIsOnItsWay() {
        CompletableFuture<?> gone = coordinator.delete(job);
        coordinator.onRelease(new Release(job, false, Release.Usage.NONE), true);
        pass(5000);
        assertThat(coordinator.isLeaving("job")).isTrue();
        local.answer(Evictor.Result.ALREADY_GONE);
        pass(10);
        assertThat(coordinator.isLeaving("job")).isFalse();
        assertThat(gone).isCompleted();
    }

    @ParameterizedTest
    @CsvSource({"RUNNABLE, EXIT, 100", "WAITING, NONE, 0"})
    void onlyAVictimThatCanRunIsBoostedAndCountedOn(Evictor.Progress progress, CpuBoost boost, long returningMib) {
        local.progress = progress;
        coordinator.evict(shortage.withoutGrace());
        local.answer(Evictor.Result.BEGUN);
        pass(2000);
        assertThat(coordinator.boost()).isEqualTo(boost);
        assertThat(coordinator.returningBytes()).isEqualTo(returningMib * MIB);
        assertThat(coordinator.isCandidate("job")).isFalse();
    }

    @ParameterizedTest
    @CsvSource({"SHORTAGE, 0, EXIT", "OOM_KILL, 0, EXIT", "SHORTAGE, 30, NONE", "LOAD, 0, NONE"})
    void idleTimeIsTriedFirstUnlessAVictimIsKilledForMemory(Eviction.Cause cause, long graceSeconds, CpuBoost boost) {
        local.progress = Evictor.Progress.RUNNABLE;
        coordinator.evict(new Eviction(job, cause, Duration.ofSeconds(graceSeconds), "why", Ranking.NONE, MIB));
        local.answer(Evictor.Result.BEGUN);
        pass(20);
        assertThat(coordinator.boost()).isEqualTo(boost);
    }

    @Test
    void aPodThatItsBudgetSparedForLoadCanGoForMemoryAtOnce() {
        var api = new SlowEvictor();
        coordinator = through(api);
        coordinator.evict(new Eviction(job, Eviction.Cause.LOAD, job.pod().grace(), "load", Ranking.NONE, 0));
        api.answer(Evictor.Result.REFUSED);
        pass(10);
        assertThat(coordinator.isCandidate("job")).isTrue();
    }

    @Test
    void anUrgentShortageKillsAPodOnceItHasBeenDeleted() {
        var api = new SlowEvictor();
        coordinator = through(api);
        coordinator.evict(shortage);
        coordinator.hurry();
        assertThat(local.requests).as("before the API server has agreed").isEmpty();
        api.answer(Evictor.Result.BEGUN);
        pass(100);
        assertThat(local.requests).as("while it is not urgent").isEmpty();
        coordinator.hurry();
        coordinator.hurry();
        assertThat(local.requests).containsExactly("KILL");
        assertThat(coordinator.returningBytes()).isEqualTo(100 * MIB);

        local.progress = Evictor.Progress.EXITED;
        local.answer(Evictor.Result.BEGUN);
        pass(100);
        assertThat(coordinator.returningBytes()).as("once it has come back").isZero();
        assertThat(thread.log).containsExactly("evicted job");
    }

    @Test
    void aRefusalIsRememberedForAWhileAndNothingIsKilled() {
        var api = new SlowEvictor();
        coordinator = through(api);
        CompletableFuture<Boolean> goes = coordinator.evict(shortage);
        api.answer(Evictor.Result.REFUSED);
        pass(29_000);
        assertThat(goes).isCompletedWithValue(false);
        assertThat(coordinator.isCandidate("job")).isFalse();
        pass(2000);
        assertThat(coordinator.isCandidate("job")).isTrue();
        assertThat(local.requests).isEmpty();
        assertThat(thread.log).containsExactly("spared job");
    }

    @Test
    void aDryRunSparesItsVictimOnceAndCountsOnItsMemory() {
        coordinator = through(Evictor.DRY_RUN);
        coordinator.evict(shortage);
        pass(120_000);
        assertThat(coordinator.returningBytes()).isEqualTo(100 * MIB);
        assertThat(thread.log).containsExactly("spared job");
    }

    @ParameterizedTest
    @CsvSource({"true, evicted job;released job", "false, released job"})
    void aJobThatTheKernelKilledIsCounted(boolean oomKillsEndJobs, String log) {
        coordinator.onRelease(new Release(job, true, Release.Usage.NONE), oomKillsEndJobs);
        assertThat(thread.log).containsExactly(log.split(";", -1));
    }
}
