package io.ullage.core.zones;

import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The score of {@code LeastNUMANodes}: fewer zones are better, and of equally many the closest. */
final class LeastNumaNodesScore {
    private static final int UNKNOWN_COST = 255;

    /** Every subset of 13 zones. With more, a pod that needs many of them scores as if it did not fit. */
    private static final int MAX_SUBSETS = 8192;

    private record Subset(List<ZoneReport.Zone> zones, boolean closest) {}

    private LeastNumaNodesScore() {}

    static int score(Pod pod, ZoneReport topology) {
        ZoneReport left = topology;
        int widest = 0;
        boolean closest = true;
        for (PodResources scope : topology.rules().podScope()
                ? List.of(pod.resources())
                : pod.containers().stream().map(PodResources::of).toList()) {
            Map<String, Long> asked = new HashMap<>();
            scope.names().stream()
                    .filter(resource -> topology.lists(resource) || !ZoneFit.isHostLevel(resource))
                    .forEach(resource -> asked.put(resource, scope.request(resource)));
            if (asked.keySet().stream().anyMatch(topology::lists)) {
                Subset subset = narrowest(asked, left.zones());
                if (subset == null) {
                    return 0;
                }
                widest = Math.max(widest, subset.zones().size());
                closest &= subset.closest();
                left = drained(left, subset, asked);
            }
        }
        int unit = Scoring.BEST / topology.rules().maxNumaNodes();
        return widest == 0 ? Scoring.BEST : Math.max(0, Scoring.BEST - widest * unit + (closest ? unit / 2 : 0));
    }

    private static ZoneReport drained(ZoneReport topology, Subset subset, Map<String, Long> asked) {
        Map<Integer, Map<String, Long>> taken = new HashMap<>();
        for (ZoneReport.Zone zone : subset.zones()) {
            taken.put(zone.id(), Map.copyOf(asked));
            asked.replaceAll((resource, amount) -> Math.max(0, amount - zone.available(resource)));
        }
        return topology.less(zone -> taken.getOrDefault(zone, Map.of()));
    }

    private static @Nullable Subset narrowest(Map<String, Long> asked, List<ZoneReport.Zone> all) {
        List<List<ZoneReport.Zone>> subsets = List.of(List.of());
        for (int size = 1; size <= all.size(); size++) {
            subsets = subsets.stream()
                    .flatMap(smaller -> widened(smaller, all))
                    .limit(MAX_SUBSETS)
                    .toList();
            Optional<List<ZoneReport.Zone>> best = subsets.stream()
                    .filter(zones -> holds(zones, asked))
                    .min(Comparator.comparingLong(LeastNumaNodesScore::distance));
            if (best.isPresent()) {
                long distance = distance(best.get());
                return new Subset(best.get(), subsets.stream().allMatch(other -> distance(other) >= distance));
            }
        }
        return null;
    }

    private static Stream<List<ZoneReport.Zone>> widened(List<ZoneReport.Zone> zones, List<ZoneReport.Zone> all) {
        int last = zones.isEmpty() ? -1 : zones.get(zones.size() - 1).id();
        return all.stream()
                .filter(next -> next.id() > last)
                .map(next -> Stream.concat(zones.stream(), Stream.of(next)).toList());
    }

    private static boolean holds(List<ZoneReport.Zone> zones, Map<String, Long> asked) {
        return zones.stream().allMatch(zone -> zone.resources().keySet().containsAll(asked.keySet()))
                && asked.entrySet().stream()
                        .allMatch(amount -> zones.stream()
                                        .mapToLong(zone -> zone.available(amount.getKey()))
                                        .sum()
                                >= amount.getValue());
    }

    /** Only subsets of one size are compared, so the sum does for the mean. */
    private static long distance(List<ZoneReport.Zone> zones) {
        return zones.stream()
                .flatMapToLong(from ->
                        zones.stream().mapToLong(to -> from.costs().getOrDefault(to.id(), (long) UNKNOWN_COST)))
                .sum();
    }
}
