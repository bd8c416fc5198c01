package io.ullage.core.node;

import io.ullage.core.settings.PlacementSettings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.topology.IdSetTable;
import io.ullage.core.topology.Topology;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The NUMA nodes as placement sees them, numbered from 0 in the order of their ids. A node without CPUs is left out
 * unless its memory is wanted. When memory is placed, the CPUs of a node without any join the nearest node with some.
 */
public final class Zones {
    private static final int LOCAL = 10;
    private static final int REMOTE = 20;

    private final List<Topology.NumaNode> nodes;
    private final List<Topology.NumaNode> zones;
    private final IdSetTable table;
    private final Map<Integer, Integer> zoneByNode = new HashMap<>();
    private final long[][] distances;

    /** @param nodes in the order of their ids, with every online CPU in one of them */
    Zones(List<Topology.NumaNode> nodes, IdSet usableCpus, PlacementSettings settings) {
        this.nodes = nodes;
        List<Topology.NumaNode> counted = nodes.stream()
                .filter(node -> !node.cpus().isEmpty() || settings.cpulessMemory())
                .toList();
        List<Topology.NumaNode> withMemory =
                counted.stream().filter(Topology.NumaNode::hasMemory).toList();
        zones = settings.staticMemory() && !withMemory.isEmpty() ? withMemory : counted;
        distances = zones.stream()
                .map(from -> zones.stream().mapToLong(to -> distance(from, to)).toArray())
                .toArray(long[][]::new);
        List<IdSet> cpus = new ArrayList<>(Collections.nCopies(zones.size(), IdSet.EMPTY));
        for (Topology.NumaNode node : nodes) {
            int zone = zones.indexOf(
                    zones.contains(node)
                            ? node
                            : Collections.min(zones, Comparator.comparingInt(to -> distance(node, to))));
            zoneByNode.put(node.id(), zone);
            cpus.set(zone, cpus.get(zone).union(node.cpus().intersect(usableCpus)));
        }
        table = new IdSetTable(cpus);
    }

    private int distance(Topology.NumaNode from, Topology.NumaNode to) {
        int index = nodes.indexOf(to);
        return index < from.distances().size() ? from.distances().get(index) : from.equals(to) ? LOCAL : REMOTE;
    }

    /** Between every two zones. Not to be changed. */
    public long[][] distances() {
        return distances;
    }

    public int count() {
        return zones.size();
    }

    public IdSet all() {
        return IdSet.below(zones.size());
    }

    public Topology.NumaNode node(int zone) {
        return zones.get(zone);
    }

    /** How many of these CPUs each zone has. */
    public int[] countByZone(IdSet someCpus) {
        return table.overlaps(someCpus);
    }

    public IdSet cpusOf(IdSet someZones) {
        return table.union(someZones.toArray(), someZones.size());
    }

    public IdSet nodesOf(IdSet someZones) {
        return IdSet.of(someZones.stream().map(zone -> node(zone).id()));
    }

    /** The zones that these nodes are, or are nearest to. One that the machine does not have is left out. */
    public IdSet near(IdSet nodeIds) {
        return IdSet.of(
                nodeIds.stream().map(id -> zoneByNode.getOrDefault(id, -1)).filter(zone -> zone >= 0));
    }
}
