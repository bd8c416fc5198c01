package io.ullage.kubernetes;

import com.google.common.base.Suppliers;
import io.ullage.agent.AgentContext;
import io.ullage.agent.AgentSwitch;
import io.ullage.agent.Integration;
import io.ullage.agent.eviction.Evictor;
import io.ullage.agent.pods.AllocationReconciler;
import io.ullage.agent.threads.ThreadedRuntime;
import io.ullage.core.failure.Failure;
import io.ullage.core.settings.KubernetesSettings;
import io.ullage.core.settings.Settings;
import io.ullage.core.workload.Pod;
import io.ullage.core.zones.ZoneReport;
import io.ullage.kubeclient.ApiServer;
import io.ullage.kubeclient.Watch;
import io.ullage.kubernetes.fleet.AgentReporter;
import io.ullage.kubernetes.fleet.PoolFollower;
import io.ullage.kubernetes.node.NodePatcher;
import io.ullage.kubernetes.node.NodePublisher;
import io.ullage.kubernetes.nri.NriPlugin;
import io.ullage.kubernetes.pods.ApiEvictor;
import io.ullage.kubernetes.pods.KubeletTopologyConfig;
import io.ullage.kubernetes.pods.PodReconciler;
import io.ullage.kubernetes.pods.PodResourcesClient;
import io.ullage.kubernetes.pods.PodSyncLoop;
import io.ullage.linux.backend.kubelet.KubeletManagers;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/** The agent beside a stock kubelet. It outlasts an agent that another takes over from. */
public final class KubernetesIntegration implements Integration, AutoCloseable {
    /**
     * The runtime reports less of a pod than the API server does, and waits for each reply. So the pods that are there
     * at the start get this long to be listed and placed first.
     */
    private static final long HEAD_START_NS = TimeUnit.SECONDS.toNanos(10);

    private final ApiServer api;
    private final String node;
    private final ApiEvictor evictor;
    private final NodePatcher patcher;
    private final Watch nodeWatch;
    private final Consumer<String> notices;
    private volatile @Nullable AgentContext running;

    /** @param notices gets the failures that come while there is no agent to log them */
    public KubernetesIntegration(@Nullable Path kubeconfig, String node, Consumer<String> notices) {
        this.node = Pod.requireName("node name", node, 253);
        this.notices = notices;
        api = new ApiServer(kubeconfig);
        evictor = new ApiEvictor(api);
        patcher = new NodePatcher(api, node);
        nodeWatch = api.watch(
                Watch.Kind.ofCluster("", "v1", "nodes", Map.of("metadata.name", node)), patcher, this::logFailure);
    }

    private void logFailure(Throwable error) {
        Optional.ofNullable(running)
                .ifPresentOrElse(
                        agent -> agent.events().addFailure(error), () -> notices.accept(Failure.describe(error)));
    }

    /** Returns what starts the agent with the settings of this node's pool, and keeps it so. */
    public PoolFollower followPool(PoolFollower.Options options, AgentSwitch agent) {
        return new PoolFollower(
                api,
                patcher,
                new AgentReporter(api, patcher, node, options.namespace(), () -> Optional.ofNullable(running)),
                options,
                agent,
                this::logFailure);
    }

    @Override
    public boolean writesCgroups() {
        return true;
    }

    @Override
    public Settings adapt(Settings configured) {
        KubeletManagers managers =
                KubeletManagers.of(Path.of(configured.kubernetes().kubeletDir()));
        return configured
                .with(configured.placement().leaving(managers.cpus(), managers.memory()), configured.reservations())
                .withAllocatableMemory(patcher.allocatableMemoryBytes());
    }

    @Override
    public Optional<Evictor> evictor() {
        return Optional.of(evictor);
    }

    @Override
    public AutoCloseable start(AgentContext agent) {
        Deque<AutoCloseable> parts = new ArrayDeque<>();
        running = agent;
        parts.push(() -> running = null);
        KubernetesSettings settings = agent.snapshot().settings().kubernetes();
        var reconciler = new PodReconciler(
                AllocationReconciler.of(agent.conductor(), agent.events()::addFailure),
                agent.pods(),
                agent.conductor().actuating(),
                agent.events(),
                agent.runtime()::nowNs);
        Watch pods = api.watch(
                new Watch.Kind("", "v1", "pods", true, Map.of("spec.nodeName", node), Map.of()),
                reconciler,
                agent.events()::addFailure);
        parts.push(pods);
        var podResources = new PodResourcesClient(agent.transport(), Path.of(settings.kubeletDir()));
        parts.push(podResources);
        var syncLoop = ThreadedRuntime.INSTANCE.dutyCycle(
                "pods",
                new PodSyncLoop(agent, reconciler, podResources, patcher::allocatableMemoryBytes),
                agent.events()::addFailure);
        parts.push(syncLoop);
        syncLoop.start();
        if (!agent.observing()) {
            Supplier<ZoneReport.Rules> kubeletRules = Suppliers.memoizeWithExpiration(
                    () -> KubeletTopologyConfig.rulesOn(patcher.seen()), Duration.ofMinutes(1))::get;

            parts.push(new NodePublisher(
                    api,
                    agent,
                    reconciler,
                    patcher,
                    node,
                    pods.synced()::isDone,
                    own -> agent.pods().managers().cpus()
                            ? podResources.overlay(own, agent.snapshot().node(), kubeletRules.get())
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

    @Override
    public void close() {
        CloseHelper.closeAll(evictor, nodeWatch, api);
    }
}
