package io.ullage.core.workload;

import io.ullage.core.topology.IdSet;
import java.util.Map;

/**
 * The NUMA nodes that someone with a wider view has chosen for a pod.
 *
 * @param cpus by container and then by node, how many CPUs of its own it is to have there; 0 leaves that open
 * @param binding whether the pod is refused if they have no room. Otherwise it is placed elsewhere
 */
public record NumaAssignment(Map<String, Map<Integer, Integer>> cpus, boolean binding) {
    public static final NumaAssignment NONE = new NumaAssignment(Map.of(), false);

    public Map<Integer, Integer> of(Container container) {
        return cpus.getOrDefault(container.name(), Map.of());
    }

    /** Empty if it says nothing of these containers. */
    public IdSet nodesOf(PodResources scope) {
        return IdSet.of(scope.containers().stream()
                .flatMap(container -> of(container).keySet().stream())
                .mapToInt(Integer::intValue));
    }
}
