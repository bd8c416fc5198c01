package io.ullage.core.advisor;

import io.ullage.core.lending.MemoryLending;
import io.ullage.core.nodesample.NodeResources;
import io.ullage.core.nodesample.NodeSample;
import io.ullage.core.nodesample.Pool;
import io.ullage.core.nodesample.WorkloadEstimate;
import io.ullage.core.nodesample.WorkloadUsage;
import io.ullage.core.sampling.Field;
import io.ullage.core.sampling.Medians;
import io.ullage.core.settings.AdvisorSettings;
import io.ullage.core.topology.IdSet;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Works out headroom for the machine and for each NUMA node. It falls at once and rises slowly. */
final class HeadroomEstimator {
    private static final int UNMANAGED_ROUNDS = 3;

    record Reading(Headroom whole, SortedMap<Integer, Headroom> byNode) {}

    private final Deque<Long> unmanaged = new ArrayDeque<>();
    private @Nullable Reading last;

    Reading next(
            NodeSample sample,
            List<WorkloadEstimate> estimates,
            List<Pool> pools,
            IdSet lent,
            long elapsedMs,
            AdvisorSettings settings) {
        NodeResources resources = sample.resources();
        long spreadMillicores = unmanagedEstimate(sample) + settings.cpuMargin(resources.millicores());
        long wantedMillicores = spreadMillicores
                + pools.stream().mapToLong(Pool::estimateMillicores).sum();
        long unwantedMillicores = resources.millicores() - wantedMillicores;
        long memoryBytes = memory(sample, estimates, settings.memory());
        long freeBytes = sample.nodes().values().stream()
                .mapToLong(node -> Math.max(1, node.freeBytes()))
                .sum();

        SortedMap<Integer, Headroom> byNode = new TreeMap<>();
        resources.nodes().forEach((node, all) -> {
            IdSet cpus = all.intersect(resources.shared());
            long spare = cpus.size() * 1000L
                    - spreadMillicores * cpus.size() / resources.shared().size();
            for (Pool pool : pools) {
                spare -= pool.estimateMillicores()
                        * pool.cpus().intersect(cpus).size()
                        / pool.cpus().size();
            }
            NodeSample.NodeUse use = sample.nodes().get(node);
            double share = use == null ? 0 : Math.max(1, use.freeBytes()) / (double) freeBytes;
            long most = Math.min(unwantedMillicores, lent.intersect(cpus).size() * 1000L);
            byNode.put(node, new Headroom(Math.max(0, Math.min(spare, most)), (long) (share * memoryBytes)));
        });
        long onNodes = byNode.values().stream().mapToLong(Headroom::millicores).sum();
        var whole = new Headroom(Math.max(0, Math.min(unwantedMillicores, onNodes)), memoryBytes);

        Reading before = last;
        if (before != null) {
            double rise = Math.min(
                    1, elapsedMs / (double) Math.max(1, settings.recovery().toMillis()));
            var step = new Headroom((long) (rise * resources.millicores()), (long) (rise * resources.memoryBytes()));
            whole = before.whole().towards(whole, step);
            byNode.replaceAll(
                    (node, now) -> before.byNode().getOrDefault(node, now).towards(now, step));
        }
        last = new Reading(whole, byNode);
        return last;
    }

    /** A median, since a command that runs for a moment, such as the one that asks for admission, is not demand. */
    private long unmanagedEstimate(NodeSample sample) {
        if (unmanaged.size() == UNMANAGED_ROUNDS) {
            unmanaged.removeFirst();
        }
        unmanaged.addLast(
                sample.unmanagedMillicores() == Field.UNKNOWN
                        ? sample.resources().millicores()
                        : sample.unmanagedMillicores());
        return unmanaged.size() < UNMANAGED_ROUNDS ? 0 : Medians.of(unmanaged).orElseThrow() * 5 / 4;
    }

    /** The guard's loan already allows for unmanaged processes and for hot page cache. */
    private static long memory(NodeSample sample, List<WorkloadEstimate> estimates, AdvisorSettings.Memory settings) {
        long wanted = settings.marginBytes();
        for (WorkloadEstimate estimate : estimates) {
            WorkloadUsage use = estimate.use();
            if (!estimate.workload().isBatch()) {
                long held = Math.max(0, use.unreclaimableBytes())
                        + (settings.countCache() ? Math.max(0, use.cacheBytes()) : 0);
                boolean believed = estimate.rampingUp() || use.unreclaimableBytes() == Field.UNKNOWN;
                wanted += Math.max(
                        held + held / 10, believed ? estimate.workload().requestBytes() : 0);
            }
        }
        long lent = sample.lent().memoryBytes() > MemoryLending.FLOOR_BYTES
                ? sample.lent().memoryBytes()
                : 0;
        return Math.max(0, Math.min(lent, sample.resources().memoryBytes() - wanted));
    }
}
