package io.ullage.core.eviction;

import io.ullage.core.nodesample.WorkloadInfo;
import io.ullage.core.settings.EvictionSettings;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.PendingEvent;
import io.ullage.core.workload.Ranking;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the manager decided in one round.
 *
 * @param reports one for each strategy that is not off
 */
public record EvictionDecision(
        List<Report> reports,
        StrategyResult.Squeeze squeeze,
        @Nullable Victim victim,
        List<PendingEvent> events) {
    /**
     * @param condition whether the node is held to be under this pressure, which outlasts the pressure itself
     * @param ranking those who may be evicted, the first to go first
     */
    public record Report(
            EvictionSettings.Kind strategy,
            boolean dryRun,
            PressureLevel pressure,
            boolean condition,
            String reason,
            double figure,
            List<StrategyResult.Candidate> ranking) {
        Ranking describeRanking() {
            return Ranking.of(
                    ranking.stream().map(StrategyResult.Candidate::describe).toList());
        }
    }

    public record Victim(WorkloadInfo workload, EvictionSettings.Kind strategy, String reason, Ranking ranking) {
        public Eviction toEviction(Allocation allocation) {
            Eviction.Cause cause = switch (strategy) {
                case LOAD -> Eviction.Cause.LOAD;
                case SUPPRESSION -> Eviction.Cause.STARVATION;
                default -> Eviction.Cause.PRESSURE;
            };
            return new Eviction(allocation, cause, allocation.pod().grace(), reason, ranking, 0);
        }
    }
}
