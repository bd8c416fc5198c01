package io.ullage.agent.rpc;

import io.grpc.BindableService;
import io.grpc.ManagedChannel;
import io.grpc.Server;
import io.grpc.health.v1.HealthCheckResponse.ServingStatus;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.services.HealthStatusManager;
import io.grpc.protobuf.services.ProtoReflectionServiceV1;
import io.ullage.agent.state.OwnedFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.function.Consumer;

/** One socket. It appears only once it answers at full speed, and only its owner can connect to it then. */
public final class RpcServer implements AutoCloseable {
    /** Of a reply that is waited for. */
    public static final int MAX_MESSAGE_BYTES = 64 << 20;

    private final Path socket;
    private final Server server;
    private final HealthStatusManager health = new HealthStatusManager();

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
        return new RpcServer(
                transport, socket, builder -> add(services, builder.intercept(RequestRates.ofOwner())), warmUp);
    }

    private static void add(List<BindableService> services, NettyServerBuilder builder) {
        services.forEach(service -> builder.addService(RequestSizes.around(service)));
    }

    RpcServer(UnixTransport transport, Path socket, Consumer<NettyServerBuilder> setUp, Consumer<ManagedChannel> warmUp)
            throws IOException {
        this.socket = socket;
        Path hidden = hiddenFolderOf(socket);
        Path unready = hidden.resolve("s");
        OwnedFolder.makePrivate(hidden);
        Files.deleteIfExists(unready);
        NettyServerBuilder builder = transport.server(unready).maxInboundMessageSize(RequestSizes.MAX_BYTES);
        add(List.of(health.getHealthService(), ProtoReflectionServiceV1.newInstance()), builder);
        setUp.accept(builder);
        server = builder.build().start();
        ManagedChannel self = transport.channel(unready).build();
        warmUp.accept(self);
        self.shutdownNow();
        Files.setPosixFilePermissions(unready, PosixFilePermissions.fromString("rw-------"));
        Files.move(unready, socket, StandardCopyOption.ATOMIC_MOVE);
        Files.delete(hidden);
    }

    public void setHealthy(boolean healthy) {
        health.setStatus(
                HealthStatusManager.SERVICE_NAME_ALL_SERVICES,
                healthy ? ServingStatus.SERVING : ServingStatus.NOT_SERVING);
    }

    private static Path hiddenFolderOf(Path socket) {
        return socket.resolveSibling(
                "." + Integer.toString(String.valueOf(socket.getFileName()).hashCode() >>> 12, 36));
    }

    /** The socket of a server that was killed, ready or not. */
    public static void removeLeftovers(Path socket) throws IOException {
        Files.deleteIfExists(socket);
        Files.deleteIfExists(hiddenFolderOf(socket).resolve("s"));
        Files.deleteIfExists(hiddenFolderOf(socket));
    }

    @Override
    public void close() throws IOException {
        Files.deleteIfExists(socket);
        server.shutdownNow();
    }
}
