package io.ullage.core.node;

import io.ullage.core.topology.IdSet;
import io.ullage.core.topology.Topology;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** The usable CPUs, grouped in each way that the CPU manager cares about. Each list is in the order of its ids. */
public record CpuGroups(IdSet all, List<IdSet> sockets, List<IdSet> nodes, List<IdSet> caches, List<IdSet> cores) {
    static CpuGroups of(Topology topology, IdSet usable) {
        Function<Stream<IdSet>, List<IdSet>> cut = groups ->
                groups.map(usable::intersect).filter(group -> !group.isEmpty()).toList();
        IdSet cached = IdSet.unionOf(topology.l3Groups().stream());
        return new CpuGroups(
                usable,
                cut.apply(topology.sockets().stream()),
                cut.apply(topology.numaNodes().stream().map(Topology.NumaNode::cpus)),
                // For a CPU with no L3, its socket stands in.
                cut.apply(Stream.concat(
                        topology.l3Groups().stream(),
                        topology.sockets().stream().map(socket -> socket.minus(cached)))),
                cut.apply(topology.cores().stream()));
    }

    /** The fewest on any core, since hybrid and half-offline machines have no one number. */
    public int threadsPerCore() {
        return fewestThreadsAround(all);
    }

    /** The same, among the cores of these CPUs. */
    int fewestThreadsAround(IdSet cpus) {
        return cores.stream()
                .filter(cpus::intersects)
                .mapToInt(IdSet::size)
                .min()
                .orElse(1);
    }

    public int mostThreadsPerCore() {
        return cores.stream().mapToInt(IdSet::size).max().orElse(1);
    }

    /** Those of these CPUs whose siblings are all among them too. */
    public IdSet wholeCoresOf(IdSet cpus) {
        return IdSet.unionOf(cores.stream().filter(cpus::containsAll));
    }

    public IdSet withSiblings(IdSet cpus) {
        return IdSet.unionOf(cores.stream().filter(cpus::intersects));
    }
}
