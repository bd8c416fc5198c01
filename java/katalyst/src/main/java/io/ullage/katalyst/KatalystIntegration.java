package io.ullage.katalyst;

import io.grpc.BindableService;
import io.grpc.ManagedChannel;
import io.ullage.agent.AgentContext;
import io.ullage.agent.Integration;
import io.ullage.agent.eviction.Evictor;
import io.ullage.agent.transport.AgentSocket;
import io.ullage.agent.transport.KubeletPluginServer;
import io.ullage.agent.transport.RpcServer;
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
import java.util.function.Function;
import java.util.stream.Collectors;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/** The pieces of Ullage that a Katalyst node has switched on. None of them writes a cgroup. */
public final class KatalystIntegration implements Integration {
    private enum Piece {
        EVICTION,
        RESOURCES,
        ADVISORS
    }

    private static final Path KATALYST = Path.of("/var/lib/katalyst");

    private final Set<Piece> pieces;
    private final @Nullable Path directory;
    private final boolean kubernetes;
    private final KatalystEvictor evictor = new KatalystEvictor();

    private KatalystIntegration(Set<Piece> pieces, @Nullable Path directory, boolean kubernetes) {
        this.pieces = pieces;
        this.directory = directory;
        this.kubernetes = kubernetes;
    }

    /**
     * Refuses whatever would give the allocations two owners.
     *
     * @param directory for all the sockets; null for Katalyst's own places
     */
    public static Integration of(String names, @Nullable Path directory, boolean kubernetes, boolean observing) {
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
        return new KatalystIntegration(pieces, directory == null ? null : directory.toAbsolutePath(), kubernetes);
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
    public AutoCloseable start(AgentContext agent) throws IOException {
        Deque<AutoCloseable> parts = new ArrayDeque<>();
        try {
            var reconciler = new KatalystPodReconciler(agent, pieces.contains(Piece.RESOURCES));
            parts.push(reconciler);
            if (pieces.contains(Piece.EVICTION)) {
                evictor.start(agent);
                var pods = new ActivePods(
                        reconciler,
                        kubernetes
                                ? ActivePods.Purpose.NONE
                                : pieces.size() > 1 ? ActivePods.Purpose.RANK : ActivePods.Purpose.FOLLOW);
                for (EvictionPlugin plugin : List.of(
                        new EvictionPlugin(true, agent, evictor, pods),
                        new EvictionPlugin(false, agent, evictor, pods))) {
                    parts.push(new KubeletPluginServer(
                            agent.transport(),
                            in(KATALYST.resolve("plugin-socks"), plugin.name() + ".sock"),
                            KubeletPluginServer.info("EvictionPlugin", plugin.name(), "v1alpha1"),
                            plugin,
                            agent.events()));
                }
            }
            for (Resource resource : pieces.contains(Piece.RESOURCES) ? Resource.values() : new Resource[0]) {
                Path registry = Path.of(agent.snapshot().settings().kubernetes().kubeletDir(), "plugins_registry");
                parts.push(new KubeletPluginServer(
                        agent.transport(),
                        in(registry, resource.socket),
                        KubeletPluginServer.info("ResourcePlugin", resource.wireName, "v1alpha1"),
                        new ResourcePlugin(resource, agent, reconciler),
                        agent.events()));
            }
            if (pieces.contains(Piece.ADVISORS)) {
                startAdvisors(agent, reconciler, parts);
            }
        } catch (IOException | RuntimeException e) {
            CloseHelper.closeAll(e::addSuppressed, parts);
            throw e;
        }
        return () -> CloseHelper.closeAll(parts);
    }

    private void startAdvisors(AgentContext agent, KatalystPodReconciler reconciler, Deque<AutoCloseable> parts)
            throws IOException {
        Path usual = KATALYST.resolve("qrm_advisor");
        var pods = new AdvisedPods(reconciler);
        Function<String, ManagedChannel> plugin = socket -> agent.transport()
                .channel(in(usual, socket))
                .maxInboundMessageSize(RpcServer.MAX_MESSAGE_BYTES)
                .build();
        var cpu = new CpuAdvisorService(agent, pods, plugin.apply("cpu_plugin.sock"));
        parts.push(cpu);
        var memory = new MemoryAdvisorService(agent, pods, plugin.apply("memory_plugin.sock"));
        parts.push(memory);
        for (Map.Entry<String, BindableService> server : Map.<String, BindableService>of(
                        "cpu_advisor.sock", cpu, "memory_advisor.sock", memory)
                .entrySet()) {
            AgentSocket.requireFree(in(usual, server.getKey()));
            parts.push(new RpcServer(
                    agent.transport(), in(usual, server.getKey()), List.of(server.getValue()), unused -> {}));
        }
    }

    private Path in(Path usual, String socket) {
        return Objects.requireNonNullElse(directory, usual).resolve(socket);
    }
}
