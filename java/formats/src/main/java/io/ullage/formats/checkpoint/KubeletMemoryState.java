package io.ullage.formats.checkpoint;

import io.ullage.core.node.Node;
import io.ullage.core.placement.MemoryAllocator;
import io.ullage.core.quantity.Quantity;
import io.ullage.core.topology.IdSet;
import io.ullage.core.topology.Topology;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Resources;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** {@code memory_manager_state}. */
record KubeletMemoryState(
        String policyName,
        Map<Integer, NumaNode> machineState,
        Map<String, Map<String, List<Block>>> entries,
        long checksum)
        implements GoCheckpoint {
    static final String FORMAT = "kubelet-memory";

    record NumaNode(
            int numberOfAssignments,
            Map<String, Table> memoryMap,
            @Nullable List<Integer> cells) {
        @Override
        public String toString() {
            return "<*>{NumberOfAssignments:(int)%d MemoryMap:(map[v1.ResourceName]*state.MemoryTable)%s Cells:([]int)%s}"
                    .formatted(numberOfAssignments, GoCheckpoint.print(memoryMap), GoCheckpoint.print(cells));
        }
    }

    record Table(long total, long systemReserved, long allocatable, long reserved, long free) {
        @Override
        public String toString() {
            return "<*>{TotalMemSize:(uint64)%d SystemReserved:(uint64)%d Allocatable:(uint64)%d Reserved:(uint64)%d Free:(uint64)%d}"
                    .formatted(total, systemReserved, allocatable, reserved, free);
        }
    }

    record Block(List<Integer> numaAffinity, String type, long size) {
        @Override
        public String toString() {
            return "{NUMAAffinity:([]int)%s Type:(v1.ResourceName)%s Size:(uint64)%d}"
                    .formatted(GoCheckpoint.print(numaAffinity), type, size);
        }
    }

    KubeletMemoryState {
        entries = Objects.requireNonNullElse(entries, Map.of());
    }

    static KubeletMemoryState of(List<Allocation> allocations, Node node) {
        Map<String, Map<String, List<Block>>> entries = GoCheckpoint.byContainer(
                allocations,
                holding -> !holding.memory().isEmpty(),
                holding -> holding.memory().names().stream()
                        .map(type -> new Block(
                                holding.share().memoryNodes().stream().boxed().toList(),
                                type,
                                holding.memory().amount(type)))
                        .toList());
        List<Block> blocks = entries.values().stream()
                .flatMap(containers -> containers.values().stream())
                .flatMap(List::stream)
                .toList();
        boolean isStatic = node.settings().placement().staticMemory();
        var book = new MemoryAllocator(node, allocations);
        Map<Integer, NumaNode> nodes = new TreeMap<>();
        for (int zone = 0; isStatic && zone < node.zones().count(); zone++) {
            int id = node.zones().node(zone).id();
            long assignments = blocks.stream()
                    .filter(block -> block.numaAffinity().contains(id))
                    .count();
            IdSet cells = node.zones().nodesOf(book.groupOf(zone).union(IdSet.of(zone)));
            nodes.put(
                    id,
                    new NumaNode(
                            (int) assignments,
                            tables(node, book, zone),
                            cells.stream().boxed().toList()));
        }
        var unsealed = new KubeletMemoryState(isStatic ? "Static" : "None", nodes, entries, 0);
        return new KubeletMemoryState(unsealed.policyName, nodes, entries, GoCheckpoint.fnv1a(unsealed.dump()));
    }

    private static Map<String, Table> tables(Node node, MemoryAllocator book, int zone) {
        Topology.NumaNode numa = node.zones().node(zone);
        Resources reserved = node.settings().reservations().memoryOn(numa.id());
        Map<String, Long> totals =
                new HashMap<>(Map.of(Resources.MEMORY, Objects.requireNonNullElse(numa.memoryBytes(), 0L)));
        numa.hugePageBytes().forEach((page, bytes) -> totals.put(Resources.hugePages(page), bytes));
        Map<String, Table> tables = new TreeMap<>();
        totals.forEach((type, total) -> {
            long allocatable = node.allocatableByZone(type)[zone];
            long free = book.free(type, zone);
            tables.put(type, new Table(total, reserved.amount(type), allocatable, allocatable - free, free));
        });
        return tables;
    }

    @Override
    public String dump() {
        return "(*state.MemoryManagerCheckpoint){PolicyName:(string)%s MachineState:(state.NUMANodeMap)%s Entries:(state.ContainerMemoryAssignments)%s Checksum:(checksum.Checksum)0}"
                .formatted(policyName, GoCheckpoint.print(machineState), GoCheckpoint.print(entries));
    }

    @Override
    public Map<String, String> facts() {
        return Map.of("policyName", policyName);
    }

    @Override
    public List<Checkpoint.Holding> holdings() {
        List<Checkpoint.Holding> holdings = new ArrayList<>();
        entries.forEach((uid, containers) -> containers.forEach((container, blocks) -> {
            IdSet nodes = IdSet.of(blocks.stream()
                    .flatMap(block -> block.numaAffinity().stream())
                    .mapToInt(Integer::intValue));
            Resources memory = Resources.parse(blocks.stream()
                    .collect(Collectors.toMap(
                            Block::type, block -> Quantity.ofBytes(block.size()).toString())));
            holdings.add(new Checkpoint.Holding(uid, null, container, Grant.Share.NONE.withMemory(nodes), memory));
        }));
        return holdings;
    }
}
