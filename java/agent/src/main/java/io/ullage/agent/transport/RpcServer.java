package io.ullage.agent.transport;

import io.grpc.BindableService;
import io.grpc.ManagedChannel;
import io.grpc.Server;
import io.grpc.health.v1.HealthCheckResponse.ServingStatus;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.services.HealthStatusManager;
import io.grpc.protobuf.services.ProtoReflectionServiceV1;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import java.util.logging.Level;
import java.util.logging.Logger;

/** One socket. It appears only once it answers at full speed, and only its owner can connect to it then. */
public final class RpcServer implements AutoCloseable {
    /** Of a reply that is waited for. */
    public static final int MAX_MESSAGE_BYTES = 64 << 20;

    public static final Duration CHECK_PERIOD = Duration.ofSeconds(2);

    /** By default the window grows with the traffic, and with it what refused requests have in flight. */
    private static final int WINDOW_BYTES = 256 << 10;

    private static final InboundBytesLimiter INBOUND = new InboundBytesLimiter();

    private final UnixTransport transport;
    private final Path socket;
    private final Consumer<NettyServerBuilder> setUp;
    private final HealthStatusManager health = new HealthStatusManager();
    private Server server;
    private boolean closed;
    private boolean failedToReturn;

    /** What is to be done to a socket's file each time that it is made. */
    public interface Sharing {
        void apply() throws IOException;
    }

    /** @param warmUp makes the first call, which takes twenty times as long as the second */
    public RpcServer(
            UnixTransport transport, Path socket, List<BindableService> services, Consumer<ManagedChannel> warmUp)
            throws IOException {
        this(transport, socket, builder -> add(services, builder), warmUp);
    }

    /** With a limit on the rate. A kubelet's or a plugin's socket has none, since a refusal there would fail a pod. */
    public static RpcServer forCommands(
            UnixTransport transport, Path socket, List<BindableService> services, Consumer<ManagedChannel> warmUp)
            throws IOException {
        var peers = new PeerCredentials(Integer.MAX_VALUE);
        return new RpcServer(
                        transport,
                        socket,
                        builder -> add(
                                services,
                                builder.channelFactory(peers)
                                        .intercept(RateLimiter.ofOwner())
                                        .intercept(VersionHeader.sender())
                                        .intercept(peers)),
                        warmUp)
                .kept();
    }

    private static void add(List<BindableService> services, NettyServerBuilder builder) {
        services.forEach(service -> builder.addService(RequestSizeLimiter.around(service)));
    }

    public RpcServer(
            UnixTransport transport, Path socket, Consumer<NettyServerBuilder> setUp, Consumer<ManagedChannel> warmUp)
            throws IOException {
        this.transport = transport;
        this.socket = socket;
        this.setUp = setUp;
        server = listen(warmUp);
    }

    private Server listen(Consumer<ManagedChannel> warmUp) throws IOException {
        Path unready = new SocketFile(socket).prepare();
        NettyServerBuilder builder = transport
                .server(unready)
                .maxInboundMessageSize(RequestSizeLimiter.MAX_BYTES)
                .flowControlWindow(WINDOW_BYTES);
        add(List.of(health.getHealthService(), ProtoReflectionServiceV1.newInstance()), builder);
        setUp.accept(builder);
        builder.addStreamTracerFactory(INBOUND).intercept(INBOUND);
        Server started = builder.build().start();
        try {
            ManagedChannel self = transport.channel(unready).build();
            warmUp.accept(self);
            self.shutdownNow();
            new SocketFile(socket).reveal();
        } catch (IOException | RuntimeException e) {
            started.shutdownNow();
            throw e;
        }
        return started;
    }

    /** From now on the socket is made again whenever something, such as a cleaner of old files, has removed it. */
    public RpcServer kept() {
        return kept(() -> {});
    }

    public RpcServer kept(Sharing sharing) {
        transport.repeat(CHECK_PERIOD, () -> returnIfRemoved(sharing));
        return this;
    }

    private synchronized void returnIfRemoved(Sharing sharing) {
        if (closed || Files.exists(socket)) {
            return;
        }
        Logger log = Logger.getLogger(RpcServer.class.getName());
        try {
            Server unreachable = server;
            server = listen(unused -> {});
            unreachable.shutdown(); // Its calls and streams run to their ends.
            sharing.apply();
            failedToReturn = false;
            log.warning(socket + " was removed, and has been made again");
        } catch (IOException | RuntimeException e) {
            if (!failedToReturn) {
                log.log(Level.WARNING, socket + " was removed, and cannot be made again yet", e);
            }
            failedToReturn = true;
        }
    }

    public void setHealthy(boolean healthy) {
        health.setStatus(
                HealthStatusManager.SERVICE_NAME_ALL_SERVICES,
                healthy ? ServingStatus.SERVING : ServingStatus.NOT_SERVING);
    }

    /** The socket of a server that was killed, ready or not. */
    public static void removeLeftovers(Path socket) throws IOException {
        new SocketFile(socket).remove();
    }

    @Override
    public synchronized void close() throws IOException {
        closed = true;
        Files.deleteIfExists(socket);
        server.shutdownNow();
    }
}
