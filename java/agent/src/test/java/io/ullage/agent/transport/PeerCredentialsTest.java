package io.ullage.agent.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.grpc.ManagedChannel;
import io.grpc.Server;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.health.v1.HealthCheckRequest;
import io.grpc.health.v1.HealthCheckResponse;
import io.grpc.health.v1.HealthGrpc;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PeerCredentialsTest {
    @TempDir
    Path directory;

    private final UnixTransport transport = new UnixTransport();
    private final PeerCredentials peers = new PeerCredentials(32);
    private final List<Integer> callers = new CopyOnWriteArrayList<>();
    private final List<ManagedChannel> channels = new ArrayList<>();
    private Server server;

    private NettyServerBuilder builder() {
        return transport.server(directory.resolve("s")).intercept(peers).addService(new HealthGrpc.HealthImplBase() {
            @Override
            public void check(HealthCheckRequest request, StreamObserver<HealthCheckResponse> reply) {
                callers.add(PeerCredentials.caller().user());
                reply.onNext(HealthCheckResponse.getDefaultInstance());
                reply.onCompleted();
            }
        });
    }

    private Status.Code callOnANewConnection() {
        ManagedChannel channel = transport.channel(directory.resolve("s")).build();
        channels.add(channel);
        try {
            HealthGrpc.newBlockingStub(channel)
                    .withDeadlineAfter(30, TimeUnit.SECONDS)
                    .check(HealthCheckRequest.getDefaultInstance());
            return Status.Code.OK;
        } catch (StatusRuntimeException e) {
            channel.shutdownNow();
            return e.getStatus().getCode();
        }
    }

    @AfterEach
    void close() {
        channels.forEach(ManagedChannel::shutdownNow);
        server.shutdownNow();
        transport.close();
    }

    /** This also fails if Netty stops giving each connection an address object of its own, or gRPC copies it. */
    @Test
    void knowsTheUserOfEachConnectionUpToALimit() throws IOException {
        server = builder().channelFactory(peers).build().start();
        for (int i = 0; i < 32; i++) {
            assertThat(callOnANewConnection()).isEqualTo(Status.Code.OK);
        }
        assertThat(callOnANewConnection()).isNotEqualTo(Status.Code.OK);
        assertThat(callers).hasSize(32).containsOnly((Integer) Files.getAttribute(directory, "unix:uid"));

        channels.get(0).shutdownNow();
        await().until(() -> callOnANewConnection() == Status.Code.OK);
    }

    @Test
    void refusesACallOnAConnectionThatItDidNotSee() throws IOException {
        server = builder().build().start();
        assertThat(callOnANewConnection()).isEqualTo(Status.Code.UNAUTHENTICATED);
        assertThat(callers).isEmpty();
    }
}
