package io.ullage.core.advisor;

import io.ullage.core.nodesample.WorkloadInfo;
import io.ullage.core.topology.IdSet;
import java.util.List;

/**
 * What to do to batch's memory, beyond the guard's cap.
 *
 * @param avoidedNodes the NUMA nodes that batch is to take no more pages from
 */
public record MemoryAdvice(List<Reclaim> reclaims, IdSet avoidedNodes) {
    /** @param cold whether only pages that it does not miss are meant, which not every kernel can do */
    public record Reclaim(WorkloadInfo workload, long bytes, boolean cold, String reason) {}
}
