package io.ullage.agent.metrics;

import io.prometheus.metrics.core.metrics.CounterWithCallback;
import io.ullage.agent.conductor.JobProxy;
import io.ullage.agent.queue.JobControl;
import io.ullage.core.job.JobHistory;
import io.ullage.core.job.JobState;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.ToDoubleFunction;

/** The queue and the jobs' accounts. */
final class JobMetrics {
    private static final long ANSWER_SECONDS = 2;

    private final Metrics metrics;
    private final JobProxy jobs;

    JobMetrics(Metrics metrics, JobProxy jobs) {
        this.metrics = metrics;
        this.jobs = jobs;
    }

    void describe() {
        metrics.gauge(
                "ullage_jobs",
                "Jobs that wait or run.",
                out -> {
                    out.call(jobs.summary().queued(), JobState.QUEUED.label());
                    out.call(jobs.summary().running(), JobState.RUNNING.label());
                },
                "state");
        metrics.gauge(
                "ullage_job_longest_wait_seconds",
                "The longest that a job in the queue has been waiting.",
                out -> out.call(jobs.summary().longestWait().toMillis() / 1e3));
        counter(
                "ullage_jobs_ended_total",
                "Jobs that have ended.",
                "state",
                out -> Arrays.stream(JobState.values())
                        .filter(JobState::hasEnded)
                        .forEach(state -> out.call(
                                (double) jobs.summary().totals().ended().getOrDefault(state, 0L), state.label())));
        counter(
                "ullage_job_cpu_seconds_total",
                "CPU time of the attempts that ran to their end, and of those that Ullage ended.",
                "outcome",
                out -> {
                    out.call(jobs.summary().totals().finishedCpuUsec() / 1e6, "finished");
                    out.call(jobs.summary().totals().lostCpuUsec() / 1e6, "lost");
                });
        byName(
                "ullage_job_last_success_timestamp_seconds",
                "When a job with this name last succeeded; 0 if none has.",
                name -> name.success() == null
                        ? 0
                        : (double) name.success().since().getEpochSecond());
        byName(
                "ullage_job_last_failed",
                "1 if the last job with this name failed, was evicted, or ended unseen.",
                name -> name.latest().state() == JobState.SUCCEEDED
                                || name.latest().state() == JobState.CANCELLED
                        ? 0
                        : 1);
        byName(
                "ullage_job_recurs",
                "1 if this name has been used more than once.",
                name -> name.previous() == null ? 0 : 1);
    }

    /** These come from the history, and so outlast a restart. */
    private void byName(String metric, String help, ToDoubleFunction<JobHistory.Named> figure) {
        metrics.gauge(
                metric,
                help,
                out -> jobs.ask(JobControl::names)
                        .completeOnTimeout(List.of(), ANSWER_SECONDS, TimeUnit.SECONDS)
                        .join()
                        .forEach(name -> out.call(
                                figure.applyAsDouble(name),
                                name.latest().identity().fullName())),
                "name");
    }

    private void counter(String name, String help, String label, Consumer<CounterWithCallback.Callback> values) {
        CounterWithCallback.builder()
                .name(name)
                .help(help)
                .labelNames(label)
                .callback(values)
                .register(metrics.registry());
    }
}
