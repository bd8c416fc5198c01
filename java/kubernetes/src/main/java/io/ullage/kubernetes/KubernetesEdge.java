package io.ullage.kubernetes;

import static java.util.Objects.requireNonNull;

import io.ullage.agent.Edge;
import io.ullage.agent.Engine;
import io.ullage.agent.eviction.Evictor;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.cluster.ApiServer;
import io.ullage.cluster.Watch;
import io.ullage.core.settings.KubernetesSettings;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Pod;
import io.ullage.kubernetes.nri.NriPlugin;
import io.ullage.linux.kubelet.KubeletManagers;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/** The agent beside a stock kubelet. */
public final class KubernetesEdge implements Edge {
    private static final long SWEEP_NS = TimeUnit.SECONDS.toNanos(1);

    /**
     * The runtime tells less of a pod than the API server does, and waits for each reply. So the pods that are there at
     * the start get this long to be listed and placed first.
     */
    private static final long HEAD_START_NS = TimeUnit.SECONDS.toNanos(10);

    private final ApiServer api;
    private final String node;
    private final ApiEvictor evictor;

    /** It returns the interface, so that a caller who never gets here loads none of the Kubernetes client. */
    public static Edge of(@Nullable Path kubeconfig, String node) {
        return new KubernetesEdge(kubeconfig, node);
    }

    private KubernetesEdge(@Nullable Path kubeconfig, String node) {
        this.node = Pod.requireName("node name", node, 253);
        api = new ApiServer(kubeconfig);
        evictor = new ApiEvictor(api);
    }

    @Override
    public boolean writesCgroups() {
        return true;
    }

    @Override
    public Settings adapt(Settings configured) {
        KubeletManagers kubelets =
                KubeletManagers.of(Path.of(configured.kubernetes().kubeletDir()));
        return configured.with(
                configured.placement().leaving(kubelets.cpus(), kubelets.memory()), configured.reservations());
    }

    @Override
    public Optional<Evictor> evictor() {
        return Optional.of(evictor);
    }

    @Override
    public AutoCloseable start(Engine engine) {
        Deque<AutoCloseable> parts = new ArrayDeque<>(List.of(api));
        KubernetesSettings settings = engine.conductor().snapshot().settings().kubernetes();
        var tenancy = new Tenancy(engine.conductor(), engine.pods(), engine.events());
        Watch pods = api.watch(
                new Watch.Kind("", "v1", "pods", true, Map.of("spec.nodeName", node), Map.of()),
                tenancy,
                engine.events()::addFailure);
        parts.push(pods);
        var books = new KubeletBooks(engine.transport(), Path.of(settings.kubeletDir()));
        parts.push(books);
        var keeper = new DutyCycle("pods", new Keeper(engine, tenancy, books), engine.events()::addFailure);
        parts.push(keeper);
        keeper.start();
        if (!engine.observing()) {
            parts.push(evictor);
            parts.push(new Publisher(
                    api,
                    engine,
                    tenancy,
                    node,
                    pods.synced()::isDone,
                    own -> engine.pods().managers().cpus()
                            ? books.overlay(own, engine.conductor().snapshot().node())
                            : own));
            long startNs = System.nanoTime();
            CompletableFuture<Void> placed = pods.synced().thenCompose(unused -> tenancy.answered());
            parts.push(new NriPlugin(
                    Path.of(settings.nriSocket()),
                    tenancy,
                    engine,
                    node,
                    () -> placed.isDone() || System.nanoTime() - startNs > HEAD_START_NS));
        }
        return () -> CloseHelper.closeAll(parts);
    }

    /** Follows the pods and the kubelet. It never calls the API server, so it carries on while that is away. */
    private static final class Keeper implements DutyCycle.Step {
        private final Engine engine;
        private final Tenancy tenancy;
        private final KubeletBooks books;
        private KubeletManagers managers = new KubeletManagers(false, false);

        Keeper(Engine engine, Tenancy tenancy, KubeletBooks books) {
            this.engine = engine;
            this.tenancy = tenancy;
            this.books = books;
        }

        @Override
        @SuppressWarnings("FutureReturnValueIgnored") // A refusal is logged where it is made.
        public long run(long nowNs) {
            if (!managers.equals(engine.pods().managers())) {
                managers = engine.pods().managers();
                engine.events()
                        .add(
                                Event.Kind.RELOADED,
                                null,
                                "exclusive CPUs are handed out by %s, and memory nodes by %s"
                                        .formatted(owner(managers.cpus()), owner(managers.memory())));
                engine.readapt().run();
                tenancy.askAllAgain();
            }
            tenancy.sweep();
            if (managers.cpus()) {
                engine.events().attempt(() -> {
                    Map<String, Map<String, IdSet>> given = books.readExclusiveCpus();
                    engine.conductor().snapshot().allocations().stream()
                            .filter(allocation -> !given.getOrDefault(
                                            allocation.pod().fullName(),
                                            allocation.pod().origin().pinned())
                                    .equals(allocation.pod().origin().pinned()))
                            .forEach(allocation -> tenancy.pin(
                                    allocation.uid(),
                                    requireNonNull(given.get(allocation.pod().fullName()))));
                });
            }
            return nowNs + SWEEP_NS;
        }

        private static String owner(boolean kubelet) {
            return kubelet ? "the kubelet" : "Ullage";
        }
    }
}
