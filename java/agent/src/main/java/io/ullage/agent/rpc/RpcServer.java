package io.ullage.agent.rpc;

import io.grpc.BindableService;
import io.grpc.ManagedChannel;
import io.grpc.Server;
import io.grpc.ServerBuilder;
import io.grpc.protobuf.services.HealthStatusManager;
import io.grpc.protobuf.services.ProtoReflectionServiceV1;
import io.ullage.agent.state.OwnedFolder;
import io.ullage.api.v1.AllocationServiceGrpc;
import io.ullage.api.v1.ListRequest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** The agent's socket. It appears only once it answers at full speed, and only its owner can ever connect to it. */
public final class RpcServer implements AutoCloseable {
    private final UnixTransport transport = new UnixTransport();
    private final Path socket;
    private final Server server;

    public RpcServer(Path runDir, List<BindableService> services) throws IOException {
        socket = AgentSocket.in(runDir);
        Path hidden = runDir.resolve(".new");
        Path unready = hidden.resolve("sock");
        OwnedFolder.makePrivate(hidden);
        Files.deleteIfExists(unready);
        ServerBuilder<?> builder = transport
                .server(unready)
                .addService(new HealthStatusManager().getHealthService())
                .addService(ProtoReflectionServiceV1.newInstance());
        services.forEach(builder::addService);
        server = builder.build().start();

        // A fresh server's first call takes twenty times as long as its second.
        ManagedChannel self = transport.channel(unready).build();
        AllocationServiceGrpc.newBlockingStub(self)
                .withDeadlineAfter(2, TimeUnit.MINUTES)
                .list(ListRequest.getDefaultInstance());
        self.shutdownNow();

        Files.setPosixFilePermissions(unready, PosixFilePermissions.fromString("rw-------"));
        Files.move(unready, socket, StandardCopyOption.ATOMIC_MOVE);
        Files.delete(hidden);
    }

    @Override
    public void close() throws IOException {
        Files.deleteIfExists(socket);
        server.shutdownNow();
        transport.close();
    }
}
