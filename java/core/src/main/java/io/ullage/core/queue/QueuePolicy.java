package io.ullage.core.queue;

import io.ullage.core.lending.MemoryLending;
import io.ullage.core.quantity.Amounts;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One round of the queue, for batch or for the services. It takes the jobs by priority, then fairly between users, then
 * by age, and starts those that are expected to fit.
 */
public final class QueuePolicy {
    /** How far into a lane a small job is looked for. */
    private static final int LOOKAHEAD = 64;

    /** For this long, jobs of its own priority may pass a large one even if they delay it. */
    private static final long PASSING_NS = TimeUnit.SECONDS.toNanos(5);

    /** Once the running jobs have stood still for this long, no estimate holds up {@code run --wait}. */
    private static final long STILL_NS = TimeUnit.SECONDS.toNanos(4);

    /** What a job needed on another day may never be lent again, so after this long it runs alone in what there is. */
    private static final long STALE_ESTIMATE_NS = TimeUnit.MINUTES.toNanos(10);

    /**
     * What a round goes by.
     *
     * @param servedNs by user, when a job of theirs was last started
     * @param maxStarts how many may be started in this round
     * @param admission why a job cannot be admitted now, if it cannot
     */
    public record Input(
            WaitingJobs waiting,
            List<StartedJob> started,
            QueueRoom room,
            PeakMemory history,
            Map<Integer, Long> servedNs,
            int maxStarts,
            Function<QueuedJob, Optional<String>> admission,
            long nowNs) {}

    /** @param sizeBytes what it is told that it may use */
    public record Start(QueuedJob job, long expectedBytes, long sizeBytes) {}

    /**
     * @param reasons by uid, why each job that was looked at waits
     * @param kept what a workload that does not wait must leave alone. It rests on no estimate
     * @param awaitsCpu whether another slot would have started a job
     */
    public record Round(List<Start> starts, Map<String, String> reasons, Optional<KeptRoom> kept, boolean awaitsCpu) {}

    private final Input input;
    private final QueueRoom room;
    private final List<StartedJob> started;
    private final SizeEstimator sizes;
    private final Map<Integer, Long> servedNs;
    private final Map<Integer, Integer> runningByUser = new HashMap<>();
    private final List<Start> starts = new ArrayList<>();
    private final Map<String, String> reasons = new HashMap<>();
    private long claimedBytes;
    private @Nullable KeptRoom keptFromWaiters;
    private @Nullable KeptRoom keptFromOthers;
    private boolean awaitsCpu;

    private QueuePolicy(Input input) {
        this.input = input;
        room = input.room();
        started = new ArrayList<>(input.started());
        servedNs = new HashMap<>(input.servedNs());
        sizes = new SizeEstimator(input.history(), started, room, input.nowNs());
        for (StartedJob job : started) {
            claimedBytes += sizes.claimOf(job);
            runningByUser.merge(job.job().user(), 1, Integer::sum);
        }
    }

    /** @param borrows whether the round is for batch */
    public static Round decide(Input input, boolean borrows) {
        return new QueuePolicy(input).decide(new ArrayList<>(input.waiting().fronts(borrows, LOOKAHEAD)));
    }

    private Round decide(List<Deque<QueuedJob>> lanes) {
        Comparator<QueuedJob> order = Comparator.comparingLong((QueuedJob job) -> -(long) job.priority())
                .thenComparingInt(job -> runningByUser.getOrDefault(job.user(), 0))
                .thenComparingLong(job -> servedNs.getOrDefault(job.user(), Long.MIN_VALUE))
                .thenComparing(QueuedJob.BY_PRIORITY_THEN_AGE);
        while (!lanes.isEmpty() && starts.size() < input.maxStarts()) {
            Deque<QueuedJob> lane = Collections.min(lanes, Comparator.comparing(Deque::getFirst, order));
            QueuedJob job = lane.removeFirst();
            if (lacksCpuSlot(job)) {
                awaitsCpu = true;
                reasons.put(job.uid(), "it waits for a CPU");
                lane.clear();
            } else {
                consider(job);
            }
            lanes.removeIf(Deque::isEmpty);
        }
        return new Round(starts, reasons, Optional.ofNullable(keptFromOthers), awaitsCpu);
    }

    /** A job's first child runs in its parent's place, since the parent may be waiting for it. */
    private boolean isFirstChild(QueuedJob job) {
        return job.outer() != null
                && started.stream().anyMatch(other -> other.job().uid().equals(job.outer()))
                && started.stream()
                        .noneMatch(other -> job.outer().equals(other.job().outer()));
    }

    private boolean lacksCpuSlot(QueuedJob job) {
        if (!job.takesCpuSlot() || isFirstChild(job)) {
            return false;
        }
        Set<String> parents = new HashSet<>();
        long takenMillicores = 0;
        for (StartedJob other : started) {
            boolean isInParentsPlace =
                    other.job().outer() != null && parents.add(other.job().outer());
            takenMillicores += !other.job().takesCpuSlot() ? other.job().millicores() : isInParentsPlace ? 0 : 1000;
        }
        return takenMillicores >= room.cpuSlots() * 1000L;
    }

    private void consider(QueuedJob job) {
        SizeEstimator.Estimate estimate = sizes.of(job);
        boolean isEstimated = estimate.basis() != SizeEstimator.Basis.REQUEST && !hasOutwaitedEstimates(job);
        long needBytes = isEstimated ? needOf(job, estimate) : job.requestBytes();
        if (isHeldBack(job, needBytes)) {
            reasons.put(job.uid(), "the room is kept for a larger job that is ahead of it");
            return;
        }
        Optional<String> reason = shortfall(job, needBytes, isEstimated)
                .filter(unused -> estimate.isGuess() || !fitsOverbooked(job))
                .or(() -> isEstimated && estimate.isGuess() ? trial(job) : Optional.empty())
                .or(() -> input.admission().apply(job));
        if (reason.isEmpty()) {
            start(job, estimate);
            return;
        }
        reasons.put(job.uid(), reason.get());
        if (keptFromWaiters == null) {
            keptFromWaiters =
                    KeptRoom.of(job, needBytes, room, started, sizes::claimOf).orElse(null);
        }
        if (keptFromOthers == null && (job.requestBytes() > 0 || job.millicores() > 0)) {
            keptFromOthers = KeptRoom.of(
                            job,
                            job.requestBytes(),
                            room,
                            started,
                            other -> other.job().requestBytes())
                    .orElse(null);
        }
    }

    private long needOf(QueuedJob job, SizeEstimator.Estimate estimate) {
        boolean isStale = input.nowNs() - job.waitingSinceNs() > STALE_ESTIMATE_NS;
        return Math.min(estimate.claimBytes(), isStale ? Math.max(job.retryBytes(), room.bytes()) : Long.MAX_VALUE);
    }

    private boolean hasOutwaitedEstimates(QueuedJob job) {
        return !job.isFromBatch()
                && started.stream()
                        .allMatch(other -> input.nowNs() - other.memory().markNs() >= STILL_NS);
    }

    private boolean isHeldBack(QueuedJob job, long needBytes) {
        KeptRoom kept = keptFromWaiters;
        if (kept == null || isFirstChild(job)) {
            return false;
        }
        boolean mayStillPass = job.priority() == kept.waiter().priority()
                && input.nowNs() - kept.waiter().waitingSinceNs() < PASSING_NS;
        return !mayStillPass
                && kept.takenBy(job.priority(), job.millicores(), needBytes).isPresent();
    }

    /** Admission checks the requests. This adds what the jobs that run are expected to grow to. */
    private Optional<String> shortfall(QueuedJob job, long needBytes, boolean isEstimated) {
        long freeBytes = Math.max(0, room.bytes() - claimedBytes);
        if (!job.borrows() || needBytes <= freeBytes || hasOutwaitedEstimates(job)) {
            return Optional.empty();
        }
        return Optional.of("it waits for memory: it %s %s, and %s of %s is free"
                .formatted(
                        isEstimated ? "is expected to need" : "needs",
                        Amounts.bytes(needBytes),
                        Amounts.bytes(freeBytes),
                        Amounts.bytes(room.bytes())));
    }

    /** An idle CPU is a certain loss, and an early eviction a small one. But any job that runs might be the victim. */
    private boolean fitsOverbooked(QueuedJob job) {
        return job.isOverbookable()
                && started.stream().allMatch(other -> other.job().isOverbookable())
                && sizes.likelyBytes(job)
                                + started.stream()
                                        .mapToLong(sizes::likelyClaimOf)
                                        .sum()
                        <= room.overbookableBytes();
    }

    /** Jobs of unknown size start one at first, and then as many at a time as have settled. */
    private Optional<String> trial(QueuedJob job) {
        long onTrial = started.stream().filter(sizes::isOnTrial).count();
        return sizes.awaitsPeer(job) || onTrial >= Math.max(1, started.size() - onTrial)
                ? Optional.of("its size is not known, so it waits until the newest jobs have stopped growing")
                : Optional.empty();
    }

    private void start(QueuedJob job, SizeEstimator.Estimate estimate) {
        // A program that sizes itself by this must stay within its share, margin included.
        long shareBytes = Math.min(room.fairShareBytes(), room.bytes() - claimedBytes) * 7 / 8;
        long sizeBytes = estimate.basis() == SizeEstimator.Basis.REQUEST
                ? estimate.bytes()
                : Math.max(Math.max(estimate.bytes(), shareBytes), MemoryLending.FLOOR_BYTES);
        starts.add(new Start(job, estimate.bytes(), sizeBytes));
        var running = new StartedJob(job, MemoryTrace.startingAt(input.nowNs()));
        started.add(running);
        sizes.add(running);
        claimedBytes += estimate.claimBytes();
        runningByUser.merge(job.user(), 1, Integer::sum);
        servedNs.put(job.user(), input.nowNs() + starts.size());
        keptFromWaiters =
                keptFromWaiters == null ? null : keptFromWaiters.passedBy(job.millicores(), estimate.claimBytes());
        keptFromOthers = keptFromOthers == null ? null : keptFromOthers.passedBy(job.millicores(), job.requestBytes());
    }
}
