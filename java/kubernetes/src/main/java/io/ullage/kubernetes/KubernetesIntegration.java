package io.ullage.kubernetes;

import static java.util.Objects.requireNonNull;

import io.ullage.agent.AgentContext;
import io.ullage.agent.Integration;
import io.ullage.agent.eviction.Evictor;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.agent.threads.ThreadedRuntime;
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
public final class KubernetesIntegration implements Integration {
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
    public static Integration of(@Nullable Path kubeconfig, String node) {
        return new KubernetesIntegration(kubeconfig, node);
    }

    private KubernetesIntegration(@Nullable Path kubeconfig, String node) {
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
    public AutoCloseable start(AgentContext agent) {
        Deque<AutoCloseable> parts = new ArrayDeque<>(List.of(api));
        KubernetesSettings settings = agent.conductor().snapshot().settings().kubernetes();
        var reconciler = new PodReconciler(agent.conductor(), agent.pods(), agent.events());
        Watch pods = api.watch(
                new Watch.Kind("", "v1", "pods", true, Map.of("spec.nodeName", node), Map.of()),
                reconciler,
                agent.events()::addFailure);
        parts.push(pods);
        var books = new PodResourcesClient(agent.transport(), Path.of(settings.kubeletDir()));
        parts.push(books);
        var keeper = ThreadedRuntime.INSTANCE.dutyCycle(
                "pods", new Keeper(agent, reconciler, books), agent.events()::addFailure);
        parts.push(keeper);
        keeper.start();
        if (!agent.observing()) {
            parts.push(evictor);
            parts.push(new Publisher(
                    api,
                    agent,
                    reconciler,
                    node,
                    pods.synced()::isDone,
                    own -> agent.pods().managers().cpus()
                            ? books.overlay(own, agent.conductor().snapshot().node())
                            : own));
            long startNs = System.nanoTime();
            CompletableFuture<Void> placed = pods.synced().thenCompose(unused -> reconciler.answered());
            parts.push(new NriPlugin(
                    Path.of(settings.nriSocket()),
                    reconciler,
                    agent,
                    node,
                    () -> placed.isDone() || System.nanoTime() - startNs > HEAD_START_NS));
        }
        return () -> CloseHelper.closeAll(parts);
    }

    /** Follows the pods and the kubelet. It never calls the API server, so it carries on while that is away. */
    private static final class Keeper implements DutyCycle.Step {
        private final AgentContext agent;
        private final PodReconciler reconciler;
        private final PodResourcesClient books;
        private KubeletManagers managers = new KubeletManagers(false, false);

        Keeper(AgentContext agent, PodReconciler reconciler, PodResourcesClient books) {
            this.agent = agent;
            this.reconciler = reconciler;
            this.books = books;
        }

        @Override
        @SuppressWarnings("FutureReturnValueIgnored") // A refusal is logged where it is made.
        public long run(long nowNs) {
            if (!managers.equals(agent.pods().managers())) {
                managers = agent.pods().managers();
                agent.events()
                        .add(
                                Event.Kind.RELOADED,
                                null,
                                "exclusive CPUs are handed out by %s, and memory nodes by %s"
                                        .formatted(owner(managers.cpus()), owner(managers.memory())));
                agent.readapt().run();
                reconciler.askAllAgain();
            }
            reconciler.sweep();
            if (managers.cpus()) {
                agent.events().attempt(() -> {
                    Map<String, Map<String, IdSet>> given = books.readExclusiveCpus();
                    agent.conductor().snapshot().allocations().stream()
                            .filter(allocation -> !given.getOrDefault(
                                            allocation.pod().fullName(),
                                            allocation.pod().origin().pinned())
                                    .equals(allocation.pod().origin().pinned()))
                            .forEach(allocation -> reconciler.pin(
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
