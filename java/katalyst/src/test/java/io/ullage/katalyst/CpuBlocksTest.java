package io.ullage.katalyst;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.api.katalyst.CpuWire;
import io.ullage.core.nodesample.NodeResources;
import io.ullage.core.nodesample.Pool;
import io.ullage.core.topology.IdSet;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The checks by which Katalyst's CPU plugin refuses advice, over random states of that plugin. */
class CpuBlocksTest {
    private static final int PER_NODE = 8;

    @Test
    void thePluginWouldTakeAllAdvice() {
        for (int seed = 0; seed < 2000; seed++) {
            var random = new Random(seed);
            int nodeCount = 1 + random.nextInt(4);
            SortedMap<Integer, IdSet> nodes = new TreeMap<>();
            IntStream.range(0, nodeCount)
                    .forEach(node ->
                            nodes.put(node, IdSet.below((node + 1) * PER_NODE).minus(IdSet.below(node * PER_NODE))));
            IdSet all = IdSet.below(nodeCount * PER_NODE);
            IdSet reserve = IdSet.below(1 + random.nextInt(2));
            List<CpuBlocks.Holder> holders = new ArrayList<>(List.of(holder("reserve", "", "reserve", reserve)));
            IdSet free = all.minus(reserve);
            for (int pod = random.nextInt(6); pod > 0; pod--) {
                int node = random.nextInt(nodeCount);
                IdSet own = some(nodes.get(node).intersect(free), random);
                if (random.nextBoolean() && !own.isEmpty()) {
                    free = free.minus(own);
                    holders.add(holder("pod" + pod, "main", "dedicated", own));
                    holders.add(holder("pod" + pod, "side", "dedicated", own));
                } else {
                    holders.add(holder(
                            "pod" + pod,
                            "main",
                            List.of("share", "data", "reclaim", "share-NUMA" + node)
                                    .get(random.nextInt(4)),
                            own));
                }
            }
            // The advisor's own pools may be a round behind.
            List<Pool> pools = Stream.of("share", "data", "reclaim")
                    .filter(unused -> random.nextBoolean())
                    .map(name -> new Pool(name, some(all, random), 0))
                    .toList();
            CpuWire.CpuAdvice advice =
                    CpuBlocks.of(holders, new NodeResources(all, all, reserve, 0, 0, List.of(), nodes), pools);
            Map<String, CpuWire.CalculationInfo> infos = new HashMap<>();
            advice.getEntriesList()
                    .forEach(entry -> entry.getValue()
                            .getEntriesList()
                            .forEach(each -> infos.put(entry.getKey() + "/" + each.getContainer(), each.getValue())));
            checkBlocks(infos, nodeCount, seed);
            checkHolders(infos, holders, seed);
        }
    }

    private static void checkBlocks(Map<String, CpuWire.CalculationInfo> infos, int nodeCount, int seed) {
        Map<String, List<Long>> nodeAndSize = new HashMap<>();
        infos.values()
                .forEach(info -> info.getCalculationResultsByNumasMap()
                        .forEach((node, result) -> result.getBlocksList().forEach(block -> {
                            List<Long> said = List.of(node, block.getResult());
                            assertThat(nodeAndSize.computeIfAbsent(block.getBlockId(), unused -> said))
                                    .as("seed %d", seed)
                                    .isEqualTo(said);
                            assertThat(block.getOverlapTargetsList())
                                    .allMatch(target -> infos.containsKey(
                                            target.getOverlapTargetPoolName() + target.getOverlapTargetPodUid() + "/"
                                                    + target.getOverlapTargetContainerName()));
                        })));
        Map<Long, Long> byNode = nodeAndSize.values().stream()
                .collect(Collectors.toMap(pair -> pair.get(0), pair -> pair.get(1), Long::sum));
        assertThat(byNode)
                .as("seed %d", seed)
                .allSatisfy((node, size) -> assertThat(node == -1 || (node < nodeCount && size <= PER_NODE))
                        .isTrue());
        assertThat(byNode.values().stream().mapToLong(size -> size).sum())
                .isLessThanOrEqualTo((long) nodeCount * PER_NODE);
        assertThat(size(infos.get("reclaim/"))).as("seed %d", seed).isPositive();
    }

    private static void checkHolders(
            Map<String, CpuWire.CalculationInfo> infos, List<CpuBlocks.Holder> holders, int seed) {
        assertThat(infos.get("reserve/").getCalculationResultsByNumasMap())
                .as("seed %d", seed)
                .containsOnlyKeys(-1L);
        assertThat(infos.get("reserve/").getCalculationResultsByNumasOrThrow(-1).getBlocksList())
                .as("seed %d", seed)
                .hasSize(1);
        for (CpuBlocks.Holder holder : holders) {
            CpuWire.CalculationInfo info = infos.get(holder.key() + "/" + holder.container());
            if (holder.isDedicated() || holder.container().isEmpty()) {
                assertThat(size(info))
                        .as("seed %d", seed)
                        .isEqualTo(holder.cpus().size());
            } else {
                assertThat(size(infos.get(info.getOwnerPoolName() + "/")))
                        .as("seed %d", seed)
                        .isPositive();
            }
        }
    }

    private static long size(CpuWire.CalculationInfo info) {
        return info.getCalculationResultsByNumasMap().values().stream()
                .flatMap(result -> result.getBlocksList().stream())
                .mapToLong(CpuWire.Block::getResult)
                .sum();
    }

    private static IdSet some(IdSet cpus, Random random) {
        int inFour = random.nextInt(5);
        return IdSet.of(
                cpus.stream().filter(unused -> random.nextInt(4) < inFour).toArray());
    }

    private static CpuBlocks.Holder holder(String key, String container, String pool, IdSet cpus) {
        var info = CpuWire.AllocationInfo.newBuilder().setOwnerPoolName(pool);
        info.addTopologyAwareAssignmentsBuilder().setCpus(cpus.toString());
        return new CpuBlocks.Holder(key, container, info.build(), Optional::empty);
    }
}
