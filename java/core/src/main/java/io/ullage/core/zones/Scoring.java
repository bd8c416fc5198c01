package io.ullage.core.zones;

import io.ullage.core.settings.PlacementSettings;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.QosClass;
import io.ullage.core.workload.Resources;
import java.util.Arrays;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * How well a node suits a pod, from 0 to 100.
 *
 * @param weights by resource; 1 for any other
 */
public record Scoring(Strategy strategy, Map<String, Integer> weights) {
    public static final int BEST = 100;

    public enum Strategy {
        LEAST_ALLOCATED,
        MOST_ALLOCATED,
        BALANCED_ALLOCATION,
        LEAST_NUMA_NODES
    }

    /** @param topology null if it is unknown or stale */
    public int score(Pod pod, @Nullable ZoneReport topology) {
        if (pod.qosClass() != QosClass.GUARANTEED && pod.askedLevel() != Level.DEDICATED) {
            return BEST;
        }
        if (topology == null) {
            return 0;
        }
        if (strategy == Strategy.LEAST_NUMA_NODES) {
            return LeastNumaNodesScore.score(pod, topology);
        }
        if (topology.rules().policy() != PlacementSettings.TopologyPolicy.SINGLE_NUMA_NODE) {
            return 0;
        }
        return topology.rules().podScope()
                ? score(pod.resources(), topology)
                : pod.containers().stream()
                                .mapToInt(container -> score(PodResources.of(container), topology))
                                .sum()
                        / pod.containers().size();
    }

    /** The node may choose any zone, so the worst of those with room counts. */
    private int score(PodResources scope, ZoneReport topology) {
        Set<String> resources = scope.names();
        return topology.zones().stream()
                .mapToInt(zone -> strategy == Strategy.BALANCED_ALLOCATION
                        ? balance(scope, resources, zone)
                        : allocation(scope, resources, zone))
                .filter(score -> score > 0)
                .min()
                .orElse(0);
    }

    private int allocation(PodResources scope, Set<String> resources, ZoneReport.Zone zone) {
        long sum = 0;
        long weighed = 0;
        for (String resource : resources) {
            long asked = whole(resource, scope.request(resource));
            long available = whole(resource, zone.available(resource));
            int weight = weights.getOrDefault(resource, 1);
            weighed += weight;
            if (available > 0 && scope.request(resource) <= zone.available(resource)) {
                sum += weight * ((strategy == Strategy.MOST_ALLOCATED ? asked : available - asked) * BEST / available);
            }
        }
        return (int) (sum / Math.max(1, weighed));
    }

    private static int balance(PodResources scope, Set<String> resources, ZoneReport.Zone zone) {
        double[] fractions = resources.stream()
                .mapToDouble(resource -> zone.available(resource) == 0
                        ? 1
                        : (double) whole(resource, scope.request(resource))
                                / (double) whole(resource, zone.available(resource)))
                .toArray();
        if (Arrays.stream(fractions).anyMatch(fraction -> fraction > 1)) {
            return 0;
        }
        double mean = Arrays.stream(fractions).average().orElse(0);
        double variance = Arrays.stream(fractions)
                        .map(fraction -> (fraction - mean) * (fraction - mean))
                        .sum()
                / Math.max(1, fractions.length - 1);
        return (int) ((1 - variance) * BEST);
    }

    private static long whole(String resource, long amount) {
        return resource.equals(Resources.CPU) ? (amount + 999) / 1000 : amount;
    }
}
