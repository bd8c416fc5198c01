package io.ullage.agent.devices;

import io.grpc.ManagedChannel;
import io.ullage.agent.state.EventLog;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.agent.threads.ThreadedRuntime;
import io.ullage.agent.transport.Replies;
import io.ullage.agent.transport.UnixTransport;
import io.ullage.api.kubelet.registry.RegistrationGrpc;
import io.ullage.api.kubelet.registry.RegistryWire;
import io.ullage.core.failure.Failure;
import io.ullage.linux.kernel.KernelFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Watches {@code plugins_registry}, where a plugin registers by putting a socket, and deregisters by removing it. */
public final class PluginWatcher implements AutoCloseable {
    private static final long PERIOD_NS = TimeUnit.SECONDS.toNanos(1);
    private static final long LONGEST_RETRY_NS = TimeUnit.MINUTES.toNanos(2);
    private static final Duration TIMEOUT = Duration.ofSeconds(10);

    /** A socket that is made anew under the same name is a new plugin. */
    private record Socket(Path path, Object file, long madeMs) {}

    /** How far a socket has got. */
    private static final class Entry {
        volatile Runnable deregister = () -> {};
        volatile boolean busy;
        volatile long retryNs = System.nanoTime();
        long pauseNs = PERIOD_NS / 2;
    }

    private final Path directory;
    private final DevicePlugins plugins;
    private final UnixTransport transport;
    private final EventLog events;
    private final Map<Socket, Entry> entries = new HashMap<>();
    private final DutyCycle thread;

    public PluginWatcher(Path directory, DevicePlugins plugins, UnixTransport transport, EventLog events) {
        this.directory = directory;
        this.plugins = plugins;
        this.transport = transport;
        this.events = events;
        thread = ThreadedRuntime.INSTANCE.dutyCycle("plugins", this::step, events::addFailure);
    }

    public void start() {
        thread.start();
    }

    private long step(long nowNs) {
        Set<Socket> present = socketsIn(directory).collect(Collectors.toSet());
        entries.entrySet().stream()
                .filter(entry -> !present.contains(entry.getKey()))
                .forEach(entry -> entry.getValue().deregister.run());
        entries.keySet().retainAll(present);
        for (Socket socket : present) {
            Entry entry = entries.computeIfAbsent(socket, unused -> new Entry());
            if (!entry.busy && System.nanoTime() - entry.retryNs >= 0) {
                register(socket.path(), entry);
            }
        }
        return nowNs + PERIOD_NS;
    }

    private static Stream<Socket> socketsIn(Path parent) {
        return KernelFiles.list(parent).stream()
                .filter(name -> !name.startsWith("."))
                .map(parent::resolve)
                .flatMap(path -> {
                    try {
                        BasicFileAttributes file =
                                Files.readAttributes(path, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
                        return file.isDirectory()
                                ? socketsIn(path)
                                : file.isOther()
                                        ? Stream.of(new Socket(
                                                path,
                                                file.fileKey(),
                                                file.lastModifiedTime().toMillis()))
                                        : Stream.empty();
                    } catch (IOException gone) {
                        return Stream.empty();
                    }
                });
    }

    /** An entry stays busy once its plugin has been sent the result. Before that, a failure is tried again. */
    @SuppressWarnings("FutureReturnValueIgnored") // The entry gets both outcomes.
    private void register(Path socket, Entry entry) {
        entry.busy = true;
        entry.pauseNs = Math.min(LONGEST_RETRY_NS, 2 * entry.pauseNs);
        long pauseNs = entry.pauseNs;
        ManagedChannel channel =
                transport.channel(socket).overrideAuthority("localhost").build();
        Supplier<RegistrationGrpc.RegistrationStub> stub =
                () -> RegistrationGrpc.newStub(channel).withDeadlineAfter(TIMEOUT);
        Replies.<RegistryWire.PluginInfo>awaited(
                        reply -> stub.get().getInfo(RegistryWire.InfoRequest.getDefaultInstance(), reply))
                .thenCompose(info -> CompletableFuture.completedFuture(info)
                        .thenCompose(same -> connect(info, socket, entry))
                        .handle((unused, error) -> status(socket, error)))
                .thenCompose(status -> Replies.<RegistryWire.RegistrationStatusResponse>awaited(
                        reply -> stub.get().notifyRegistrationStatus(status, reply)))
                .whenComplete((unused, error) -> {
                    channel.shutdownNow();
                    if (error != null) {
                        events.addFailure(Failure.failed("the plugin on " + socket + " does not answer ("
                                + Failure.describe(error) + "); start it, or remove its socket"));
                        entry.retryNs = System.nanoTime() + pauseNs;
                        entry.busy = false;
                    }
                });
    }

    private CompletableFuture<Void> connect(RegistryWire.PluginInfo info, Path socket, Entry entry) {
        if (!info.getType().equals("DevicePlugin")
                || !info.getSupportedVersionsList().contains(DevicePlugins.VERSION)) {
            throw Failure.badInput("only a DevicePlugin of version %s is served, and this is a %s of %s"
                    .formatted(DevicePlugins.VERSION, info.getType(), info.getSupportedVersionsList()));
        }
        Path endpoint = info.getEndpoint().isEmpty() ? socket : socket.resolveSibling(info.getEndpoint());
        entry.deregister = () -> plugins.disconnect(info.getName(), endpoint);
        return plugins.connect(info.getName(), endpoint);
    }

    private RegistryWire.RegistrationStatus status(Path socket, @Nullable Throwable error) {
        var status = RegistryWire.RegistrationStatus.newBuilder().setPluginRegistered(error == null);
        if (error != null) {
            events.addFailure(Failure.failed("the plugin on " + socket + " was refused: " + Failure.describe(error)));
            status.setError(Failure.describe(error));
        }
        return status.build();
    }

    @Override
    public void close() {
        thread.close();
    }
}
