package io.ullage.agent.queue;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import io.ullage.agent.state.JobLog;
import io.ullage.agent.threads.AgentRuntime;
import io.ullage.core.job.JobHistory;
import io.ullage.core.job.JobRecord;
import io.ullage.core.job.JobState;
import io.ullage.core.job.JobTotals;
import io.ullage.core.queue.PeakMemory;
import io.ullage.core.queue.StartedJob;
import io.ullage.core.queue.WaitingJobs;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The jobs that wait or run, with the indexes that keep each step's cost apart from their number, and their history.
 */
final class JobTable {
    private static final Comparator<Job> BY_DEADLINE =
            Comparator.comparingLong(JobTable::deadlineOf).thenComparing(Job::uid);

    private final Map<String, Job> jobs = new LinkedHashMap<>();
    private final Map<Job.Phase, Set<Job>> byPhase = new EnumMap<>(Job.Phase.class);
    private final Multiset<String> names = HashMultiset.create();
    private final NavigableSet<Job> deadlines = new TreeSet<>(BY_DEADLINE);
    private final WaitingJobs waiting = new WaitingJobs();
    private final JobHistory history = new JobHistory();
    private final PeakMemory peaks = new PeakMemory();
    private final AgentRuntime runtime;
    private final JobLog log;
    private JobTotals totals = JobTotals.NONE;
    private boolean changed;

    JobTable(AgentRuntime runtime, JobLog log) {
        this.runtime = runtime;
        this.log = log;
        Arrays.stream(Job.Phase.values()).forEach(phase -> byPhase.put(phase, new LinkedHashSet<>()));
    }

    long nowNs() {
        return runtime.nowNs();
    }

    Instant now() {
        return runtime.now();
    }

    /** Takes in a job that an earlier agent saw end. */
    void remember(JobRecord ended) {
        history.add(ended);
        peaks.learn(ended);
    }

    Job add(JobRecord record, boolean borrows) {
        var job = new Job(record, borrows, nowNs());
        jobs.put(job.uid(), job);
        in(job.phase).add(job);
        names.add(record.identity().fullName());
        return job;
    }

    void attach(Job job, JobRequest request, Launcher launcher) {
        job.launcher = launcher;
        if (job.request == null) {
            job.request = request;
            if (request.deadlineNs() != null) {
                deadlines.add(job);
            }
        }
    }

    void move(Job job, Job.Phase next) {
        if (job.phase == Job.Phase.WAITING) {
            waiting.remove(job.queued);
        }
        in(job.phase).remove(job);
        job.phase = next;
        if (next != Job.Phase.OVER) {
            in(next).add(job);
        }
        if (next == Job.Phase.WAITING) {
            waiting.add(job.queued);
        }
        changed = true;
    }

    /** Stores the job's record. A service's wait is not worth that: it keeps its place by its age. */
    void save(Job job, JobRecord record) {
        job.record = record;
        if (job.borrows) {
            log.add(record);
        }
    }

    void end(Job job, JobState state, @Nullable String reason) {
        drop(job);
        save(job, job.record.in(state, reason, now()));
        if (job.borrows) {
            remember(job.record);
            totals = totals.withEnded(job.record);
        }
    }

    void loseAttempt(Job job) {
        totals = totals.withLost(job.record.account().cpuUsec());
        job.record = job.record.with(job.record.account().withAttemptLost());
    }

    /** Takes a job out, and leaves no trace of it. */
    void drop(Job job) {
        move(job, Job.Phase.OVER);
        jobs.remove(job.uid(), job);
        names.remove(job.record.identity().fullName());
        forgetDeadline(job);
    }

    void forgetDeadline(Job job) {
        if (job.request != null && job.request.deadlineNs() != null) {
            deadlines.remove(job);
        }
    }

    Optional<Job> firstDeadline() {
        return deadlines.isEmpty() ? Optional.empty() : Optional.of(deadlines.first());
    }

    static long deadlineOf(Job job) {
        return requireNonNull(requireNonNull(job.request).deadlineNs());
    }

    Optional<Job> find(String uid) {
        return Optional.ofNullable(jobs.get(uid));
    }

    boolean hasName(String fullName) {
        return names.contains(fullName);
    }

    /** The set is the table's own. */
    Set<Job> in(Job.Phase phase) {
        return requireNonNull(byPhase.get(phase));
    }

    Collection<Job> all() {
        return jobs.values();
    }

    int queuedCount() {
        return in(Job.Phase.WAITING).size() + in(Job.Phase.ABSENT).size();
    }

    /** Returns the jobs that take up room, of batch or of the services. */
    List<StartedJob> started(boolean borrows) {
        return Stream.concat(in(Job.Phase.STARTING).stream(), in(Job.Phase.RUNNING).stream())
                .filter(job -> job.borrows == borrows)
                .map(job -> new StartedJob(job.queued, job.attempt.memory))
                .toList();
    }

    WaitingJobs waiting() {
        return waiting;
    }

    JobHistory history() {
        return history;
    }

    PeakMemory peaks() {
        return peaks;
    }

    JobTotals totals() {
        return totals;
    }

    void noteChange() {
        changed = true;
    }

    /** Returns whether anything has happened since the last call that could let a job start. */
    boolean takeChange() {
        boolean was = changed;
        changed = false;
        return was;
    }
}
