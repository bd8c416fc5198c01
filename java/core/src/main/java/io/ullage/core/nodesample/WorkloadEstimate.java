package io.ullage.core.nodesample;

import org.jspecify.annotations.Nullable;

/**
 * A workload as the advisor sees it in one round.
 *
 * @param loadMillicores smoothed; unknown if this round's is
 * @param estimateMillicores the CPU that it is taken to need
 * @param region null unless it runs on the shared CPUs as a service
 */
public record WorkloadEstimate(
        WorkloadInfo workload,
        WorkloadUsage use,
        long loadMillicores,
        long estimateMillicores,
        boolean rampingUp,
        @Nullable Region region) {}
