package io.ullage.core.job;

/**
 * What one attempt has used.
 *
 * @param peakBytes the most memory that it has held, without page cache
 */
public record JobUsage(long cpuUsec, long peakBytes) {
    public static final JobUsage NONE = new JobUsage(0, 0);

    /** Each way of measuring can miss something, and neither figure ever falls. */
    public JobUsage orMore(JobUsage other) {
        return new JobUsage(Math.max(cpuUsec, other.cpuUsec), Math.max(peakBytes, other.peakBytes));
    }
}
