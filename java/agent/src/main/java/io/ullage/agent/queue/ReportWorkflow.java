package io.ullage.agent.queue;

import io.ullage.core.job.AttemptEnd;
import io.ullage.core.job.JobIdentity;
import io.ullage.core.job.JobRecord;
import io.ullage.core.job.JobState;
import io.ullage.core.workload.Refusal;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/** Takes the launchers' reports. A launcher alone runs its command, so its word on that stands over the table's. */
final class ReportWorkflow {
    private static final String TOLD_EARLIER = "the agent that did so has since been restarted";

    private final JobTable table;
    private final Workloads workloads;
    private final StartWorkflow starts;
    private final EndWorkflow ends;
    private final int maxQueued;

    ReportWorkflow(JobTable table, Workloads workloads, StartWorkflow starts, EndWorkflow ends, int maxQueued) {
        this.table = table;
        this.workloads = workloads;
        this.starts = starts;
        this.ends = ends;
        this.maxQueued = maxQueued;
    }

    void take(Report report, Launcher launcher) {
        Job job = table.find(report.request().identity().uid()).orElse(null);
        if (job != null) {
            follow(job, report, launcher);
        } else {
            submit(report, launcher);
        }
    }

    private void submit(Report report, Launcher launcher) {
        JobRequest request = report.request();
        Optional<JobRecord> ended = table.history().find(request.identity().uid());
        if (ended.isPresent()) {
            dismiss(ended.get(), report, launcher);
            return;
        }
        Optional<String> problem = report.attempts() == 0 && request.waits() ? problemWith(request) : Optional.empty();
        if (problem.isPresent()) {
            launcher.exit(Launcher.EXIT_REFUSED, problem.get());
        } else {
            follow(
                    table.add(
                            JobRecord.queued(request.identity(), request.pod().priority()),
                            request.pod().isBatch()),
                    report,
                    launcher);
        }
    }

    /** Answers the launcher of a job that was ended while it was out of touch. */
    private static void dismiss(JobRecord ended, Report report, Launcher launcher) {
        boolean endedByItself = ended.state() == JobState.SUCCEEDED
                || (report.exit() != null && report.ending() == null && ended.state() != JobState.CANCELLED);
        int status = ended.identity().kind() == JobIdentity.Kind.BATCH ? AttemptEnd.EXIT_ENDED : Launcher.EXIT_REFUSED;
        launcher.exit(endedByItself ? null : status, endedByItself ? null : ended.reason());
    }

    private Optional<String> problemWith(JobRequest request) {
        JobIdentity job = request.identity();
        if (job.kind() == JobIdentity.Kind.BATCH && job.named() && table.hasName(job.fullName())) {
            return Optional.of(new Refusal(
                            Refusal.ALREADY_EXISTS,
                            job.fullName() + " is queued or running already; wait for it, or choose another name")
                    .describe());
        }
        // A user with nothing in the queue still gets in, so that no backlog can keep another's backup out.
        if (table.queuedCount() >= maxQueued && table.waiting().hasAnyOf(job.user())) {
            return Optional.of(
                    "%d jobs are waiting, which is all that the queue holds; submit fewer at a time, as with xargs -P %d"
                            .formatted(table.queuedCount(), maxQueued / 2));
        }
        return workloads.neverFits(request.pod()).map(Refusal::describe);
    }

    private void follow(Job job, Report report, Launcher launcher) {
        boolean isFirst = job.request == null;
        table.attach(job, report.request(), launcher);
        job.process = report.process();
        if (isFirst) {
            describe(job, report.request());
        }
        if (report.state() == Report.State.WAITING) {
            onWaiting(job, report);
            return;
        }
        if (job.record.account().attempts() < report.attempts()) {
            table.save(job, job.record.with(job.record.account().started(report.attempts(), table.now())));
        }
        if (job.phase == Job.Phase.ABSENT || job.phase == Job.Phase.WAITING) {
            table.move(job, Job.Phase.ENDING);
        }
        AttemptEnd.Ending known = job.attempt.ending;
        if (report.ending() != null) {
            ends.markEnding(job, report.ending(), TOLD_EARLIER);
        } else if (known != null) {
            launcher.ending(known, known == AttemptEnd.Ending.EVICTION ? job.retriesLeft() : 0);
        }
        // The agent that began to end it may not have lived to send a signal, or the last.
        if (isFirst && report.ending() != null) {
            ends.endWorkload(job);
        }
        Optional.ofNullable(report.exit()).ifPresent(exit -> ends.onExit(job, exit));
    }

    private void describe(Job job, JobRequest request) {
        String outer = Optional.ofNullable(request.outer())
                .flatMap(table::find)
                .filter(parent -> parent.borrows
                        && parent.record.identity().user() == request.identity().user())
                .map(Job::uid)
                .orElse(null);
        job.outer = outer;
        long waitedNs = TimeUnit.MILLISECONDS.toNanos(
                job.record.waitedMs(table.now()) - job.record.account().waitedMs());
        job.describe(
                request.pod(),
                table.nowNs() - waitedNs,
                job.record.account().attempts() > 0 ? job.record.expectedBytes() : 0);
    }

    private void onWaiting(Job job, Report report) {
        if (!job.isFromBatch() && job.phase == Job.Phase.RUNNING) {
            job.tell(launcher -> launcher.exec(job.uid(), null)); // An earlier agent was killed before it could say so.
        } else if (!report.request().waits()) {
            if (job.phase == Job.Phase.ABSENT) {
                starts.admitAtOnce(job);
            }
        } else if (job.phase != Job.Phase.WAITING && (job.isFromBatch() || job.phase == Job.Phase.ABSENT)) {
            requeue(job, report.attempts());
        }
    }

    private void requeue(Job job, int attempts) {
        Job.Attempt last = job.attempt;
        if (last.ending != null && last.ending != AttemptEnd.Ending.EVICTION) {
            table.move(job, Job.Phase.ABSENT);
            ends.cancel(job, last.ending, last.why);
            return;
        }
        JobRecord record = job.record.with(job.record.account().withAttempts(attempts));
        if (record.state() == JobState.RUNNING) {
            table.move(job, Job.Phase.ABSENT);
            // What it held when it met batch's cap was more than is ever lent.
            long peakBytes = Math.min(
                    record.account().peakBytes(),
                    Math.max(last.highestLoanBytes, workloads.lendable().memoryBytes()) * 19 / 20);
            record = record.in(JobState.QUEUED, null, table.now())
                    .withExitStatus(null)
                    .explained(null, peakBytes);
            job.describe(job.pod(), table.nowNs(), peakBytes);
        }
        job.attempt = new Job.Attempt(table.nowNs());
        table.save(job, record);
        starts.enqueue(job);
    }
}
