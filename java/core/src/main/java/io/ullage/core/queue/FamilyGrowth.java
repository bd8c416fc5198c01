package io.ullage.core.queue;

/**
 * How long and how large the jobs of a family grow, from those that have run to their end.
 *
 * @param longestNs it falls slowly, since the next job may be like any recent one
 */
record FamilyGrowth(int jobs, long longestNs, long meanPeakBytes) {
    static final FamilyGrowth UNKNOWN = new FamilyGrowth(0, 0, 0);

    private static final int ENOUGH_JOBS = 3;

    FamilyGrowth and(MemoryTrace ended) {
        long tookNs = ended.markNs() - ended.startedNs();
        return new FamilyGrowth(
                jobs + 1,
                Math.max(tookNs, longestNs - (longestNs - tookNs) / 16),
                meanPeakBytes + (ended.peakBytes() - meanPeakBytes) / Math.min(jobs + 1, 16));
    }

    boolean isKnown() {
        return jobs >= ENOUGH_JOBS;
    }

    /** Returns whether a job is well past the age at which those like it stopped, and has stopped too. */
    boolean isOverFor(MemoryTrace running, long nowNs) {
        return isKnown()
                && running.bytes() > 0
                && nowNs - running.startedNs() > longestNs * 5 / 4
                && nowNs - running.markNs() > longestNs / 2;
    }
}
