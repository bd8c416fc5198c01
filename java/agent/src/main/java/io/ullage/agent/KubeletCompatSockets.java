package io.ullage.agent;

import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.devices.DevicePlugins;
import io.ullage.agent.devices.PluginWatcher;
import io.ullage.agent.devices.RegistrationHandler;
import io.ullage.agent.rpc.PodResourcesHandler;
import io.ullage.agent.state.EventLog;
import io.ullage.agent.state.OwnedDirectory;
import io.ullage.agent.transport.AgentSocket;
import io.ullage.agent.transport.RpcServer;
import io.ullage.agent.transport.UnixTransport;
import io.ullage.core.failure.Failure;
import io.ullage.core.settings.Settings;
import io.ullage.core.workload.Event;
import io.ullage.linux.kernel.KernelFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/** Serves, in a kubelet's place, the sockets that device plugins and readers of pod resources look for. */
public final class KubeletCompatSockets implements AutoCloseable {
    private static final String SOCKET = "kubelet.sock";
    private static final String DEVICE_PLUGINS = "device-plugins";
    private static final String REGISTRY = "plugins_registry";
    private static final String POD_RESOURCES = "pod-resources";

    private final Deque<AutoCloseable> parts = new ArrayDeque<>();
    private final Path runDir;
    private final Settings.Sockets sockets;
    private final UnixTransport transport;
    private final EventLog events;

    KubeletCompatSockets(Path runDir, Settings.Sockets sockets, UnixTransport transport, EventLog events) {
        this.runDir = runDir;
        this.sockets = sockets;
        this.transport = transport;
        this.events = events;
    }

    /** Plugins register again when their sockets vanish, so those are removed, as a starting kubelet does. */
    void serveDevicePlugins(DevicePlugins plugins) throws IOException {
        Path directory = chosen(sockets.devicePluginDir(), DEVICE_PLUGINS);
        if (isUsable(directory.resolve(SOCKET), sockets.devicePluginDir(), "devicePlugins.dir")) {
            removeSockets(directory);
            parts.push(new RpcServer(
                            transport,
                            directory.resolve(SOCKET),
                            List.of(new RegistrationHandler(directory, plugins)),
                            unused -> {})
                    .kept());
        }
        Path registry = chosen(sockets.pluginRegistryDir(), REGISTRY);
        OwnedDirectory.makePrivate(registry);
        var watcher = new PluginWatcher(registry, plugins, transport, events);
        parts.push(watcher);
        watcher.start();
    }

    void servePodResources(Conductor conductor, DevicePlugins plugins) throws IOException {
        Path socket = chosen(sockets.podResources(), POD_RESOURCES + "/" + SOCKET);
        if (isUsable(socket, sockets.podResources(), "podResources.socket")) {
            parts.push(
                    new RpcServer(transport, socket, List.of(new PodResourcesHandler(conductor, plugins)), unused -> {})
                            .kept());
        }
    }

    private Path chosen(@Nullable String configured, String usual) {
        return configured == null ? runDir.resolve(usual) : Path.of(configured);
    }

    /** The start fails if a configured socket cannot be served. A default one is only logged. */
    private boolean isUsable(Path socket, @Nullable String configured, String setting) {
        Optional<String> problem = AgentSocket.whyTooLong(socket)
                .or(() -> AgentSocket.isServed(socket)
                        ? Optional.of("another program, such as a kubelet, serves " + socket)
                        : Optional.empty())
                .map(cause -> cause + "; choose another path with the setting " + setting);
        if (problem.isPresent() && configured != null) {
            throw Failure.failed(problem.get());
        }
        problem.ifPresent(cause -> events.add(Event.Kind.FAILED, null, cause));
        return problem.isEmpty();
    }

    private static void removeSockets(Path directory) {
        KernelFiles.list(directory).stream()
                .map(directory::resolve)
                .filter(AgentSocket::isSocket)
                .forEach(socket -> socket.toFile().delete());
    }

    /** The usual directories go too, unless a plugin still has something in them. */
    public static void removeLeftovers(Path runDir) throws IOException {
        for (String name : List.of(DEVICE_PLUGINS, REGISTRY, POD_RESOURCES)) {
            RpcServer.removeLeftovers(runDir.resolve(name).resolve(SOCKET));
            runDir.resolve(name).toFile().delete();
        }
    }

    @Override
    public void close() throws IOException {
        CloseHelper.closeAll(parts);
        removeLeftovers(runDir);
    }
}
