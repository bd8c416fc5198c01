package io.ullage.agent.eviction;

import io.ullage.core.eviction.Eviction;
import io.ullage.core.lending.CpuBoost;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One workload on its way out, and how far it has got. Called only on the coordinator's thread. */
final class Departure {
    /** Idle time is given this long to do, so that an exit costs the services nothing if it can. */
    private static final long UNBOOSTED_NS = TimeUnit.MILLISECONDS.toNanos(40);

    /** The kernel's OOM killer passes over a task that is half way through its exit, and takes a bystander instead. */
    private static final long UNBOOSTED_FOR_MEMORY_NS = TimeUnit.MILLISECONDS.toNanos(5);

    /** A frozen task does not look runnable, so for this long it is boosted however it looks. */
    private static final long THAWING_NS = TimeUnit.MILLISECONDS.toNanos(250);

    /** A killed task that has not run by then is stuck in the kernel, and its memory is not counted on. */
    private static final long STUCK_NS = TimeUnit.SECONDS.toNanos(1);

    /** How long the API server or Katalyst is given before another victim is chosen. */
    private static final long REMOTE_NS = TimeUnit.SECONDS.toNanos(8);

    /** How long after its grace a pod is waited for, once the API server has agreed to end it. */
    private static final long REMOTE_EXIT_NS = TimeUnit.MINUTES.toNanos(1);

    private static final long SHORTEST_CHECK_NS = TimeUnit.MILLISECONDS.toNanos(5);
    private static final long LONGEST_CHECK_NS = TimeUnit.MILLISECONDS.toNanos(500);

    /** Whether this agent ends it, and not the API server, Katalyst or a dry run. */
    final boolean local;

    /** Completes with whether it goes: once it has gone if it is local, and otherwise once that has been agreed. */
    final CompletableFuture<Boolean> goes = new CompletableFuture<>();

    Eviction eviction;

    /** How the latest request was taken; null while that is still to be made or answered. */
    Evictor.@Nullable Result result;

    Evictor.Progress progress = Evictor.Progress.WAITING;
    int callsPending;
    boolean logged;
    boolean released;
    boolean killedAheadOfKubelet;

    /** When it was last asked for, signalled or released. */
    long sinceNs;

    long dueNs;

    Departure(Eviction eviction, boolean local, long nowNs) {
        this.eviction = eviction;
        this.local = local;
        sinceNs = nowNs;
        dueNs = nowNs;
    }

    boolean hasExited() {
        return progress == Evictor.Progress.EXITED;
    }

    boolean isSignalledHere() {
        return local || killedAheadOfKubelet;
    }

    boolean hasOutstayedDeletion(long nowNs) {
        return !local && result == Evictor.Result.BEGUN && nowNs - graceEndNs() > REMOTE_EXIT_NS;
    }

    boolean isKilled() {
        return eviction.grace().isZero();
    }

    /** The grace starts when SIGTERM has been sent, however long that took. */
    boolean isOverdue(long nowNs) {
        return result != null && !isKilled() && !hasExited() && nowNs - graceEndNs() >= 0;
    }

    long graceEndNs() {
        return sinceNs + eviction.grace().toNanos();
    }

    /** It is looked at often while it is likely to exit, and less often the longer it stays. */
    void checkLater(long nowNs) {
        dueNs = nowNs + Math.max(SHORTEST_CHECK_NS, Math.min(LONGEST_CHECK_NS, (nowNs - sinceNs) / 4));
    }

    CpuBoost boost(long nowNs) {
        long ageNs = nowNs - sinceNs;
        boolean wantsCpu = progress == Evictor.Progress.RUNNABLE || (ageNs < THAWING_NS && !hasExited());
        if (!local || result == null || !eviction.victim().isBatch() || !wantsCpu || mayWaitForIdleTime(ageNs)) {
            return CpuBoost.NONE;
        }
        return isKilled() ? CpuBoost.EXIT : CpuBoost.GRACE;
    }

    private boolean mayWaitForIdleTime(long ageNs) {
        return ageNs < (isKilled() && eviction.isForMemory() ? UNBOOSTED_FOR_MEMORY_NS : UNBOOSTED_NS);
    }

    /** Returns the memory that can still be counted on to come back. */
    long returningBytes(long nowNs) {
        long ageNs = nowNs - sinceNs;
        boolean returning = local
                ? !hasExited()
                        && (!isKilled() || result == null || progress == Evictor.Progress.RUNNABLE || ageNs < STUCK_NS)
                : result == Evictor.Result.DRY_RUN || (ageNs < REMOTE_NS && !hasExited());
        return returning ? eviction.freedBytes() : 0;
    }

    /** No signal is left on its way that could hit a later workload with the same uid. */
    boolean isFinished(long nowNs) {
        return released && (!local || (callsPending == 0 && (hasExited() || nowNs - sinceNs > STUCK_NS)));
    }
}
