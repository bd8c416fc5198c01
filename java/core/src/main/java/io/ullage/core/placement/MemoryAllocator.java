package io.ullage.core.placement;

import io.ullage.core.hints.AmountsByZone;
import io.ullage.core.hints.Hint;
import io.ullage.core.hints.HintConstraint;
import io.ullage.core.hints.HintSearch;
import io.ullage.core.hints.ZoneSetOrder;
import io.ullage.core.node.Node;
import io.ullage.core.node.Zones;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Refusal;
import io.ullage.core.workload.Resources;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Allocates memory. It knows what is free in each zone, and which zones are tied together. A zone that holds anyone's
 * memory belongs to exactly the set that they use.
 */
public final class MemoryAllocator {
    private final Node node;
    private final Zones zones;
    private final Map<String, long[]> free = new HashMap<>();
    private final IdSet[] groups;

    public MemoryAllocator(Node node, Collection<Allocation> placed) {
        this.node = node;
        zones = node.zones();
        groups = new IdSet[zones.count()];
        Arrays.fill(groups, IdSet.EMPTY);
        placed.forEach(this::charge);
    }

    /** Returns whether there was room. */
    public boolean charge(Allocation allocation) {
        boolean fits = true;
        for (Container container : allocation.pod().containers()) {
            IdSet nodes = allocation.grant().of(container).memoryNodes();
            if (!nodes.isEmpty() && !container.isInit()) {
                fits &= charge(container, zones.near(nodes));
            }
        }
        return fits;
    }

    /** Empties the zones in ascending order. An init container ties its zones, but leaves its memory to be reused. */
    private boolean charge(Container container, IdSet set) {
        boolean fits = true;
        for (String type : container.requests().names()) {
            if (Resources.isMemory(type) && !container.isInit()) {
                long[] bytes = freeOf(type);
                long left = container.requests().amount(type);
                for (int zone = set.first(); zone >= 0; zone = set.next(zone + 1)) {
                    long part = Math.min(left, bytes[zone]);
                    bytes[zone] -= part;
                    left -= part;
                }
                fits &= left == 0;
            }
        }
        for (int zone = set.first(); zone >= 0; zone = set.next(zone + 1)) {
            groups[zone] = set;
        }
        return fits;
    }

    private long[] freeOf(String type) {
        return free.computeIfAbsent(type, node::allocatableByZone);
    }

    public long free(String type, int zone) {
        return freeOf(type)[zone];
    }

    /** Empty while the zone holds nobody's memory. */
    public IdSet groupOf(int zone) {
        return groups[zone];
    }

    /** @param prior where the memory is now. If it can stay, nothing else is offered */
    HintConstraint need(PodResources scope, IdSet prior) {
        List<HintConstraint.ResourceAmounts> stocks = scope.names().stream()
                .filter(Resources::isMemory)
                .map(type -> new HintConstraint.ResourceAmounts(
                        type,
                        scope.peak(container -> container.requests().amount(type)),
                        AmountsByZone.of(freeOf(type).clone()),
                        AmountsByZone.of(node.allocatableByZone(type))))
                .toList();
        IdSet open = IdSet.of(IntStream.range(0, groups.length)
                .filter(zone -> groups[zone].isEmpty() && zones.node(zone).hasMemory()));
        List<IdSet> fitting = IntStream.range(0, groups.length)
                .filter(zone -> groups[zone].bound() == zone + 1)
                .mapToObj(zone -> groups[zone])
                .filter(group ->
                        group.stream().allMatch(member -> groups[member].equals(group)) && hasRoom(stocks, group))
                .toList();
        var need = new HintConstraint(stocks, open, List.of(), fitting, List.of());
        IdSet stay = zones.near(prior);
        return !stay.isEmpty() && need.accepts(stay)
                ? new HintConstraint(stocks, IdSet.EMPTY, List.of(), List.of(stay), List.of())
                : need;
    }

    private static boolean hasRoom(List<HintConstraint.ResourceAmounts> stocks, IdSet set) {
        return stocks.stream().allMatch(stock -> stock.free().in(set) >= stock.asked());
    }

    /** Returns the ids of the nodes. A hint with too little memory is widened, unless that spoils a preferred one. */
    IdSet take(Container container, Hint hint, IdSet prior) {
        HintConstraint need = need(PodResources.of(container), prior);
        IdSet set = hint.zones();
        if (set == null || !hasRoom(need.stocks(), set)) {
            var search = new HintSearch(zones.count(), ZoneSetOrder.BY_MASK);
            set = search.narrowest(set == null ? need : need.containing(set));
            set = set != null && hint.preferred() && set.size() != search.width(need) ? null : set;
        }
        if (set == null || breaksAGroup(set)) {
            throw new NoFitException(
                    Refusal.UNEXPECTED,
                    "container " + container.name() + " "
                            + PlacementMessages.describe(
                                    List.of(need), zones, "NUMA nodes that are not tied to others"));
        }
        charge(container, set);
        return zones.nodesOf(set);
    }

    private boolean breaksAGroup(IdSet set) {
        return set.size() > 1 && set.stream().anyMatch(zone -> !groups[zone].isEmpty() && !groups[zone].equals(set));
    }
}
