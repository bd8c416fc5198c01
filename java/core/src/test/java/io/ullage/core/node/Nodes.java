package io.ullage.core.node;

import io.ullage.core.lending.Capacity;
import io.ullage.core.placement.Devices;
import io.ullage.core.settings.CgroupSettings;
import io.ullage.core.settings.PlacementSettings;
import io.ullage.core.settings.PlacementSettings.CpuOption;
import io.ullage.core.settings.PlacementSettings.TopologyOption;
import io.ullage.core.settings.PlacementSettings.TopologyPolicy;
import io.ullage.core.settings.Reservations;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.topology.Topology;
import io.ullage.core.workload.Device;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Machines for tests. A core is two neighbouring CPUs, a socket two nodes, and a node has 8Gi and 1Gi of huge pages.
 */
public final class Nodes {
    public static final long GIB = 1L << 30;

    private Nodes() {}

    public static Machine machine(int nodes, int cpusPerNode) {
        return machine(IntStream.range(0, nodes)
                .mapToObj(id ->
                        numaNode(id, IdSet.of(IntStream.range(id * cpusPerNode, (id + 1) * cpusPerNode)), 9 * GIB))
                .toList());
    }

    public static Topology.NumaNode numaNode(int id, IdSet cpus, long bytes, Integer... distances) {
        return new Topology.NumaNode(id, cpus, bytes, Map.of(2L << 20, Math.min(bytes, GIB)), List.of(distances));
    }

    public static Machine machine(List<Topology.NumaNode> nodes) {
        IdSet cpus = IdSet.unionOf(nodes.stream().map(Topology.NumaNode::cpus));
        List<IdSet> sockets = IntStream.range(0, (nodes.size() + 1) / 2)
                .mapToObj(
                        i -> IdSet.unionOf(nodes.stream().skip(2L * i).limit(2).map(Topology.NumaNode::cpus)))
                .filter(set -> !set.isEmpty())
                .toList();
        List<IdSet> cores = cpus.stream()
                .mapToObj(cpu -> IdSet.of(cpu, cpu ^ 1).intersect(cpus))
                .distinct()
                .toList();
        long memory = nodes.stream().mapToLong(Topology.NumaNode::memoryBytes).sum();
        return new Machine(
                new Topology(cpus, sockets, cores, List.of(), IdSet.EMPTY, nodes, List.of()),
                new Capacity(cpus, cpus.size() * 1000L, memory),
                null,
                Map.of("memory", memory),
                2 * GIB,
                List.of());
    }

    /**
     * @param words any of a topology policy, the options, {@code Static}, {@code pod}, {@code no-static},
     *     {@code cpuless} and {@code reserve=CPUS}
     */
    public static Settings settings(String words) {
        List<String> given = List.of(Objects.toString(words, "").split(" +"));
        Predicate<Enum<?>> isGiven = constant -> given.contains(PlacementSettings.label(constant));
        var placement = new PlacementSettings(
                !given.contains("no-static"),
                Arrays.stream(CpuOption.values()).filter(isGiven).collect(Collectors.toSet()),
                given.contains("Static"),
                given.contains("cpuless"),
                Arrays.stream(TopologyPolicy.values())
                        .filter(isGiven)
                        .findFirst()
                        .orElse(TopologyPolicy.NONE),
                given.contains("pod"),
                Arrays.stream(TopologyOption.values()).filter(isGiven).collect(Collectors.toSet()));
        IdSet reserved = IdSet.unionOf(
                given.stream().filter(word -> word.startsWith("reserve=")).map(word -> IdSet.parse(word.substring(8))));
        return settings(
                placement,
                new Reservations(
                        Reservations.Reservation.NONE,
                        Reservations.Reservation.NONE,
                        reserved,
                        Map.of(),
                        Map.of(),
                        true),
                CgroupSettings.DEFAULTS);
    }

    public static Settings settings(PlacementSettings placement, Reservations reservations, CgroupSettings cgroups) {
        Settings usual = Settings.DEFAULTS;
        return new Settings(
                usual.capacity(),
                usual.backend(),
                12,
                usual.guard(),
                usual.sampleInterval(),
                placement,
                reservations,
                cgroups,
                usual.network(),
                usual.sockets(),
                usual.access(),
                usual.advisor(),
                usual.eviction(),
                usual.disk(),
                usual.kubernetes());
    }

    /** One healthy {@code x.io/gpu} on each of these nodes, named g0, g1 and so on. */
    public static Devices gpus(int... nodes) {
        return new Devices(
                Map.of(
                        "x.io/gpu",
                        IntStream.range(0, nodes.length)
                                .mapToObj(i -> new Devices.Offer(new Device("g" + i, IdSet.of(nodes[i])), true))
                                .toList()),
                Devices.NONE.preferred());
    }
}
