package io.ullage.agent.sampling;

import io.ullage.core.sampling.Field;
import io.ullage.core.workload.Level;
import org.jspecify.annotations.Nullable;

/**
 * What a workload, a level or the machine has been doing. A figure may be {@link Field#UNKNOWN}.
 *
 * @param level null for the machine
 * @param meanMillicores over the last {@link SamplingLoop#WINDOW} sweeps
 * @param stalledSweeps how many of them saw a CPU stall above the guard's threshold
 * @param neededBytes the memory that it holds, and its cache in use
 * @param freedBytes what ending it is sure to free
 */
public record UsageRow(
        String name,
        @Nullable Level level,
        long millicores,
        long meanMillicores,
        long throttledPermille,
        long cpuStallPermille,
        long stalledSweeps,
        long memoryBytes,
        long neededBytes,
        long freedBytes,
        long memoryStallPermille,
        long ioStallPermille,
        long bookedMbps,
        boolean enforced) {}
