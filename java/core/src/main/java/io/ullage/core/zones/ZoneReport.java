package io.ullage.core.zones;

import io.ullage.core.settings.PlacementSettings;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * What a NodeResourceTopology says. CPU is in millicores, and all else in whole units.
 *
 * @param zones in the order of their ids
 * @param exact null unless an agent of ours hands out the node's CPUs
 */
public record ZoneReport(
        Rules rules,
        List<Zone> zones,
        @Nullable Fingerprint fingerprint,
        @Nullable Exact exact) {
    public record Rules(PlacementSettings.TopologyPolicy policy, boolean podScope, int maxNumaNodes) {
        public static final Rules DEFAULTS = new Rules(PlacementSettings.TopologyPolicy.NONE, false, 8);

        /** Under the others a node takes whatever its sums allow. */
        public boolean refuses() {
            return policy == PlacementSettings.TopologyPolicy.SINGLE_NUMA_NODE
                    || policy == PlacementSettings.TopologyPolicy.RESTRICTED;
        }
    }

    /** @param costs the distance to each zone, by its id */
    public record Zone(int id, Map<String, Stock> resources, Map<Integer, Long> costs) {
        public long available(String resource) {
            Stock stock = resources.get(resource);
            return stock == null ? 0 : stock.available();
        }

        Zone less(Map<String, Long> amounts) {
            if (amounts.isEmpty()) {
                return this;
            }
            Map<String, Stock> left = new HashMap<>(resources);
            amounts.forEach((resource, amount) -> left.computeIfPresent(
                    resource,
                    (unused, stock) ->
                            new Stock(stock.capacity(), stock.allocatable(), Math.max(0, stock.available() - amount))));
            return new Zone(id, left, costs);
        }
    }

    public record Stock(long capacity, long allocatable, long available) {}

    /** @param exclusiveOnly whether it leaves out the pods that hold nothing in a zone */
    public record Fingerprint(String value, boolean exclusiveOnly) {}

    /**
     * @param accounted the uids of the pods whose holdings have been taken from what is available
     * @param placesMemory whether the agent hands out memory and huge pages by zone too
     * @param cpuUnit exclusive CPUs come in multiples of this
     */
    public record Exact(Set<String> accounted, boolean placesMemory, int cpuUnit) {}

    public boolean lists(String resource) {
        for (Zone zone : zones) {
            if (zone.resources().containsKey(resource)) {
                return true;
            }
        }
        return false;
    }

    /** @param taken what is to be taken from each zone, by its id */
    public ZoneReport less(IntFunction<Map<String, Long>> taken) {
        return with(
                zones.stream().map(zone -> zone.less(taken.apply(zone.id()))).toList());
    }

    public ZoneReport with(List<Zone> others) {
        return new ZoneReport(rules, others, fingerprint, exact);
    }
}
