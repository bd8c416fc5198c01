package io.ullage.core.nodesample;

import io.ullage.core.sampling.Field;

/**
 * What one protected unit, container or pod did since the last sample. Any figure may be {@link Field#UNKNOWN}.
 *
 * @param admitted whether it is one of the agent's workloads too
 * @param neededBytes the memory that it holds, and its cache in use
 * @param totalBehindBatchMs since the agent first saw it
 */
public record ServiceUsage(
        String name,
        boolean admitted,
        long memoryBytes,
        long neededBytes,
        ServiceTimes times,
        long totalBehindBatchMs) {}
