package io.ullage.agent.queue;

import io.ullage.core.failure.Failure;
import io.ullage.core.job.AttemptEnd;
import io.ullage.core.job.JobHistory;
import io.ullage.core.job.JobRecord;
import io.ullage.core.job.JobState;
import io.ullage.core.queue.QueuedJob;
import io.ullage.core.queue.SizeEstimator;
import io.ullage.core.workload.WorkloadNames;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntPredicate;
import java.util.stream.Stream;

/** What callers can see of the jobs and do to them. For the conductor's thread. */
public final class JobControl {
    private final JobTable table;
    private final Workloads workloads;
    private final RoomEstimator rooms;
    private final StartWorkflow starts;
    private final EndWorkflow ends;

    JobControl(JobTable table, Workloads workloads, RoomEstimator rooms, StartWorkflow starts, EndWorkflow ends) {
        this.table = table;
        this.workloads = workloads;
        this.rooms = rooms;
        this.starts = starts;
        this.ends = ends;
    }

    private Stream<Job> listed(IntPredicate visible) {
        return table.all().stream()
                .filter(job -> (job.borrows || job.record.state() == JobState.QUEUED)
                        && visible.test(job.record.identity().user()));
    }

    /**
     * Returns those that have ended, those that run, and those that wait, by priority and age.
     *
     * @param visible the users whose jobs the caller may see
     */
    public List<JobRecord> list(boolean withEnded, IntPredicate visible) {
        var sizes = new SizeEstimator(table.peaks(), table.started(true), rooms.room(true), table.nowNs());
        String slowdown = workloads.slowdown().orElse(null);
        Stream<JobRecord> open = listed(visible)
                .sorted(Comparator.comparing((Job job) -> job.record.state() == JobState.QUEUED)
                        .thenComparing(job -> job.queued, QueuedJob.BY_PRIORITY_THEN_AGE))
                .map(job -> job.record.state() == JobState.QUEUED
                        ? job.record.explained(starts.whyWaiting(job), sizes.expectedBytes(job.queued))
                        : job.record.explained(
                                job.attempt.ending == null ? slowdown : "it is being ended: " + job.attempt.why,
                                Math.max(job.record.expectedBytes(), job.queued.requestBytes())));
        Stream<JobRecord> ended = withEnded
                ? table.history().records().stream()
                        .filter(record -> visible.test(record.identity().user()))
                : Stream.empty();
        return Stream.concat(ended, open).toList();
    }

    public List<JobHistory.Named> names() {
        return table.history().names();
    }

    /** Cancels a job that has no workload at present. Returns whether there was one. */
    public boolean cancel(String uid, IntPredicate visible) {
        Optional<Job> found = table.find(uid)
                .filter(job -> job.attempt.allocation == null
                        && visible.test(job.record.identity().user()));
        found.ifPresent(job -> ends.cancel(job, AttemptEnd.Ending.DELETION, "it was deleted"));
        return found.isPresent();
    }

    /** Returns the names of the jobs that it has cancelled. */
    public List<String> cancelQueued(IntPredicate visible) {
        List<Job> queued = listed(visible)
                .filter(job -> job.record.state() == JobState.QUEUED)
                .toList();
        queued.forEach(job -> ends.cancel(job, AttemptEnd.Ending.DELETION, "it was deleted"));
        return queued.stream().map(job -> job.record.identity().fullName()).toList();
    }

    /**
     * Completes with the job's full name.
     *
     * @param name {@code NAME} or {@code NAMESPACE/NAME}
     */
    public CompletableFuture<String> setPriority(String name, int priority, IntPredicate visible, boolean mayRaise) {
        Job job = WorkloadNames.oneOf(
                        listed(visible), each -> each.record.identity().fullName(), name)
                .orElseThrow(
                        () -> Failure.failed("no job '" + name + "' is queued or running; 'ullage jobs' lists them"));
        if (priority > job.record.priority() && !mayRaise) {
            throw Failure.badInput(
                    "members of the batch group may only lower a priority, and this one is " + job.record.priority());
        }
        String fullName = job.record.identity().fullName();
        if (job.attempt.allocation != null) {
            return workloads.setPriority(job.attempt.allocation, priority).thenApply(done -> fullName);
        } else if (job.attempt.isAdmitting) {
            throw Failure.failed(fullName + " is just starting; try again");
        }
        Job.Phase phase = job.phase;
        table.move(job, Job.Phase.ABSENT);
        table.save(job, job.record.withPriority(priority));
        job.queued = job.queued.withPriority(priority);
        table.move(job, phase);
        return CompletableFuture.completedFuture(fullName);
    }
}
