package io.ullage.core.nodesample;

import io.ullage.core.cgroup.DesiredCgroups;
import io.ullage.core.lending.Capacity;
import io.ullage.core.node.Node;
import io.ullage.core.topology.IdSet;
import io.ullage.core.topology.Topology;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * The part of a machine that the advisor divides.
 *
 * @param shared the CPUs that are nobody's own
 * @param lendable those of them that batch may be given
 * @param millicores the CPU time that there is on {@code shared}
 * @param nodes every usable CPU, by NUMA node
 */
public record NodeResources(
        IdSet shared,
        IdSet lendable,
        IdSet reserved,
        long millicores,
        long memoryBytes,
        List<IdSet> cores,
        SortedMap<Integer, IdSet> nodes) {
    /** The shared CPUs of one NUMA node. */
    public IdSet sharedOn(int node) {
        return nodes.getOrDefault(node, IdSet.EMPTY).intersect(shared);
    }

    public static NodeResources of(DesiredCgroups layout) {
        Node node = layout.node();
        SortedMap<Integer, IdSet> nodes = new TreeMap<>();
        for (Topology.NumaNode each : node.machine().topology().numaNodes()) {
            nodes.put(each.id(), each.cpus().intersect(node.cpus().all()));
        }
        nodes.values().removeIf(IdSet::isEmpty);
        IdSet homeless = node.cpus().all().minus(IdSet.unionOf(nodes.values().stream()));
        nodes.merge(nodes.isEmpty() ? 0 : nodes.firstKey(), homeless, IdSet::union);
        Capacity shared = node.usable().on(layout.sharedPool());
        return new NodeResources(
                shared.cpus(),
                layout.spare().cpus(),
                node.reservedCpus(),
                shared.millicores(),
                shared.memoryBytes(),
                node.cpus().cores(),
                nodes);
    }
}
