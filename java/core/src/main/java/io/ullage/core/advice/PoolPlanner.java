package io.ullage.core.advice;

import static java.util.Objects.requireNonNull;

import io.ullage.core.scene.Ground;
import io.ullage.core.scene.Scene;
import io.ullage.core.settings.AdvisorSettings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Colocation;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Sizes and places the pools, round after round. */
final class PoolPlanner {
    private Map<Region, Provision> provisions = new HashMap<>();
    private Map<String, IdSet> placed = Map.of();
    private @Nullable Ground orderedFor;
    private List<Integer> order = List.of();

    /** The regions' pools by name, and then batch's. */
    List<Pool> next(Scene scene, List<Standing> standings, AdvisorSettings settings) {
        Ground ground = scene.ground();
        if (!ground.equals(orderedFor)) {
            order = PoolCpus.order(ground);
            orderedFor = ground;
        }
        Map<Region, List<Standing>> members = new TreeMap<>(Comparator.comparing(Region::name));
        for (Standing standing : standings) {
            if (standing.region() != null) {
                members.computeIfAbsent(standing.region(), unused -> new ArrayList<>())
                        .add(standing);
            }
        }
        if (members.keySet().stream().allMatch(region -> region.isIsolated() || region.node() != Region.ANY_NODE)) {
            members.put(Region.share(Colocation.DEFAULT_POOL, Region.ANY_NODE), List.of());
        }
        provisions.keySet().retainAll(members.keySet());

        Map<Integer, IdSet> domains = new TreeMap<>();
        members.keySet()
                .forEach(region -> domains.put(
                        region.node(),
                        ground.nodes().getOrDefault(region.node(), IdSet.EMPTY).intersect(ground.shared())));
        domains.put(Region.ANY_NODE, ground.shared().minus(IdSet.unionOf(domains.values().stream())));
        Map<String, IdSet> next = new HashMap<>();
        domains.forEach((node, cpus) -> divide(node, cpus, members, scene, settings)
                .forEach((name, part) -> next.merge(name, part, IdSet::union)));
        placed = next;

        List<Pool> pools = new ArrayList<>();
        members.forEach((region, own) -> pools.add(new Pool(
                region.name(),
                requireNonNull(next.get(region.name())),
                own.stream().mapToLong(Standing::estimateMillis).sum())));
        IdSet reclaim = next.getOrDefault(PoolSizes.RECLAIM, IdSet.EMPTY).intersect(ground.lendable());
        pools.add(new Pool(PoolSizes.RECLAIM, reclaim.isEmpty() ? ground.lendable() : reclaim, 0));
        return pools;
    }

    private Map<String, IdSet> divide(
            int node, IdSet cpus, Map<Region, List<Standing>> members, Scene scene, AdvisorSettings settings) {
        Ground ground = scene.ground();
        List<Region> regions = members.keySet().stream()
                .filter(region -> region.node() == node)
                .toList();
        long margin = settings.cpuMargin(ground.cpuMillis())
                * cpus.size()
                / ground.shared().size()
                / regions.size();
        int reserve = reserveOn(cpus, ground, settings.reclaimReserveCpus());
        int most = settings.overlap() == AdvisorSettings.Overlap.NONE ? cpus.size() - reserve : cpus.size();
        Map<Region, Integer> required = new LinkedHashMap<>();
        for (Region region : regions) {
            required.put(
                    region,
                    region.isIsolated()
                            ? region.fixedCpus()
                            : provisions
                                    .computeIfAbsent(region, unused -> new Provision())
                                    .next(
                                            requireNonNull(members.get(region)),
                                            placed.getOrDefault(region.name(), IdSet.EMPTY)
                                                    .size(),
                                            margin,
                                            most,
                                            scene.atMs(),
                                            settings));
        }
        return PoolSizes.of(required, node, cpus.size(), reserve, settings.overlap())
                .map(blocks -> PoolCpus.place(
                        blocks, order.stream().filter(cpus::contains).toList(), placed))
                .orElseGet(() -> Stream.concat(regions.stream().map(Region::name), Stream.of(PoolSizes.RECLAIM))
                        .collect(Collectors.toMap(name -> name, name -> cpus)));
    }

    /** The reserve is spread evenly over the NUMA nodes, or over every so many if there are more nodes than that. */
    private static int reserveOn(IdSet cpus, Ground ground, int reserve) {
        List<IdSet> nodes = List.copyOf(ground.nodes().values());
        return (int) IntStream.range(0, nodes.size())
                        .filter(i -> i % Math.max(nodes.size() / reserve, 1) == 0
                                && nodes.get(i).intersects(cpus))
                        .count()
                * Math.max(reserve / nodes.size(), 1);
    }
}
