package io.ullage.core.eviction;

import io.ullage.core.lending.MemoryLending;
import io.ullage.core.lending.MemoryLoan;
import java.util.List;
import java.util.Optional;

/** Decides which job is held in swap, so that it loses time and not its work, and when it may run again. */
public final class SwapPolicy {
    private SwapPolicy() {}

    /**
     * Jobs go in the order in which they would be ended.
     *
     * @param peakLoanBytes the most that batch could borrow of late. A job that is larger would never run again
     */
    public static Optional<JobFootprint> choose(MemoryLoan loan, long peakLoanBytes, List<JobFootprint> jobs) {
        long wanted = Math.max(1, loan.expectedExcessBytes());
        List<JobFootprint> candidates = jobs.stream()
                .filter(job -> job.state() == JobFootprint.State.RUNNING
                        && job.account().swappable() >= MemoryLending.FLOOR_BYTES
                        && job.account().owned() + loan.reserveBytes() / 2 <= peakLoanBytes
                        && Math.min(wanted, job.account().swappable()) + loan.reserveBytes() <= loan.swapFreeBytes())
                .map(job ->
                        new JobFootprint(job.job(), job.account(), job.account().swappable(), 0, job.state()))
                .toList();
        // Bystanders are not held for a job that has outgrown the loan by itself.
        boolean outgrown = jobs.stream().anyMatch(job -> job.account().owned() > peakLoanBytes);
        return candidates.isEmpty() || outgrown
                ? Optional.empty()
                : Optional.of(MemoryVictimSelector.pick(candidates, wanted, wanted));
    }

    /**
     * Whether a held job could fault all its pages back in, along with those of the jobs that run.
     *
     * @param stayingOutBytes what the other held jobs have in swap
     */
    public static boolean hasRoomToResume(MemoryLoan loan, long stayingOutBytes) {
        long returning = Math.max(0, loan.batch().swapped() - stayingOutBytes);
        return loan.known() && loan.expectedExcessBytes() + returning <= 0;
    }
}
