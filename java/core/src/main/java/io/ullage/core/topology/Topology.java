package io.ullage.core.topology;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A machine's online parts. Groups are sorted by their lowest CPU; the kernel's ids for them are labels, and are left
 * out.
 *
 * @param efficiencyCpus the slow cores of a hybrid processor
 */
public record Topology(
        IdSet onlineCpus,
        List<IdSet> sockets,
        List<IdSet> cores,
        List<IdSet> l3Groups,
        IdSet efficiencyCpus,
        List<NumaNode> numaNodes,
        List<Nic> nics) {

    /**
     * @param hugePageBytes what is set aside as huge pages, by the size of a page
     * @param distances to each node, in the order of their ids; empty if the kernel gives none
     */
    public record NumaNode(
            int id, IdSet cpus, @Nullable Long memoryBytes, Map<Long, Long> hugePageBytes, List<Integer> distances) {
        /** A node that does not say is taken to have some. */
        public boolean hasMemory() {
            return memoryBytes == null || memoryBytes > 0;
        }
    }

    public record Nic(
            String name,
            @Nullable Integer numaNode,
            @Nullable Integer speedMbps) {}

    public IdSet cpusWithoutNumaNode() {
        return numaNodes.stream().map(NumaNode::cpus).reduce(onlineCpus, IdSet::minus);
    }

    public Topology withNodes(List<NumaNode> nodes) {
        return new Topology(onlineCpus, sockets, cores, l3Groups, efficiencyCpus, nodes, nics);
    }
}
