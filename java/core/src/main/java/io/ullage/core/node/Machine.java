package io.ullage.core.node;

import io.ullage.core.lending.Capacity;
import io.ullage.core.network.Nic;
import io.ullage.core.topology.IdSet;
import io.ullage.core.topology.Topology;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What was found of a machine.
 *
 * @param capacity the part of it that is Ullage's
 * @param memoryNodes the NUMA nodes that Ullage's cgroups may use; null for all
 * @param totals the whole machine's memory and, where they are known, its storage and process ids
 */
public record Machine(
        Topology topology,
        Capacity capacity,
        @Nullable IdSet memoryNodes,
        Map<String, Long> totals,
        long swapBytes,
        List<Nic> nics) {
    public Machine narrowedTo(Capacity part, @Nullable IdSet someNodes) {
        return new Machine(topology, part, someNodes, totals, swapBytes, nics);
    }

    public Machine withNics(List<Nic> found) {
        return new Machine(topology, capacity, memoryNodes, totals, swapBytes, found);
    }
}
