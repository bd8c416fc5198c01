package io.ullage.core.nodesample;

import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.ColocationOptions;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Resources;

/**
 * One version of a workload, as the advisor sees it.
 *
 * @param serial tells it from a later one with the same name and uid
 * @param limitMillicores 0 for none
 */
public record WorkloadInfo(
        long serial,
        String uid,
        String name,
        Level level,
        int priority,
        long graceMs,
        ColocationOptions options,
        long requestMillicores,
        long limitMillicores,
        long requestBytes) {
    public static WorkloadInfo of(long serial, Allocation allocation) {
        Pod pod = allocation.pod();
        PodResources demand = pod.resources().asBorrowed();
        return new WorkloadInfo(
                serial,
                pod.uid(),
                pod.fullName(),
                allocation.level(),
                pod.priority(),
                pod.grace().toMillis(),
                pod.colocation(),
                demand.request(Resources.CPU),
                Math.max(0, demand.limit(Resources.CPU)),
                demand.request(Resources.MEMORY));
    }

    public boolean isBatch() {
        return level == Level.RECLAIMED;
    }

    public String namespace() {
        return name.substring(0, name.indexOf('/'));
    }
}
