package io.ullage.core.workload;

/**
 * A workload that has gone, and what was found in its cgroup.
 *
 * @param oomKilled whether the kernel had killed a process of it
 */
public record Release(Allocation allocation, boolean oomKilled, Usage usage) {
    /**
     * The last figures of a batch job's cgroup. Each is zero where it is not known.
     *
     * @param peakBytes the most that was ever charged to it, page cache included
     * @param sharedBytes the shared memory that was still charged to it, as with {@code cacheBytes}
     */
    public record Usage(long cpuUsec, long peakBytes, long cacheBytes, long sharedBytes) {
        public static final Usage NONE = new Usage(0, 0, 0, 0);
    }
}
