package io.ullage.core.zones;

import io.ullage.core.node.Node;
import io.ullage.core.placement.MemoryAllocator;
import io.ullage.core.settings.PlacementSettings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Resources;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Builds the report of a node's zones for a scheduler, from its allocations. */
public final class ZoneReportBuilder {
    private ZoneReportBuilder() {}

    /** With no fingerprint. It is exact if the node hands out CPUs. */
    public static ZoneReport of(Node node, Collection<Allocation> allocations) {
        PlacementSettings settings = node.settings().placement();
        List<Allocation> placed =
                allocations.stream().filter(Allocation::holdsAnything).toList();
        IdSet offered = offeredCpus(node);
        IdSet free =
                inWholeUnits(node, offered.minus(IdSet.unionOf(placed.stream().map(Allocation::exclusiveCpus))));
        var memory = new MemoryAllocator(node, placed);
        List<ZoneReport.Zone> zones = new ArrayList<>();
        for (int index = 0; index < node.zones().count(); index++) {
            IdSet cpus = node.zones().cpusOf(IdSet.of(index));
            Map<String, ZoneReport.Stock> stocks = new TreeMap<>();
            stocks.put(
                    Resources.CPU,
                    new ZoneReport.Stock(
                            1000L * cpus.size(),
                            1000L * cpus.intersect(offered).size(),
                            1000L * cpus.intersect(free).size()));
            for (String type : node.capacity().keySet().stream()
                    .filter(Resources::isMemory)
                    .toList()) {
                long allocatable = node.allocatableByZone(type)[index];
                long capacity = type.equals(Resources.MEMORY)
                        ? Objects.requireNonNullElse(node.zones().node(index).memoryBytes(), allocatable)
                        : allocatable;
                // A zone that is tied to others takes only pods as wide as they are, which a report cannot say.
                long available = memory.groupOf(index).size() > 1 ? 0 : memory.free(type, index);
                stocks.put(type, new ZoneReport.Stock(capacity, allocatable, available));
            }
            long[] distances = node.zones().distances()[index];
            Map<Integer, Long> costs = new HashMap<>();
            for (int to = 0; to < distances.length; to++) {
                costs.put(node.zones().node(to).id(), distances[to]);
            }
            zones.add(new ZoneReport.Zone(node.zones().node(index).id(), stocks, costs));
        }
        var exact = new ZoneReport.Exact(
                placed.stream()
                        .filter(allocation -> !allocation.grant().waiting())
                        .map(Allocation::uid)
                        .collect(Collectors.toSet()),
                settings.staticMemory(),
                settings.has(PlacementSettings.CpuOption.FULL_PCPUS_ONLY)
                        ? node.cpus().threadsPerCore()
                        : 1);
        return new ZoneReport(
                new ZoneReport.Rules(settings.policy(), settings.podScope(), Math.max(8, zones.size())),
                zones,
                null,
                settings.staticCpus() ? exact : null);
    }

    /**
     * Those that can all be some container's own at once. One always stays shared, and no reserved one may do for that.
     */
    public static IdSet offeredCpus(Node node) {
        IdSet unreserved = node.cpus().all().minus(node.reservedCpus());
        return inWholeUnits(
                node,
                node.sharedPool(unreserved).isEmpty() ? unreserved.minus(IdSet.of(unreserved.first())) : unreserved);
    }

    private static IdSet inWholeUnits(Node node, IdSet cpus) {
        return node.settings().placement().has(PlacementSettings.CpuOption.FULL_PCPUS_ONLY)
                ? node.cpus().wholeCoresOf(cpus)
                : cpus;
    }
}
