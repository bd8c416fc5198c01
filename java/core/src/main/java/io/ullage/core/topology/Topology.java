package io.ullage.core.topology;

import java.util.List;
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

    public record NumaNode(int id, IdSet cpus, @Nullable Long memoryBytes) {}

    public record Nic(
            String name,
            @Nullable Integer numaNode,
            @Nullable Integer speedMbps) {}

    public IdSet cpusWithoutNumaNode() {
        return numaNodes.stream().map(NumaNode::cpus).reduce(onlineCpus, IdSet::minus);
    }
}
