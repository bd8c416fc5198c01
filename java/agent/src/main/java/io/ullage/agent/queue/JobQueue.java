package io.ullage.agent.queue;

import io.ullage.agent.eviction.MemoryContext;
import io.ullage.agent.state.JobLog;
import io.ullage.agent.threads.AgentRuntime;
import io.ullage.core.eviction.Eviction;
import io.ullage.core.job.AttemptEnd;
import io.ullage.core.job.JobIdentity;
import io.ullage.core.job.JobRecord;
import io.ullage.core.job.JobState;
import io.ullage.core.job.JobUsage;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Origin;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.Refusal;
import io.ullage.core.workload.Release;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * The queue and the accounts of batch jobs. It is a part of the conductor, and all its methods but {@link #summary} are
 * for that thread.
 */
public final class JobQueue {
    public static final int MAX_QUEUED = 10_000;

    private static final long SECOND_NS = TimeUnit.SECONDS.toNanos(1);
    private static final int MAX_CHECKS_A_SECOND = 200;

    /**
     * What the queue works with, beside the conductor.
     *
     * @param owner the agent's user
     * @param isAlive it may read one file of procfs
     */
    public record Parts(JobLog log, int owner, int maxQueued, Predicate<ProcessId> isAlive) {}

    private final Parts parts;
    private final Workloads workloads;
    private final JobTable table;
    private final JobMeter meter;
    private final RoomEstimator rooms;
    private final StartWorkflow starts;
    private final EndWorkflow ends;
    private final ReportWorkflow reports;
    private final Deque<Job> unheardOf = new ArrayDeque<>();
    private volatile QueueSummary summary = QueueSummary.EMPTY;
    private long checkedNs;

    public JobQueue(
            AgentRuntime runtime, Parts parts, Workloads workloads, MemoryContext memory, LongSupplier strandedBytes) {
        this.parts = parts;
        this.workloads = workloads;
        table = new JobTable(runtime, parts.log());
        meter = new JobMeter(table, memory);
        rooms = new RoomEstimator(workloads, meter, strandedBytes, runtime.nowNs());
        starts = new StartWorkflow(table, workloads, meter, rooms, memory.thread());
        ends = new EndWorkflow(table, workloads, meter, memory);
        reports = new ReportWorkflow(table, workloads, starts, ends, parts.maxQueued());
        checkedNs = runtime.nowNs();
    }

    /** Takes over the jobs of an earlier agent, and the workloads that run. Call it once, before anything else. */
    public void restore(List<Allocation> running) {
        Set<String> uids = running.stream().map(Allocation::uid).collect(Collectors.toSet());
        for (JobRecord record : parts.log().found()) {
            if (record.state().hasEnded()) {
                table.remember(record);
            } else {
                restore(table.add(record, true), uids.contains(record.uid()));
            }
        }
        running.forEach(this::onAdmitted);
    }

    private void restore(Job job, boolean runs) {
        job.isNew = false;
        job.attempt.usage = new JobUsage(job.record.account().cpuUsec(), 0);
        boolean hasLauncher = hasLauncher(job);
        job.attempt.hasLostLauncher = !hasLauncher;
        if (hasLauncher && (job.isFromBatch() || !runs)) {
            unheardOf.add(job);
        }
        if (!runs && job.record.state() == JobState.RUNNING) {
            table.move(job, Job.Phase.ENDING);
            ends.settle(job);
        } else if (!runs && !hasLauncher) {
            ends.onLauncherGone(job);
        }
    }

    private boolean hasLauncher(Job job) {
        ProcessId launcher = job.record.identity().launcher();
        return launcher != null
                && parts.log().isFromThisBoot()
                && parts.isAlive().test(launcher);
    }

    /** Says that launchers can reach the agent from now on. */
    public void open() {
        starts.open();
    }

    public void onReport(Report report, Launcher launcher) {
        reports.take(report, launcher);
    }

    /** Takes the child that a launcher has started for an attempt. */
    public void onEntry(String uid, int user, ProcessId child, Launcher entrant) {
        table.find(uid)
                .filter(job -> job.isFromBatch() && job.record.identity().user() == user)
                .ifPresentOrElse(job -> starts.enter(job, child, entrant), () -> entrant.await(null));
    }

    public void onLauncherGone(String uid, Launcher launcher) {
        table.find(uid).filter(job -> launcher.equals(job.launcher)).ifPresent(ends::onLauncherGone);
    }

    /** Takes a workload that is new, or has been changed. */
    public void onAdmitted(Allocation allocation) {
        Pod pod = allocation.pod();
        Job job = table.find(pod.uid()).orElse(null);
        // That of a job which was cancelled during its admission ends by itself.
        boolean isCancelled = table.history()
                .find(pod.uid())
                .filter(ended -> ended.identity().launcher() != null)
                .isPresent();
        if (pod.origin().kind() == Origin.Kind.KUBELET || (job == null && isCancelled)) {
            return;
        } else if (job == null) {
            job = table.add(
                    JobRecord.queued(JobIdentity.of(pod, parts.owner(), table.now()), pod.priority()), pod.isBatch());
        }
        job.attempt.allocation = allocation;
        JobRecord record = job.record.withPriority(pod.priority());
        if (record.state() != JobState.RUNNING) {
            record = record.in(JobState.RUNNING, null, table.now());
            record = record.with(record.account().started(record.account().attempts() + 1, table.now()));
        }
        if (job.phase != Job.Phase.ENDING) {
            table.move(job, Job.Phase.RUNNING);
        }
        table.save(job, record);
        job.describe(pod, job.queued.waitingSinceNs(), job.queued.retryBytes());
        if (!job.isFromBatch()) {
            table.forgetDeadline(job);
        }
    }

    /** Takes a workload that the agent has begun to end. */
    public void onEnding(Eviction eviction) {
        jobOf(eviction.victim()).ifPresent(job -> {
            switch (eviction.cause()) {
                case DELETION -> {}
                case OOM_KILL -> ends.markOomKill(job, eviction.reason());
                default -> ends.markEnding(job, AttemptEnd.Ending.EVICTION, eviction.reason());
            }
        });
    }

    /** Takes a workload that a caller deletes, which may be one that is being evicted already. */
    public void onDeletion(Allocation allocation) {
        jobOf(allocation).ifPresent(job -> ends.markEnding(job, AttemptEnd.Ending.DELETION, "it was deleted"));
    }

    public void onRelease(Release release, boolean oomKillsEndJobs) {
        table.noteChange();
        jobOf(release.allocation()).ifPresent(job -> ends.onRelease(job, release, oomKillsEndJobs));
    }

    private Optional<Job> jobOf(Allocation allocation) {
        return table.find(allocation.uid())
                .filter(job -> job.attempt.allocation != null
                        && job.attempt.allocation.generation() == allocation.generation());
    }

    /** Says that something else has happened that may let a job start. */
    public void onChange() {
        table.noteChange();
    }

    /** Judges a pod that has not waited. */
    public Optional<Refusal> takesKeptRoom(Pod pod) {
        return starts.takesKeptRoom(pod);
    }

    /** Does what is due, and returns how long it is until the next thing. */
    public long step(long nowNs) {
        long waitNs = Math.min(keepDeadlines(nowNs), checkUnheardOf(nowNs));
        waitNs = Math.min(waitNs, Math.min(starts.step(nowNs), meter.step(nowNs)));
        long longestNs = table.in(Job.Phase.WAITING).stream()
                .findFirst()
                .map(first -> nowNs - first.queued.waitingSinceNs())
                .orElse(0L);
        int running = (int)
                table.in(Job.Phase.RUNNING).stream().filter(job -> job.borrows).count();
        summary = new QueueSummary(table.queuedCount(), running, Duration.ofNanos(longestNs), table.totals());
        return waitNs;
    }

    private long keepDeadlines(long nowNs) {
        for (Optional<Job> first = table.firstDeadline(); first.isPresent(); first = table.firstDeadline()) {
            Job job = first.get();
            long leftNs = JobTable.deadlineOf(job) - nowNs;
            // Even the shortest wait gets one round of the policy, and an admission that has begun gets its answer.
            if (leftNs > 0 || (!job.isFromBatch() && (job.isNew || job.phase == Job.Phase.STARTING))) {
                return Math.max(leftNs, SECOND_NS / 100);
            }
            table.forgetDeadline(job);
            String lead = job.isFromBatch() ? "its deadline passed" : "--wait ran out";
            boolean waits = job.record.state() == JobState.QUEUED;
            ends.cancel(
                    job,
                    AttemptEnd.Ending.DEADLINE,
                    waits ? lead + " while it waited: " + starts.whyWaiting(job) : lead);
        }
        return Long.MAX_VALUE;
    }

    /** A launcher of an earlier agent's has no connection that would tell of its end. */
    private long checkUnheardOf(long nowNs) {
        if (nowNs - checkedNs >= SECOND_NS) {
            checkedNs = nowNs;
            unheardOf.removeIf(job -> job.request != null || job.phase == Job.Phase.OVER);
            for (int left = Math.min(unheardOf.size(), MAX_CHECKS_A_SECOND); left > 0; left--) {
                Job job = unheardOf.removeFirst();
                if (hasLauncher(job)) {
                    unheardOf.addLast(job);
                } else if (job.record.state() == JobState.QUEUED) {
                    ends.onLauncherGone(job);
                } else {
                    job.attempt.hasLostLauncher = true;
                    ends.settle(job);
                }
            }
        }
        return unheardOf.isEmpty() ? Long.MAX_VALUE : SECOND_NS - (nowNs - checkedNs);
    }

    /** Any thread may call it. */
    public QueueSummary summary() {
        return summary;
    }

    public JobControl control() {
        return new JobControl(table, workloads, rooms, starts, ends);
    }
}
