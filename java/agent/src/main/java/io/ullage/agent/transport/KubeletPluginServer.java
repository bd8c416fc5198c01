package io.ullage.agent.transport;

import io.grpc.BindableService;
import io.grpc.stub.StreamObserver;
import io.ullage.agent.state.EventLog;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.agent.threads.ThreadedRuntime;
import io.ullage.api.kubelet.registry.RegistrationGrpc;
import io.ullage.api.kubelet.registry.RegistryWire;
import io.ullage.core.workload.Event;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A socket in a directory that a kubelet or Katalyst watches for plugins. One that restarts looks at the directory
 * again, so the socket has to be made anew only if it has been removed or refused.
 */
public final class KubeletPluginServer implements AutoCloseable {
    private static final long CHECK_NS = TimeUnit.SECONDS.toNanos(2);
    private static final long RETRY_NS = TimeUnit.SECONDS.toNanos(30);

    private final UnixTransport transport;
    private final Path socket;
    private final RegistryWire.PluginInfo info;
    private final BindableService service;
    private final EventLog events;
    private final DutyCycle keeper;
    private volatile @Nullable Long refusedNs;
    private RpcServer server;

    public KubeletPluginServer(
            UnixTransport transport,
            Path socket,
            RegistryWire.PluginInfo info,
            BindableService service,
            EventLog events)
            throws IOException {
        this.transport = transport;
        this.socket = socket;
        this.info = info;
        this.service = service;
        this.events = events;
        AgentSocket.requireFree(socket);
        server = listen();
        keeper = ThreadedRuntime.INSTANCE.dutyCycle("plugin", this::keep, events::addFailure);
        keeper.start();
    }

    public static RegistryWire.PluginInfo info(String type, String name, String version) {
        return RegistryWire.PluginInfo.newBuilder()
                .setType(type)
                .setName(name)
                .addSupportedVersions(version)
                .build();
    }

    /** The first call is made here, since the kubelet allows its own only a second. */
    private RpcServer listen() throws IOException {
        return new RpcServer(
                transport,
                socket,
                List.of(new Registration(), service),
                self -> RegistrationGrpc.newBlockingStub(self)
                        .withDeadlineAfter(2, TimeUnit.MINUTES)
                        .getInfo(RegistryWire.InfoRequest.getDefaultInstance()));
    }

    private long keep(long nowNs) {
        Long refused = refusedNs;
        if (!Files.exists(socket) || (refused != null && nowNs - refused > RETRY_NS)) {
            refusedNs = null;
            try {
                server.close();
                server = listen();
            } catch (IOException e) {
                events.addFailure(e);
            }
        }
        return nowNs + CHECK_NS;
    }

    private final class Registration extends RegistrationGrpc.RegistrationImplBase {
        @Override
        public void getInfo(RegistryWire.InfoRequest request, StreamObserver<RegistryWire.PluginInfo> observer) {
            Replies.answer(observer, () -> info);
        }

        @Override
        public void notifyRegistrationStatus(
                RegistryWire.RegistrationStatus status,
                StreamObserver<RegistryWire.RegistrationStatusResponse> observer) {
            refusedNs = status.getPluginRegistered() ? null : System.nanoTime();
            events.add(
                    status.getPluginRegistered() ? Event.Kind.OFFERED : Event.Kind.FAILED,
                    null,
                    "the " + info.getType() + " " + info.getName()
                            + (status.getPluginRegistered() ? " is registered" : " was refused: " + status.getError()));
            Replies.answer(observer, RegistryWire.RegistrationStatusResponse::getDefaultInstance);
        }
    }

    @Override
    public void close() throws IOException {
        keeper.close();
        server.close();
    }
}
