package io.ullage.core.cgroup;

import io.ullage.core.workload.Pod;
import io.ullage.core.workload.QosClass;
import io.ullage.core.workload.Resources;

/** The sums of requests that the class cgroups are valued by. */
public record ClassRequests(long guaranteedBytes, long burstableBytes, long burstableMillicores) {
    public static final ClassRequests NONE = new ClassRequests(0, 0, 0);

    /** @param sign -1 to take the pod away */
    public ClassRequests plus(Pod pod, int sign) {
        long bytes = sign * pod.resources().request(Resources.MEMORY);
        return switch (pod.isBatch() ? QosClass.BEST_EFFORT : pod.qosClass()) {
            case GUARANTEED -> new ClassRequests(guaranteedBytes + bytes, burstableBytes, burstableMillicores);
            case BURSTABLE ->
                new ClassRequests(
                        guaranteedBytes,
                        burstableBytes + bytes,
                        burstableMillicores + sign * pod.resources().request(Resources.CPU));
            case BEST_EFFORT -> this;
        };
    }
}
