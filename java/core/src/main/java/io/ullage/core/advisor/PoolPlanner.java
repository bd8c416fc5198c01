package io.ullage.core.advisor;

import static java.util.Objects.requireNonNull;

import io.ullage.core.nodesample.NodeResources;
import io.ullage.core.nodesample.NodeSample;
import io.ullage.core.nodesample.Pool;
import io.ullage.core.nodesample.Region;
import io.ullage.core.nodesample.WorkloadEstimate;
import io.ullage.core.settings.AdvisorSettings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.ColocationOptions;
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
    private @Nullable NodeResources orderedFor;
    private List<Integer> order = List.of();

    /** The regions' pools by name, and then batch's. */
    List<Pool> next(NodeSample sample, List<WorkloadEstimate> estimates, AdvisorSettings settings) {
        NodeResources resources = sample.resources();
        if (!resources.equals(orderedFor)) {
            order = PoolCpuAssigner.order(resources);
            orderedFor = resources;
        }
        Map<Region, List<WorkloadEstimate>> members = new TreeMap<>(Comparator.comparing(Region::name));
        for (WorkloadEstimate estimate : estimates) {
            if (estimate.region() != null) {
                members.computeIfAbsent(estimate.region(), unused -> new ArrayList<>())
                        .add(estimate);
            }
        }
        if (members.keySet().stream().allMatch(region -> region.isIsolated() || region.node() != Region.ANY_NODE)) {
            members.put(Region.share(ColocationOptions.DEFAULT_POOL, Region.ANY_NODE), List.of());
        }
        provisions.keySet().retainAll(members.keySet());

        Map<Integer, IdSet> domains = new TreeMap<>();
        members.keySet().forEach(region -> domains.put(region.node(), resources.sharedOn(region.node())));
        domains.put(Region.ANY_NODE, resources.shared().minus(IdSet.unionOf(domains.values().stream())));
        Map<String, IdSet> next = new HashMap<>();
        domains.forEach((node, cpus) -> divide(node, cpus, members, sample, settings)
                .forEach((name, part) -> next.merge(name, part, IdSet::union)));
        placed = next;

        List<Pool> pools = new ArrayList<>();
        members.forEach((region, own) -> pools.add(new Pool(
                region.name(),
                requireNonNull(next.get(region.name())),
                own.stream().mapToLong(WorkloadEstimate::estimateMillicores).sum())));
        IdSet reclaim = next.getOrDefault(PoolSizes.RECLAIM, IdSet.EMPTY).intersect(resources.lendable());
        pools.add(new Pool(PoolSizes.RECLAIM, reclaim.isEmpty() ? resources.lendable() : reclaim, 0));
        return pools;
    }

    private Map<String, IdSet> divide(
            int node,
            IdSet cpus,
            Map<Region, List<WorkloadEstimate>> members,
            NodeSample sample,
            AdvisorSettings settings) {
        NodeResources resources = sample.resources();
        List<Region> regions = members.keySet().stream()
                .filter(region -> region.node() == node)
                .toList();
        long margin = settings.cpuMargin(resources.millicores())
                * cpus.size()
                / resources.shared().size()
                / regions.size();
        int reserve = reserveOn(cpus, resources, settings.reclaimReserveCpus());
        int most = settings.overlap() == AdvisorSettings.Overlap.NONE ? cpus.size() - reserve : cpus.size();
        Map<Region, Integer> required = new LinkedHashMap<>();
        for (Region region : regions) {
            if (region.isIsolated()) {
                required.put(region, region.fixedCpus());
            } else {
                Provision provision = provisions.computeIfAbsent(region, unused -> new Provision());
                List<WorkloadEstimate> own = requireNonNull(members.get(region));
                int present = placed.getOrDefault(region.name(), IdSet.EMPTY).size();
                required.put(region, provision.next(own, present, margin, most, sample.atMs(), settings));
            }
        }
        return PoolSizes.of(required, node, cpus.size(), reserve, settings.overlap())
                .map(blocks -> PoolCpuAssigner.place(
                        blocks, order.stream().filter(cpus::contains).toList(), placed))
                .orElseGet(() -> Stream.concat(regions.stream().map(Region::name), Stream.of(PoolSizes.RECLAIM))
                        .collect(Collectors.toMap(name -> name, name -> cpus)));
    }

    /** The reserve is spread evenly over the NUMA nodes, or over every so many if there are more nodes than that. */
    private static int reserveOn(IdSet cpus, NodeResources resources, int reserve) {
        List<IdSet> nodes = List.copyOf(resources.nodes().values());
        return (int) IntStream.range(0, nodes.size())
                        .filter(i -> i % Math.max(nodes.size() / reserve, 1) == 0
                                && nodes.get(i).intersects(cpus))
                        .count()
                * Math.max(reserve / nodes.size(), 1);
    }
}
