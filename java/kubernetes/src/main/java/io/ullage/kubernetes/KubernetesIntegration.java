package io.ullage.kubernetes;

import io.ullage.agent.AgentContext;
import io.ullage.agent.Integration;
import io.ullage.agent.eviction.Evictor;
import io.ullage.agent.pods.AllocationReconciler;
import io.ullage.agent.threads.ThreadedRuntime;
import io.ullage.core.settings.KubernetesSettings;
import io.ullage.core.settings.Settings;
import io.ullage.core.workload.Pod;
import io.ullage.kubeclient.ApiServer;
import io.ullage.kubeclient.Watch;
import io.ullage.kubernetes.node.NodePublisher;
import io.ullage.kubernetes.nri.NriPlugin;
import io.ullage.kubernetes.pods.ApiEvictor;
import io.ullage.kubernetes.pods.PodReconciler;
import io.ullage.kubernetes.pods.PodResourcesClient;
import io.ullage.kubernetes.pods.PodSyncLoop;
import io.ullage.linux.backend.kubelet.KubeletManagers;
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
    /**
     * The runtime reports less of a pod than the API server does, and waits for each reply. So the pods that are there
     * at the start get this long to be listed and placed first.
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
        KubeletManagers managers =
                KubeletManagers.of(Path.of(configured.kubernetes().kubeletDir()));
        return configured.with(
                configured.placement().leaving(managers.cpus(), managers.memory()), configured.reservations());
    }

    @Override
    public Optional<Evictor> evictor() {
        return Optional.of(evictor);
    }

    @Override
    public AutoCloseable start(AgentContext agent) {
        Deque<AutoCloseable> parts = new ArrayDeque<>(List.of(api));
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
                "pods", new PodSyncLoop(agent, reconciler, podResources), agent.events()::addFailure);
        parts.push(syncLoop);
        syncLoop.start();
        if (!agent.observing()) {
            parts.push(evictor);
            parts.push(new NodePublisher(
                    api,
                    agent,
                    reconciler,
                    node,
                    pods.synced()::isDone,
                    own -> agent.pods().managers().cpus()
                            ? podResources.overlay(own, agent.snapshot().node())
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
}
