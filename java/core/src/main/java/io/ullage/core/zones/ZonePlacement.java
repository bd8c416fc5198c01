package io.ullage.core.zones;

import io.ullage.core.workload.Container;
import io.ullage.core.workload.NumaAssignment;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Resources;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * Where a pod's containers are to be.
 *
 * @param amounts by container, then by the id of a zone, then by resource
 */
public record ZonePlacement(Map<String, Map<Integer, Map<String, Long>>> amounts) {
    public static final ZonePlacement NONE = new ZonePlacement(Map.of());

    /** The most that the pod holds at once, by zone and resource. */
    public Map<Integer, Map<String, Long>> byZone(PodResources demand) {
        Map<Integer, Map<String, Long>> held = new HashMap<>();
        for (Map<Integer, Map<String, Long>> zones : amounts.values()) {
            zones.forEach((zone, resources) -> resources.keySet().forEach(resource -> {
                long peak = demand.peak(
                        each -> of(each).getOrDefault(zone, Map.of()).getOrDefault(resource, 0L));
                held.computeIfAbsent(zone, unused -> new HashMap<>()).put(resource, peak);
            }));
        }
        return held;
    }

    private Map<Integer, Map<String, Long>> of(Container container) {
        return amounts.getOrDefault(container.name(), Map.of());
    }

    /** Whether it gives each container exactly the CPUs that it is due, and names no other. Anyone can write one. */
    public boolean suits(Pod pod) {
        return amounts.keySet().stream().allMatch(name -> pod.container(name).isPresent())
                && pod.containers().stream()
                        .allMatch(container -> cpusOf(container).values().stream()
                                        .mapToLong(cpus -> cpus)
                                        .sum()
                                == pod.exclusiveCpusOf(container));
    }

    private Map<Integer, Integer> cpusOf(Container container) {
        return of(container).entrySet().stream().collect(Collectors.toMap(Map.Entry::getKey, zone ->
                (int) (zone.getValue().getOrDefault(Resources.CPU, 0L) / 1000)));
    }

    public NumaAssignment numaAssignment(Pod pod) {
        return new NumaAssignment(
                pod.containers().stream()
                        .filter(container -> !of(container).isEmpty())
                        .collect(Collectors.toMap(Container::name, this::cpusOf)),
                false);
    }
}
