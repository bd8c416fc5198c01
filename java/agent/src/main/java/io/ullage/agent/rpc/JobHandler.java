package io.ullage.agent.rpc;

import io.grpc.stub.StreamObserver;
import io.ullage.agent.conductor.JobProxy;
import io.ullage.agent.queue.JobQueue;
import io.ullage.agent.transport.BufferedStream;
import io.ullage.agent.transport.PeerCredentials;
import io.ullage.agent.transport.Replies;
import io.ullage.api.v1.CancelQueuedRequest;
import io.ullage.api.v1.ChangedJobs;
import io.ullage.api.v1.JobServiceGrpc;
import io.ullage.api.v1.JobStatus;
import io.ullage.api.v1.ListJobsRequest;
import io.ullage.api.v1.SetPriorityRequest;
import io.ullage.core.job.JobAccount;
import io.ullage.core.job.JobHistory;
import io.ullage.core.job.JobIdentity;
import io.ullage.core.job.JobRecord;
import java.time.Instant;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.IntPredicate;

/** {@code ullage.v1.JobService}. */
public final class JobHandler extends JobServiceGrpc.JobServiceImplBase {
    private static final int MAX_LISTED = 2 * (JobQueue.MAX_QUEUED + JobHistory.KEPT);

    private final JobProxy jobs;
    private final Executor sender;
    private final boolean forMembers;

    /** @param sender the thread that turns a long list into messages, which must not be the conductor's */
    public JobHandler(JobProxy jobs, Executor sender, boolean forMembers) {
        this.sender = sender;
        this.jobs = jobs;
        this.forMembers = forMembers;
    }

    private IntPredicate visible() {
        int caller = PeerCredentials.caller().user();
        return user -> !forMembers || user == caller;
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // The stream gets both outcomes.
    public void list(ListJobsRequest request, StreamObserver<JobStatus> observer) {
        IntPredicate visible = visible();
        Instant now = Instant.now();
        var outbox = new BufferedStream<JobRecord, JobStatus>(observer, MAX_LISTED, (job, dropped) -> status(job, now));
        jobs.ask(control -> control.list(request.getWithEnded(), visible))
                .whenCompleteAsync(
                        (records, error) -> {
                            if (error != null) {
                                outbox.fail(Replies.statusOf(error));
                            } else {
                                records.forEach(outbox::add);
                                outbox.finish();
                            }
                        },
                        sender);
    }

    @Override
    public void setPriority(SetPriorityRequest request, StreamObserver<ChangedJobs> observer) {
        IntPredicate visible = visible();
        Replies.reply(
                observer,
                () -> jobs.change(control ->
                                control.setPriority(request.getName(), request.getPriority(), visible, !forMembers))
                        .thenApply(
                                name -> ChangedJobs.newBuilder().addNames(name).build()));
    }

    @Override
    public void cancelQueued(CancelQueuedRequest request, StreamObserver<ChangedJobs> observer) {
        IntPredicate visible = visible();
        Replies.reply(
                observer,
                () -> jobs.ask(control -> control.cancelQueued(visible))
                        .thenApply(names ->
                                ChangedJobs.newBuilder().addAllNames(names).build()));
    }

    public static JobStatus status(JobRecord record, Instant now) {
        JobIdentity job = record.identity();
        JobAccount account = record.account();
        JobStatus.Builder status = JobStatus.newBuilder()
                .setUid(job.uid())
                .setNamespace(job.namespace())
                .setName(job.name())
                .setUserId(job.user())
                .setCommand(job.command().text())
                .setState(record.state().label())
                .setReason(Objects.requireNonNullElse(record.reason(), ""))
                .setPriority(record.priority())
                .setAttempts(account.attempts())
                .setQueuedUnixMillis(job.queuedAt().toEpochMilli())
                .setCpuUsec(account.cpuUsec())
                .setLostCpuUsec(account.lostCpuUsec())
                .setPeakMemoryBytes(account.peakBytes())
                .setWaitedMillis(record.waitedMs(now));
        Optional.ofNullable(record.exitStatus()).ifPresent(status::setExitStatus);
        Optional.ofNullable(account.startedAt()).map(Instant::toEpochMilli).ifPresent(status::setStartedUnixMillis);
        if (record.state().hasEnded()) {
            status.setEndedUnixMillis(record.since().toEpochMilli());
        }
        if (record.expectedBytes() > 0) {
            status.setExpectedMemoryBytes(record.expectedBytes());
        }
        return status.build();
    }
}
