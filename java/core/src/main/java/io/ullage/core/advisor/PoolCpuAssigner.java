package io.ullage.core.advisor;

import static java.util.Objects.requireNonNull;

import io.ullage.core.nodesample.NodeResources;
import io.ullage.core.topology.IdSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Turns blocks into CPUs. A pool keeps what it had, so that resizing one moves no other. */
final class PoolCpuAssigner {
    private PoolCpuAssigner() {}

    /** The shared CPUs in the order in which they are given out: whole cores, from each NUMA node in turn. */
    static List<Integer> order(NodeResources resources) {
        List<List<IdSet>> coresByNode = resources.nodes().values().stream()
                .map(node -> resources.cores().stream().filter(node::intersects).toList())
                .toList();
        Set<Integer> order = new LinkedHashSet<>();
        for (int turn = 0; turn < resources.cores().size(); turn++) {
            for (List<IdSet> cores : coresByNode) {
                if (turn < cores.size()) {
                    cores.get(turn).stream()
                            .filter(resources.shared()::contains)
                            .forEach(order::add);
                }
            }
        }
        resources.shared().stream().forEach(order::add);
        return List.copyOf(order);
    }

    /** @param order the CPUs that the blocks divide */
    static Map<String, IdSet> place(Blocks blocks, List<Integer> order, Map<String, IdSet> before) {
        Map<String, Integer> sizes = new LinkedHashMap<>();
        blocks.all().forEach(block -> sizes.merge(block.owners().get(0), block.size(), Integer::sum));
        Map<String, IdSet> pools = new LinkedHashMap<>();
        IdSet free = IdSet.of(order.stream().mapToInt(Integer::intValue));
        for (Map.Entry<String, Integer> pool : sizes.entrySet()) {
            IdSet kept = first(pool.getValue(), free.intersect(before.getOrDefault(pool.getKey(), IdSet.EMPTY)), order);
            pools.put(pool.getKey(), kept);
            free = free.minus(kept);
        }
        for (Map.Entry<String, IdSet> pool : pools.entrySet()) {
            IdSet gained = first(
                    requireNonNull(sizes.get(pool.getKey())) - pool.getValue().size(), free, order);
            pool.setValue(pool.getValue().union(gained));
            free = free.minus(gained);
        }
        for (Blocks.Block block : blocks.all()) {
            IdSet host = requireNonNull(pools.get(block.owners().get(0)));
            for (String guest : block.owners().subList(1, block.owners().size())) {
                IdSet kept = first(block.size(), host.intersect(before.getOrDefault(guest, IdSet.EMPTY)), order);
                pools.merge(
                        guest, kept.union(first(block.size() - kept.size(), host.minus(kept), order)), IdSet::union);
            }
        }
        return pools;
    }

    private static IdSet first(int count, IdSet among, List<Integer> order) {
        return count >= among.size()
                ? among
                : IdSet.of(order.stream()
                        .mapToInt(Integer::intValue)
                        .filter(among::contains)
                        .limit(count));
    }
}
