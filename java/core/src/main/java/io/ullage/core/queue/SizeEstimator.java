package io.ullage.core.queue;

import io.ullage.core.quantity.Amounts;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** Says how much memory a job will take, from its request, from earlier runs, or from the jobs like it that run now. */
public final class SizeEstimator {
    /** After this long a job that is still growing no longer holds up the others, and is counted twice instead. */
    private static final long TRIAL_NS = TimeUnit.SECONDS.toNanos(20);

    /** Jobs often sleep or read for a moment before they take their memory. */
    private static final long PROOF_NS = TimeUnit.SECONDS.toNanos(3);

    /** From then on a job counts as what it holds, unless more is known of it. */
    private static final long MATURE_NS = TimeUnit.MINUTES.toNanos(1);

    /** What an estimate rests on. */
    enum Basis {
        REQUEST,
        EARLIER_RUN,
        RUNNING_PEER,
        NOTHING
    }

    /**
     * @param bytes the figure that it rests on; zero if there is none
     * @param claimBytes with a margin
     */
    record Estimate(Basis basis, long bytes, long claimBytes) {
        boolean isGuess() {
            return basis == Basis.RUNNING_PEER || basis == Basis.NOTHING;
        }
    }

    private record Family(int user, String name) {
        static Family of(QueuedJob job) {
            return new Family(job.user(), job.identity().command().family());
        }
    }

    private record Peers(long peakBytes, boolean anySettled, long oldestNs) {
        Peers and(Peers other) {
            return new Peers(
                    Math.max(peakBytes, other.peakBytes),
                    anySettled || other.anySettled,
                    Math.max(oldestNs, other.oldestNs));
        }
    }

    private final PeakMemory history;
    private final QueueRoom room;
    private final long nowNs;
    private final Map<Family, Peers> peers = new HashMap<>();

    public SizeEstimator(PeakMemory history, List<StartedJob> started, QueueRoom room, long nowNs) {
        this.history = history;
        this.room = room;
        this.nowNs = nowNs;
        started.forEach(this::add);
    }

    void add(StartedJob peer) {
        peers.merge(
                Family.of(peer.job()),
                new Peers(peer.memory().peakBytes(), !peer.memory().isGrowing(nowNs), peer.ageNs(nowNs)),
                Peers::and);
    }

    /** Returns zero while it is not known. */
    public long expectedBytes(QueuedJob job) {
        return of(job).bytes();
    }

    Estimate of(QueuedJob job) {
        if (!job.borrows() || (job.requestBytes() > 0 && job.requestBytes() >= job.retryBytes())) {
            return new Estimate(Basis.REQUEST, job.requestBytes(), job.requestBytes());
        }
        Peers running = peers.getOrDefault(Family.of(job), new Peers(0, false, 0));
        // A retry's earlier attempts may have ended long before their peak.
        long same = history.ofSame(job.identity());
        long family = history.ofFamily(job.identity());
        long ownBytes = Math.max(job.retryBytes(), same);
        if (ownBytes > 0 || family > 0) {
            long bytes = Math.max(ownBytes, same > 0 ? 0 : Math.max(family, running.peakBytes()));
            // The margin alone must not keep a job waiting.
            long most = Math.max(Math.max(ownBytes, room.bytes()), leastWorthTrying(job, bytes));
            return new Estimate(Basis.EARLIER_RUN, bytes, Math.min(most, bytes + bytes / 10 + Amounts.MIB));
        }
        long peak = running.peakBytes();
        if (running.anySettled() || running.oldestNs() > TRIAL_NS) {
            long claim = running.anySettled() ? peak + peak / 4 + Amounts.MIB : 2 * peak;
            boolean isProven = !job.isFromBatch() || running.oldestNs() > PROOF_NS;
            return new Estimate(
                    Basis.RUNNING_PEER,
                    peak,
                    Math.min(room.bytes(), isProven ? claim : Math.max(claim, room.fairShareBytes())));
        }
        return new Estimate(Basis.NOTHING, 0, room.fairShareBytes());
    }

    /** One large job must not hold up its family. But a job that is started to no purpose loses its work. */
    private long leastWorthTrying(QueuedJob job, long estimatedBytes) {
        if (job.retryBytes() > 0) {
            return estimatedBytes;
        }
        FamilyGrowth family = history.growthOfFamily(job.identity());
        return family.isKnown() ? Math.min(estimatedBytes, family.meanPeakBytes()) : 0;
    }

    /** Returns what is set aside for a job that runs. */
    long claimOf(StartedJob started) {
        Estimate estimate = of(started.job());
        MemoryTrace memory = started.memory();
        if (restsOnFamily(started.job(), estimate)
                && history.growthOfFamily(started.job().identity()).isOverFor(memory, nowNs)) {
            return memory.peakBytes() + memory.peakBytes() / 32;
        }
        if (memory.isGrowing(nowNs)) {
            boolean hasOutgrown = estimate.isGuess() || memory.bytes() > estimate.claimBytes();
            return Math.max(estimate.claimBytes(), hasOutgrown ? memory.bytes() * 3 / 2 : 0);
        }
        boolean mayRunForEver =
                estimate.basis() != Basis.REQUEST && !started.job().isFromBatch();
        boolean countsAsItIs = (estimate.isGuess() || mayRunForEver) && started.ageNs(nowNs) > MATURE_NS;
        return Math.max(memory.bytes(), countsAsItIs ? 0 : estimate.claimBytes());
    }

    /** Returns the mean of its family, where {@link #of} goes by the largest. */
    long likelyBytes(QueuedJob job) {
        Estimate estimate = of(job);
        FamilyGrowth family = history.growthOfFamily(job.identity());
        return restsOnFamily(job, estimate) && family.isKnown()
                ? Math.max(family.meanPeakBytes(), job.retryBytes())
                : estimate.claimBytes();
    }

    long likelyClaimOf(StartedJob started) {
        return Math.min(
                claimOf(started),
                Math.max(likelyBytes(started.job()), started.memory().bytes()));
    }

    /** Such an estimate is the size of the largest of its kind, which most are far below. */
    private boolean restsOnFamily(QueuedJob job, Estimate estimate) {
        return estimate.basis() == Basis.EARLIER_RUN && history.ofSame(job.identity()) <= job.retryBytes();
    }

    /** Returns whether the size of a job that runs is still being found out. */
    boolean isOnTrial(StartedJob started) {
        return started.memory().isGrowing(nowNs)
                && started.ageNs(nowNs) < TRIAL_NS
                && of(started.job()).isGuess();
    }

    /** Returns whether the first of its family is on trial, and will soon tell its size. */
    boolean awaitsPeer(QueuedJob job) {
        return of(job).basis() == Basis.NOTHING && peers.containsKey(Family.of(job));
    }
}
