package io.ullage.core.queue;

/**
 * How long the jobs of a family go on growing, from those that have run to their end.
 *
 * @param longestNs it falls slowly, since the next job may be like any recent one
 */
record GrowthTime(int jobs, long longestNs) {
    static final GrowthTime UNKNOWN = new GrowthTime(0, 0);

    private static final int ENOUGH_JOBS = 3;

    GrowthTime and(MemoryTrace ended) {
        long tookNs = ended.markNs() - ended.startedNs();
        return new GrowthTime(jobs + 1, Math.max(tookNs, longestNs - (longestNs - tookNs) / 16));
    }

    /** Returns whether a job is well past the age at which those like it stopped, and has stopped too. */
    boolean isOverFor(MemoryTrace running, long nowNs) {
        return jobs >= ENOUGH_JOBS
                && running.bytes() > 0
                && nowNs - running.startedNs() > longestNs * 5 / 4
                && nowNs - running.markNs() > longestNs / 2;
    }
}
