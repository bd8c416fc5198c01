package io.ullage.katalyst;

import io.grpc.BindableService;
import io.ullage.agent.Edge;
import io.ullage.agent.Engine;
import io.ullage.agent.eviction.Evictor;
import io.ullage.agent.rpc.AgentSocket;
import io.ullage.agent.rpc.RegisteredPlugin;
import io.ullage.agent.rpc.RpcServer;
import io.ullage.core.failure.Failure;
import io.ullage.core.settings.Settings;
import io.ullage.formats.yaml.Scalars;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/** The pieces of Ullage that a Katalyst node has switched on. None of them writes a cgroup. */
public final class KatalystEdge implements Edge {
    private enum Piece {
        EVICTION,
        RESOURCES,
        ADVISORS
    }

    private static final Path KATALYST = Path.of("/var/lib/katalyst");

    private final Set<Piece> pieces;
    private final @Nullable Path folder;
    private final boolean kubernetes;
    private final KatalystEvictor evictor = new KatalystEvictor();

    private KatalystEdge(Set<Piece> pieces, @Nullable Path folder, boolean kubernetes) {
        this.pieces = pieces;
        this.folder = folder;
        this.kubernetes = kubernetes;
    }

    /**
     * Refuses whatever would give the allocations two owners.
     *
     * @param folder for all the sockets; null for Katalyst's own places
     */
    public static Edge of(String names, @Nullable Path folder, boolean kubernetes, boolean observing) {
        Set<Piece> pieces = Arrays.stream(names.split(",", -1))
                .map(String::strip)
                .map(Scalars.oneOf(Piece.values()))
                .collect(Collectors.toSet());
        if (pieces.containsAll(Set.of(Piece.RESOURCES, Piece.ADVISORS))) {
            throw Failure.badInput(
                    "with resources Ullage owns the allocations, and with advisors Katalyst's plugins do; choose one");
        }
        if ((kubernetes || observing) && !pieces.equals(Set.of(Piece.EVICTION))) {
            throw Failure.badInput((kubernetes
                            ? "with --kubernetes Ullage writes the cpusets, and with resources or advisors Katalyst does"
                            : "Katalyst acts on what resources and advisors say, so they cannot only observe")
                    + "; use --katalyst=eviction");
        }
        return new KatalystEdge(pieces, folder == null ? null : folder.toAbsolutePath(), kubernetes);
    }

    @Override
    public boolean writesCgroups() {
        return false;
    }

    @Override
    public Settings adapt(Settings configured) {
        boolean places = kubernetes || pieces.contains(Piece.RESOURCES);
        return configured.with(configured.placement().leaving(!places, !places), configured.reservations());
    }

    @Override
    public Optional<Evictor> evictor() {
        return Optional.<Evictor>of(evictor).filter(unused -> pieces.contains(Piece.EVICTION));
    }

    @Override
    public AutoCloseable start(Engine engine) throws IOException {
        Deque<AutoCloseable> parts = new ArrayDeque<>();
        try {
            var roll = new Roll(engine, pieces.contains(Piece.RESOURCES));
            parts.push(roll);
            if (pieces.contains(Piece.EVICTION)) {
                evictor.start(engine);
                var pods = new ActivePods(
                        roll,
                        kubernetes
                                ? ActivePods.Use.NONE
                                : pieces.size() > 1 ? ActivePods.Use.RANK : ActivePods.Use.FOLLOW);
                for (EvictionPlugin plugin : List.of(
                        new EvictionPlugin(true, engine, evictor, pods),
                        new EvictionPlugin(false, engine, evictor, pods))) {
                    parts.push(new RegisteredPlugin(
                            engine.transport(),
                            in(KATALYST.resolve("plugin-socks"), plugin.name() + ".sock"),
                            RegisteredPlugin.info("EvictionPlugin", plugin.name(), "v1alpha1"),
                            plugin,
                            engine.events()));
                }
            }
            for (Resource resource : pieces.contains(Piece.RESOURCES) ? Resource.values() : new Resource[0]) {
                Path registry = Path.of(
                        engine.conductor().snapshot().settings().kubernetes().kubeletDir(), "plugins_registry");
                parts.push(new RegisteredPlugin(
                        engine.transport(),
                        in(registry, resource.socket),
                        RegisteredPlugin.info("ResourcePlugin", resource.wireName, "v1alpha1"),
                        new ResourcePlugin(resource, engine, roll),
                        engine.events()));
            }
            if (pieces.contains(Piece.ADVISORS)) {
                startAdvisors(engine, roll, parts);
            }
        } catch (IOException | RuntimeException e) {
            CloseHelper.closeAll(e::addSuppressed, parts);
            throw e;
        }
        return () -> CloseHelper.closeAll(parts);
    }

    private void startAdvisors(Engine engine, Roll roll, Deque<AutoCloseable> parts) throws IOException {
        Path usual = KATALYST.resolve("qrm_advisor");
        var pods = new AdvisedPods(roll);
        var cpu = new CpuAdvisor(
                engine,
                pods,
                engine.transport()
                        .channel(in(usual, "cpu_plugin.sock"))
                        .maxInboundMessageSize(RpcServer.MAX_MESSAGE_BYTES)
                        .build());
        parts.push(cpu);
        var memory = new MemoryAdvisor(
                engine,
                pods,
                engine.transport()
                        .channel(in(usual, "memory_plugin.sock"))
                        .maxInboundMessageSize(RpcServer.MAX_MESSAGE_BYTES)
                        .build());
        parts.push(memory);
        for (Map.Entry<String, BindableService> server : Map.<String, BindableService>of(
                        "cpu_advisor.sock", cpu, "memory_advisor.sock", memory)
                .entrySet()) {
            AgentSocket.requireFree(in(usual, server.getKey()));
            parts.push(new RpcServer(
                    engine.transport(), in(usual, server.getKey()), List.of(server.getValue()), unused -> {}));
        }
    }

    private Path in(Path usual, String socket) {
        return Objects.requireNonNullElse(folder, usual).resolve(socket);
    }
}
