package io.ullage.cli.client;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Lists;
import com.google.common.util.concurrent.Uninterruptibles;
import io.grpc.ManagedChannel;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.ullage.agent.transport.AgentSocket;
import io.ullage.agent.transport.RpcServer;
import io.ullage.agent.transport.UnixTransport;
import io.ullage.agent.transport.Version;
import io.ullage.agent.transport.VersionHeader;
import io.ullage.api.v1.AdmitRequest;
import io.ullage.api.v1.AllocationServiceGrpc;
import io.ullage.api.v1.ContainerSpec;
import io.ullage.api.v1.JobServiceGrpc;
import io.ullage.api.v1.JobStatus;
import io.ullage.api.v1.LendingRequest;
import io.ullage.api.v1.LendingServiceGrpc;
import io.ullage.api.v1.ListJobsRequest;
import io.ullage.api.v1.ListRequest;
import io.ullage.api.v1.PodList;
import io.ullage.api.v1.PodSpec;
import io.ullage.api.v1.ReleaseRequest;
import io.ullage.cli.output.Terminal;
import io.ullage.core.failure.Failure;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;

/** A connection to the agent, whose failures become messages for people. */
public final class AgentClient implements AutoCloseable {
    public static final Duration TIMEOUT = Duration.ofMinutes(2);

    private static final int RELEASES_AT_ONCE = 256;
    private static final AtomicBoolean WARNED_OF_VERSION = new AtomicBoolean();

    private final Path socket;
    private final UnixTransport transport = new UnixTransport();
    private final ManagedChannel channel;

    public AgentClient(Path runDir) {
        socket = AgentSocket.openToCallerIn(runDir);
        channel = transport
                .channel(socket)
                .maxInboundMessageSize(RpcServer.MAX_MESSAGE_BYTES)
                .intercept(VersionHeader.reader(AgentClient::compareVersion))
                .build();
    }

    private static void compareVersion(Optional<String> agents) {
        if (Version.isKnown()
                && !agents.equals(Optional.of(Version.describe()))
                && !WARNED_OF_VERSION.getAndSet(true)) {
            Terminal.warn(Version.describeMismatch(Version.describe(), agents.orElse("of an earlier release")));
        }
    }

    /** Builds a channel and a request, and connects to nothing. */
    public static void loadClasses() {
        new AgentClient(Path.of("/")).close();
        AllocationServiceGrpc.getAdmitMethod()
                .streamRequest(AdmitRequest.newBuilder()
                        .setPod(PodSpec.newBuilder().addContainers(ContainerSpec.newBuilder()))
                        .build());
    }

    public PodList pods() {
        return allocations(stub -> stub.list(ListRequest.getDefaultInstance()));
    }

    /** Many at a time, so that their grace periods run side by side. Returns once all have gone. */
    public void releaseAll(List<String> uids) {
        for (List<String> some : Lists.partition(uids, RELEASES_AT_ONCE)) {
            call(open -> some.stream()
                    .map(uid -> AllocationServiceGrpc.newFutureStub(open)
                            .release(ReleaseRequest.newBuilder().setUid(uid).build()))
                    .toList()
                    .stream()
                    .map(AgentClient::await)
                    .toList());
        }
    }

    private static <T> T await(Future<T> reply) {
        try {
            return requireNonNull(Uninterruptibles.getUninterruptibly(reply));
        } catch (ExecutionException e) {
            throw Status.fromThrowable(e).asRuntimeException();
        }
    }

    public <T> T allocations(Function<AllocationServiceGrpc.AllocationServiceBlockingStub, T> call) {
        return call(
                open -> call.apply(AllocationServiceGrpc.newBlockingStub(open).withDeadlineAfter(TIMEOUT)));
    }

    public <T> T jobs(Function<JobServiceGrpc.JobServiceBlockingStub, T> call) {
        return call(open -> call.apply(JobServiceGrpc.newBlockingStub(open).withDeadlineAfter(TIMEOUT)));
    }

    /** Returns whether lending is paused afterwards. */
    public boolean setPaused(boolean paused) {
        var request = LendingRequest.getDefaultInstance();
        return call(open -> {
            var stub = LendingServiceGrpc.newBlockingStub(open).withDeadlineAfter(TIMEOUT);
            return (paused ? stub.pause(request) : stub.resume(request)).getPaused();
        });
    }

    public List<JobStatus> listJobs(boolean withEnded) {
        return jobs(stub -> Lists.newArrayList(
                stub.list(ListJobsRequest.newBuilder().setWithEnded(withEnded).build())));
    }

    /** Returns whether the failure is that no agent answers. */
    public static boolean isNoAgent(Failure failure) {
        return failure.getCause() instanceof StatusRuntimeException;
    }

    public <T> T call(Function<ManagedChannel, T> call) {
        try {
            return call.apply(channel);
        } catch (StatusRuntimeException e) {
            Status status = e.getStatus();
            throw switch (status.getCode()) {
                case UNAVAILABLE, CANCELLED, UNKNOWN, DEADLINE_EXCEEDED ->
                    new Failure(Failure.Kind.FAILED, noAgentAt(socket), e);
                case UNIMPLEMENTED ->
                    Failure.badInput(
                            socket.endsWith("batch.sock")
                                    ? "members of the batch group may use only batch, run, jobs, priority, get, explain and delete; ask root"
                                    : "the agent is of an earlier release; restart it");
                case INVALID_ARGUMENT, PERMISSION_DENIED -> Failure.badInput(String.valueOf(status.getDescription()));
                default -> Failure.failed(String.valueOf(status.getDescription()));
            };
        }
    }

    static String noAgentAt(Path socket) {
        if (Files.exists(socket) && !Files.isWritable(socket)) {
            return "you may not use the agent on " + socket
                    + "; have root add you to the group that is its access.batchGroup, and log in again";
        }
        return "no agent answers on " + socket
                + "; start one with 'ullage serve', as this user and with the same --run-dir";
    }

    @Override
    public void close() {
        channel.shutdownNow();
        transport.close();
    }
}
