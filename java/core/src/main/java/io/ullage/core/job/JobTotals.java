package io.ullage.core.job;

import java.util.EnumMap;
import java.util.Map;

/** What has become of the jobs since the agent started. */
public record JobTotals(Map<JobState, Long> ended, long finishedCpuUsec, long lostCpuUsec) {
    public static final JobTotals NONE = new JobTotals(Map.of(), 0, 0);

    public JobTotals withEnded(JobRecord job) {
        Map<JobState, Long> counts = new EnumMap<>(JobState.class);
        counts.putAll(ended);
        counts.merge(job.state(), 1L, Long::sum);
        return new JobTotals(counts, finishedCpuUsec + job.account().cpuUsec(), lostCpuUsec);
    }

    public JobTotals withLost(long cpuUsec) {
        return new JobTotals(ended, finishedCpuUsec, lostCpuUsec + cpuUsec);
    }
}
