package io.ullage.kubernetes.pods;

import io.ullage.agent.AgentContext;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Event;
import io.ullage.linux.backend.kubelet.KubeletManagers;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * Each second, sweeps the pods and follows the kubelet's managers and its allocatable memory. It never calls the API
 * server.
 */
public final class PodSyncLoop implements DutyCycle.Step {
    private static final long SWEEP_NS = TimeUnit.SECONDS.toNanos(1);

    private final AgentContext agent;
    private final PodReconciler reconciler;
    private final PodResourcesClient podResources;
    private final LongSupplier allocatableBytes;
    private long adaptedToBytes;
    private KubeletManagers managers = new KubeletManagers(false, false);

    public PodSyncLoop(
            AgentContext agent,
            PodReconciler reconciler,
            PodResourcesClient podResources,
            LongSupplier allocatableBytes) {
        this.agent = agent;
        this.reconciler = reconciler;
        this.podResources = podResources;
        this.allocatableBytes = allocatableBytes;
        adaptedToBytes = agent.snapshot().settings().guard().allocatableBytes();
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // A refusal is logged where it is made.
    public long run(long nowNs) {
        if (!managers.equals(agent.pods().managers())) {
            managers = agent.pods().managers();
            String owners = "exclusive CPUs are handed out by %s, and memory nodes by %s"
                    .formatted(owner(managers.cpus()), owner(managers.memory()));
            agent.events().add(Event.Kind.RELOADED, null, owners);
            agent.readapt().run();
            reconciler.resubmitAll();
        }
        if (adaptedToBytes != allocatableBytes.getAsLong()) {
            adaptedToBytes = allocatableBytes.getAsLong();
            agent.readapt().run();
        }
        reconciler.sweep();
        if (managers.cpus()) {
            agent.events().attempt(() -> {
                Map<String, Map<String, IdSet>> given = podResources.readExclusiveCpus();
                for (Allocation allocation : agent.snapshot().allocations()) {
                    Map<String, IdSet> cpus = given.get(allocation.pod().fullName());
                    if (cpus != null && !cpus.equals(allocation.pod().origin().assigned())) {
                        reconciler.pin(allocation.uid(), cpus);
                    }
                }
            });
        }
        return nowNs + SWEEP_NS;
    }

    private static String owner(boolean kubelet) {
        return kubelet ? "the kubelet" : "Ullage";
    }
}
