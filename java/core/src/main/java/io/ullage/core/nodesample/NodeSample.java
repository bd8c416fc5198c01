package io.ullage.core.nodesample;

import java.util.List;
import java.util.SortedMap;
import java.util.function.LongBinaryOperator;
import java.util.function.ToLongFunction;

/**
 * A node at one moment.
 *
 * @param atMs on a clock that only intervals are taken from
 * @param uses in the order of the inventory's workloads
 * @param unmanagedMillicores the CPU use of processes that Ullage did not start; may be unknown
 * @param nodes by NUMA node
 */
public record NodeSample(
        long atMs,
        long unixMs,
        NodeInventory inventory,
        List<WorkloadUsage> uses,
        long unmanagedMillicores,
        SortedMap<Integer, NodeUse> nodes,
        Lent lent) {
    /** Any figure may be unknown. */
    public record NodeUse(long protectedMillicores, long totalBytes, long freeBytes) {}

    /**
     * What the guard allowed batch.
     *
     * @param diskBytesPerSecond the lowest cap on any disk; {@link Long#MAX_VALUE} if there was none
     */
    public record Lent(long millicores, long memoryBytes, long diskBytesPerSecond) {

        public boolean capsDisk() {
            return diskBytesPerSecond != Long.MAX_VALUE;
        }
    }

    public NodeSample {
        if (uses.size() != inventory.workloads().size()) {
            throw new IllegalArgumentException(
                    uses.size() + " readings for " + inventory.workloads().size() + " workloads");
        }
    }

    public NodeResources resources() {
        return inventory.resources();
    }

    /** The sum of a figure over batch, or over the services, as far as it is known. */
    public long total(boolean batch, ToLongFunction<WorkloadUsage> figure) {
        return fold(batch, figure, Long::sum);
    }

    public long worst(boolean batch, ToLongFunction<WorkloadUsage> figure) {
        return fold(batch, figure, Math::max);
    }

    private long fold(boolean batch, ToLongFunction<WorkloadUsage> figure, LongBinaryOperator merge) {
        long result = 0;
        for (int i = 0; i < uses.size(); i++) {
            if (inventory.workloads().get(i).isBatch() == batch) {
                result = merge.applyAsLong(result, Math.max(0, figure.applyAsLong(uses.get(i))));
            }
        }
        return result;
    }
}
