package io.ullage.core.eviction;

import io.ullage.core.nodesample.WorkloadInfo;
import io.ullage.core.topology.IdSet;
import java.util.List;

/**
 * What one strategy makes of a round.
 *
 * @param candidates those whose going would help, the most help first
 * @param figure what was measured, in the unit of the strategy's bounds
 */
public record StrategyResult(
        PressureLevel pressure, String reason, Squeeze squeeze, List<Candidate> candidates, double figure) {
    static final StrategyResult CALM = new StrategyResult(PressureLevel.NONE, "", Squeeze.NONE, List.of(), 0);

    /** @param figure what ranks it */
    public record Candidate(WorkloadInfo workload, String figure) {
        public String describe() {
            return "%s (%s, priority %d, %s)"
                    .formatted(workload.name(), workload.level().label(), workload.priority(), figure);
        }
    }

    /** What is taken from batch before anyone is evicted. */
    public record Squeeze(IdSet cpus, boolean pageCache) {
        static final Squeeze NONE = new Squeeze(IdSet.EMPTY, false);

        Squeeze and(Squeeze other) {
            return new Squeeze(cpus.union(other.cpus), pageCache || other.pageCache);
        }
    }
}
