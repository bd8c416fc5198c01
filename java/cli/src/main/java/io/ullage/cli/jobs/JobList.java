package io.ullage.cli.jobs;

import com.google.common.base.Strings;
import io.ullage.api.v1.JobStatus;
import io.ullage.cli.output.EventView;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** What {@code jobs} prints. */
public record JobList(List<JobView> jobs, Totals totals) {
    /** One job. The times are in UTC. */
    public record JobView(
            String namespace,
            String name,
            String user,
            @Nullable String command,
            String state,
            @Nullable String reason,
            int priority,
            int attempts,
            @Nullable Integer exitStatus,
            String queuedAt,
            @Nullable String startedAt,
            @Nullable String endedAt,
            @Nullable Long expectedMemoryBytes,
            double cpuSeconds,
            double lostCpuSeconds,
            long peakMemoryBytes,
            double waitedSeconds) {}

    /** @param states how many of the jobs are in each, for those that have any */
    public record Totals(Map<String, Long> states, double cpuSeconds, double lostCpuSeconds, double waitedSeconds) {}

    public static JobList of(List<JobStatus> jobs) {
        Map<Integer, String> users = new HashMap<>();
        return new JobList(
                jobs.stream()
                        .map(job -> view(job, users.computeIfAbsent(job.getUserId(), Users::nameOf)))
                        .toList(),
                new Totals(
                        jobs.stream()
                                .collect(Collectors.groupingBy(
                                        JobStatus::getState, LinkedHashMap::new, Collectors.counting())),
                        jobs.stream().mapToLong(JobStatus::getCpuUsec).sum() / 1e6,
                        jobs.stream().mapToLong(JobStatus::getLostCpuUsec).sum() / 1e6,
                        jobs.stream().mapToLong(JobStatus::getWaitedMillis).sum() / 1e3));
    }

    private static JobView view(JobStatus job, String user) {
        return new JobView(
                job.getNamespace(),
                job.getName(),
                user,
                Strings.emptyToNull(job.getCommand()),
                job.getState(),
                Strings.emptyToNull(job.getReason()),
                job.getPriority(),
                job.getAttempts(),
                job.hasExitStatus() ? job.getExitStatus() : null,
                EventView.timeOf(job.getQueuedUnixMillis()),
                job.hasStartedUnixMillis() ? EventView.timeOf(job.getStartedUnixMillis()) : null,
                job.hasEndedUnixMillis() ? EventView.timeOf(job.getEndedUnixMillis()) : null,
                job.hasExpectedMemoryBytes() ? job.getExpectedMemoryBytes() : null,
                job.getCpuUsec() / 1e6,
                job.getLostCpuUsec() / 1e6,
                job.getPeakMemoryBytes(),
                job.getWaitedMillis() / 1e3);
    }
}
