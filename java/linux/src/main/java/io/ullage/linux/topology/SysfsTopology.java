package io.ullage.linux.topology;

import io.ullage.core.failure.Failure;
import io.ullage.core.topology.IdSet;
import io.ullage.core.topology.Topology;
import io.ullage.linux.kernel.KernelFiles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * Reads a topology from sysfs alone. Ids there are sparse, repeated or -1, so CPUs are grouped by their sibling sets.
 */
public final class SysfsTopology {
    private final Path sys;
    private final Path cpus;
    private final IdSet online;

    /** @param root the directory that holds {@code sys/} */
    public SysfsTopology(Path root) {
        sys = root.resolve("sys");
        cpus = sys.resolve("devices/system/cpu");
        online = readList(cpus.resolve("online"))
                .orElseGet(() -> IdSet.of(numbered(cpus, "cpu")
                        .filter(cpu ->
                                !KernelFiles.read(cpu(cpu).resolve("online")).equals(Optional.of("0")))
                        .toArray()));
        if (online.isEmpty()) {
            throw Failure.badInput("no CPUs under " + cpus + "; the root must be a directory that holds sys/");
        }
    }

    public static SysfsTopology ofThisMachine() {
        return new SysfsTopology(Path.of("/"));
    }

    public IdSet onlineCpus() {
        return online;
    }

    public Topology read() {
        return new Topology(
                online,
                groups(cpu -> siblings(cpu, "core_siblings").or(() -> Optional.of(online))),
                cores(),
                groups(this::l3Of),
                efficiencyCpus(),
                numaNodes(),
                nics());
    }

    public List<IdSet> cores() {
        return groups(cpu -> siblings(cpu, "thread_siblings").or(() -> Optional.of(IdSet.of(cpu))));
    }

    private List<IdSet> groups(IntFunction<Optional<IdSet>> groupOf) {
        return online.stream()
                .mapToObj(groupOf)
                .flatMap(Optional::stream)
                .distinct()
                .sorted(Comparator.comparingInt(IdSet::first))
                .toList();
    }

    private Optional<IdSet> siblings(int cpu, String name) {
        return readCpus(cpu(cpu).resolve("topology"), name + "_list", name).filter(set -> set.contains(cpu));
    }

    private Optional<IdSet> l3Of(int cpu) {
        return KernelFiles.subdirectories(cpu(cpu).resolve("cache")).stream()
                .filter(cache -> KernelFiles.read(cache.resolve("level")).equals(Optional.of("3")))
                .findFirst()
                .flatMap(cache -> readCpus(cache, "shared_cpu_list", "shared_cpu_map"))
                .filter(set -> set.contains(cpu));
    }

    /**
     * Intel names them; Arm gives a capacity; otherwise the base frequency tells, where the top one also varies by
     * luck.
     */
    private IdSet efficiencyCpus() {
        return readList(sys.resolve("devices/cpu_atom/cpus"))
                .map(online::intersect)
                .or(() -> slowerBy("cpu_capacity"))
                .or(() -> slowerBy("cpufreq/base_frequency"))
                .orElse(IdSet.EMPTY);
    }

    private Optional<IdSet> slowerBy(String file) {
        Map<Integer, Long> speeds = new HashMap<>();
        online.stream()
                .forEach(cpu ->
                        KernelFiles.readNumber(cpu(cpu).resolve(file)).ifPresent(speed -> speeds.put(cpu, speed)));
        long fastest = speeds.values().stream().max(Long::compare).orElse(0L);
        return Optional.of(IdSet.of(online.stream()
                        .filter(cpu -> speeds.getOrDefault(cpu, fastest) < fastest * 0.85)
                        .toArray()))
                .filter(slow -> !slow.isEmpty());
    }

    public List<Topology.NumaNode> numaNodes() {
        Path nodes = sys.resolve("devices/system/node");
        return numbered(nodes, "node")
                .mapToObj(id -> {
                    Path node = nodes.resolve("node" + id);
                    Long memory = KernelFiles.readLines(node.resolve("meminfo")).stream()
                            .filter(line -> line.contains("MemTotal:"))
                            .findFirst()
                            .flatMap(line -> KernelFiles.number(line.replaceAll(".*:|kB|\\s", "")))
                            .map(kibibytes -> kibibytes * 1024)
                            .orElse(null);
                    return new Topology.NumaNode(
                            id,
                            readCpus(node, "cpulist", "cpumap").orElse(IdSet.EMPTY),
                            memory,
                            hugePageBytes(node),
                            KernelFiles.readWords(node.resolve("distance")).stream()
                                    .flatMap(word -> KernelFiles.number(word).stream())
                                    .map(Long::intValue)
                                    .toList());
                })
                .toList();
    }

    private static Map<Long, Long> hugePageBytes(Path node) {
        Map<Long, Long> bytes = new TreeMap<>();
        for (String size : KernelFiles.list(node.resolve("hugepages"))) {
            KernelFiles.number(size.replaceAll("^hugepages-|kB$", ""))
                    .ifPresent(kibibytes -> bytes.put(
                            kibibytes * 1024,
                            kibibytes
                                    * 1024
                                    * KernelFiles.readNumber(node.resolve("hugepages/" + size + "/nr_hugepages"))
                                            .orElse(0L)));
        }
        return bytes;
    }

    /** The interfaces that have hardware behind them. */
    private List<Topology.Nic> nics() {
        Path net = sys.resolve("class/net");
        return KernelFiles.list(net).stream()
                .filter(name -> Files.exists(net.resolve(name).resolve("device")))
                .map(name -> new Topology.Nic(
                        name,
                        numaNodeOf(net.resolve(name)).orElse(null),
                        speedOf(net.resolve(name)).orElse(null)))
                .toList();
    }

    /** A virtio device has its node on its PCI parent. */
    public static Optional<Integer> numaNodeOf(Path nic) {
        return KernelFiles.readNumber(nic.resolve("device/numa_node"))
                .or(() -> KernelFiles.readNumber(nic.resolve("device/../numa_node")))
                .filter(id -> id >= 0)
                .map(Long::intValue);
    }

    /** Negative, empty and unreadable all mean unknown. */
    public static Optional<Integer> speedOf(Path nic) {
        return KernelFiles.readNumber(nic.resolve("speed")).map(Long::intValue).filter(mbps -> mbps > 0);
    }

    private Optional<IdSet> readCpus(Path directory, String list, String mask) {
        return readList(directory.resolve(list))
                .or(() -> KernelFiles.read(directory.resolve(mask))
                        .filter(text -> text.matches("[0-9a-f][0-9a-f,]*"))
                        .map(IdSet::parseMask))
                .map(online::intersect);
    }

    private static Optional<IdSet> readList(Path file) {
        return KernelFiles.read(file).filter(text -> !text.isEmpty()).map(IdSet::parse);
    }

    private static IntStream numbered(Path directory, String prefix) {
        return KernelFiles.list(directory).stream()
                .filter(name -> name.matches(prefix + "\\d{1,5}"))
                .mapToInt(name -> Integer.parseInt(name.substring(prefix.length())))
                .sorted();
    }

    private Path cpu(int id) {
        return cpus.resolve("cpu" + id);
    }
}
