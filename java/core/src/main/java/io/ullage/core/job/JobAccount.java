package io.ullage.core.job;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * What a job has cost so far.
 *
 * @param startedAt of its first attempt; null before that
 * @param cpuUsec of the attempt that runs, or that ran to its own end
 * @param lostCpuUsec of the attempts that Ullage ended
 * @param waitedMs in the waits that are over
 */
public record JobAccount(
        int attempts, @Nullable Instant startedAt, long cpuUsec, long lostCpuUsec, long peakBytes, long waitedMs) {
    public static final JobAccount NONE = new JobAccount(0, null, 0, 0, 0, 0);

    public JobAccount started(int attempt, Instant now) {
        return new JobAccount(attempt, startedAt == null ? now : startedAt, 0, lostCpuUsec, peakBytes, waitedMs);
    }

    public JobAccount withAttempts(int count) {
        return new JobAccount(count, startedAt, cpuUsec, lostCpuUsec, peakBytes, waitedMs);
    }

    public JobAccount using(JobUsage usage) {
        return new JobAccount(
                attempts, startedAt, usage.cpuUsec(), lostCpuUsec, Math.max(peakBytes, usage.peakBytes()), waitedMs);
    }

    public JobAccount withAttemptLost() {
        return new JobAccount(attempts, startedAt, 0, lostCpuUsec + cpuUsec, peakBytes, waitedMs);
    }

    JobAccount withWaited(long totalMs) {
        return new JobAccount(attempts, startedAt, cpuUsec, lostCpuUsec, peakBytes, totalMs);
    }
}
