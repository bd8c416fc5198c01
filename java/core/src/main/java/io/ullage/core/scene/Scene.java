package io.ullage.core.scene;

import java.util.List;
import java.util.SortedMap;
import java.util.function.LongBinaryOperator;
import java.util.function.ToLongFunction;

/**
 * A node at one moment.
 *
 * @param atMs on a clock that only intervals are taken from
 * @param uses in the order of the cast's tenants
 * @param strangersMillis the CPU use of processes that Ullage did not start; may be unknown
 * @param nodes by NUMA node
 */
public record Scene(
        long atMs,
        long unixMs,
        Cast cast,
        List<Use> uses,
        long strangersMillis,
        SortedMap<Integer, NodeUse> nodes,
        Lent lent) {
    /** Any figure may be unknown. */
    public record NodeUse(long protectedMillis, long totalBytes, long freeBytes) {}

    /** What the guard allowed batch. */
    public record Lent(long cpuMillis, long memoryBytes) {}

    public Scene {
        if (uses.size() != cast.tenants().size()) {
            throw new IllegalArgumentException(
                    uses.size() + " readings for " + cast.tenants().size() + " workloads");
        }
    }

    public Ground ground() {
        return cast.ground();
    }

    /** The sum of a figure over batch, or over the services, as far as it is known. */
    public long total(boolean batch, ToLongFunction<Use> figure) {
        return fold(batch, figure, Long::sum);
    }

    public long worst(boolean batch, ToLongFunction<Use> figure) {
        return fold(batch, figure, Math::max);
    }

    private long fold(boolean batch, ToLongFunction<Use> figure, LongBinaryOperator merge) {
        long result = 0;
        for (int i = 0; i < uses.size(); i++) {
            if (cast.tenants().get(i).isBatch() == batch) {
                result = merge.applyAsLong(result, Math.max(0, figure.applyAsLong(uses.get(i))));
            }
        }
        return result;
    }
}
