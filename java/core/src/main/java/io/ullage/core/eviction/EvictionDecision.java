package io.ullage.core.eviction;

import io.ullage.core.nodesample.PendingEvent;
import io.ullage.core.nodesample.WorkloadInfo;
import io.ullage.core.settings.EvictionSettings;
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
        List<PendingEvent> notes) {
    /**
     * @param condition whether the node is held to be under this pressure, which outlasts the pressure itself
     * @param ranking those who may be evicted, the first to go first
     */
    public record Report(
            EvictionSettings.Kind strategy,
            boolean dryRun,
            Pressure pressure,
            boolean condition,
            String reason,
            double figure,
            List<StrategyResult.Candidate> ranking) {}

    public record Victim(WorkloadInfo workload, EvictionSettings.Kind strategy, String reason) {}
}
