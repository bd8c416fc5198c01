package io.ullage.core.eviction;

import io.ullage.core.nodesample.NodeSample;
import io.ullage.core.nodesample.Pool;
import io.ullage.core.nodesample.WorkloadEstimate;
import io.ullage.core.topology.IdSet;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;

/**
 * What the strategies are shown.
 *
 * @param pools by name
 * @param reclaim batch's pool, before any squeeze
 */
public record EvictionInput(
        NodeSample sample, List<WorkloadEstimate> estimates, Map<String, Pool> pools, IdSet reclaim) {
    /** Those of which a figure is above zero, the greatest first. */
    Stream<WorkloadEstimate> ranked(Predicate<WorkloadEstimate> among, ToLongFunction<WorkloadEstimate> figure) {
        return estimates.stream()
                .filter(estimate -> among.test(estimate) && figure.applyAsLong(estimate) > 0)
                .sorted(Comparator.comparingLong(figure).reversed());
    }
}
