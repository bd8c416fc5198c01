package io.ullage.core.queue;

import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Refusal;
import io.ullage.core.workload.Resources;
import java.util.List;
import java.util.Optional;
import java.util.function.ToLongFunction;

/**
 * The room that is kept for the first job that does not fit. Others may pass it while they leave it enough, so it fits
 * at the latest when the jobs that were ahead of it have ended.
 *
 * @param spareMillicores what is left for jobs that pass it, as with {@code spareBytes}
 */
public record KeptRoom(QueuedJob waiter, long spareMillicores, long spareBytes) {
    /** Returns nothing for a job that would not fit even alone, since holding others back would not help it. */
    static Optional<KeptRoom> of(
            QueuedJob waiter,
            long needBytes,
            QueueRoom room,
            List<StartedJob> started,
            ToLongFunction<StartedJob> claim) {
        if (needBytes > room.bytes() || waiter.millicores() > room.millicores()) {
            return Optional.empty();
        }
        var kept = new KeptRoom(
                waiter,
                waiter.millicores() == 0 ? Long.MAX_VALUE : room.millicores() - waiter.millicores(),
                needBytes == 0 ? Long.MAX_VALUE : room.bytes() - needBytes);
        for (StartedJob other : started) {
            if (hasPassed(other, waiter)) {
                kept = kept.passedBy(other.job().millicores(), claim.applyAsLong(other));
            }
        }
        return Optional.of(kept);
    }

    private static boolean hasPassed(StartedJob other, QueuedJob waiter) {
        boolean wasAhead = other.job().priority() > waiter.priority()
                || (other.job().user() == waiter.user()
                        && QueuedJob.BY_PRIORITY_THEN_AGE.compare(other.job(), waiter) < 0);
        return !wasAhead && other.memory().startedNs() - waiter.waitingSinceNs() >= 0;
    }

    KeptRoom passedBy(long millicores, long bytes) {
        return new KeptRoom(waiter, spareMillicores - millicores, spareBytes - bytes);
    }

    /** Returns the resource of which a job would take what is kept. */
    Optional<String> takenBy(int priority, long millicores, long bytes) {
        if (priority > waiter.priority()) {
            return Optional.empty();
        }
        if (millicores > Math.max(0, spareMillicores)) {
            return Optional.of(waiter.borrows() ? Resources.RECLAIMED_CPU : Resources.CPU);
        }
        return bytes > Math.max(0, spareBytes)
                ? Optional.of(waiter.borrows() ? Resources.RECLAIMED_MEMORY : Resources.MEMORY)
                : Optional.empty();
    }

    /** Judges a pod that does not wait. */
    public Optional<Refusal> problemWith(Pod pod) {
        PodResources demand = pod.resources().asBorrowed();
        return takenBy(pod.priority(), demand.request(Resources.CPU), demand.request(Resources.MEMORY))
                .map(resource -> Refusal.outOf(
                        resource,
                        "what is free of " + resource + " is kept for a job that waits; ask for less, or add --wait"));
    }
}
