package io.ullage.agent.queue;

import static java.util.Objects.requireNonNull;

import io.ullage.core.job.AttemptEnd;
import io.ullage.core.job.JobIdentity;
import io.ullage.core.job.JobRecord;
import io.ullage.core.job.JobUsage;
import io.ullage.core.queue.MemoryTrace;
import io.ullage.core.queue.QueuedJob;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.Resources;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One row of the table of jobs. Only {@link JobTable} changes its phase. */
final class Job {
    /** The phases, in the order in which an attempt passes through them. */
    enum Phase {
        /** It holds nothing and cannot start, since its launcher is stopped or has yet to find this agent. */
        ABSENT,
        WAITING,
        /** Room is set aside for it, until it has been admitted. */
        STARTING,
        RUNNING,
        /** Its command has ended, and what follows is being settled. */
        ENDING,
        OVER
    }

    /** What is known of the present attempt. */
    static final class Attempt {
        /** Null before the admission, and after the release. */
        @Nullable
        Allocation allocation;

        MemoryTrace memory;
        JobUsage usage = JobUsage.NONE;
        long sizeBytes;
        long mostCacheBytes;
        long highestLoanBytes;
        boolean isAdmitting;
        boolean isReleasing;
        boolean isRetrying;
        boolean wasOomKilled;
        boolean hasKernelPeak;
        boolean isAccounted;
        boolean hasLostLauncher;
        AttemptEnd.@Nullable Ending ending;
        String why = "";
        Report.@Nullable Exit exit;

        Attempt(long nowNs) {
            memory = MemoryTrace.startingAt(nowNs);
        }
    }

    /** Whether it is batch. A service is a job only while it waits, and leaves no history. */
    final boolean borrows;

    JobRecord record;
    QueuedJob queued;
    Phase phase = Phase.ABSENT;
    Attempt attempt;

    /** These two are null for a job that no launcher started, and until its launcher has found this agent. */
    @Nullable
    JobRequest request;

    @Nullable
    Launcher launcher;

    /** The process of {@code run}, which is admitted when its turn comes. */
    @Nullable
    ProcessId process;

    /** The uid of the job that started it. */
    @Nullable
    String outer;

    /** Why its last admission did not come about, and until when it is not tried again. */
    String setback = "";

    long setbackUntilNs;
    boolean isNew = true;

    Job(JobRecord record, boolean borrows, long nowNs) {
        this.record = record;
        this.borrows = borrows;
        queued = new QueuedJob(record.identity(), borrows, record.priority(), 0, nowNs, 0, 0, 0, false, null);
        attempt = new Attempt(nowNs);
        setbackUntilNs = nowNs;
    }

    String uid() {
        return record.uid();
    }

    boolean isFromBatch() {
        return record.identity().kind() == JobIdentity.Kind.BATCH;
    }

    int retriesLeft() {
        return request == null
                ? 0
                : request.retries() - Math.max(0, record.account().attempts() - 1);
    }

    /** Returns what it asked for, with its present priority. */
    Pod pod() {
        return requireNonNull(request).pod().withPriority(record.priority());
    }

    /** Brings the policy's view up to date. It must not be among the waiting jobs meanwhile. */
    void describe(Pod pod, long waitingSinceNs, long retryBytes) {
        PodResources demand = pod.resources().asBorrowed();
        queued = new QueuedJob(
                record.identity(),
                borrows,
                record.priority(),
                request == null ? Long.MAX_VALUE : request.arrivalNs(),
                waitingSinceNs,
                demand.request(Resources.CPU),
                demand.request(Resources.MEMORY),
                retryBytes,
                request != null
                        && request.isRepeatable()
                        && request.retries() - record.account().attempts() >= 2,
                outer);
    }

    void tell(Consumer<Launcher> order) {
        Optional.ofNullable(launcher).ifPresent(order);
    }
}
