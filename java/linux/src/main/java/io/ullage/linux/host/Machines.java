package io.ullage.linux.host;

import io.ullage.core.failure.Failure;
import io.ullage.core.lending.Capacity;
import io.ullage.core.node.Machine;
import io.ullage.core.node.Node;
import io.ullage.core.settings.Reservations;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.topology.Topology;
import io.ullage.core.workload.Resources;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.network.LiveNics;
import io.ullage.linux.network.SysfsNics;
import io.ullage.linux.topology.SysfsTopology;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads what a machine has, from this one's sysfs and procfs or from a recording of them. */
public final class Machines {
    private Machines() {}

    /**
     * The whole machine, but for its NICs.
     *
     * @param root the directory that holds {@code sys/} and {@code proc/}
     * @param storage a directory on the disk that counts as ephemeral storage, or one that would be; null if none does
     */
    public static Machine read(Path root, Topology topology, @Nullable Path storage) {
        Path meminfo = root.resolve("proc/meminfo");
        long memory = Procfs.bytesIn(meminfo, "MemTotal")
                .orElseGet(() -> topology.numaNodes().stream()
                        .map(Topology.NumaNode::memoryBytes)
                        .filter(Objects::nonNull)
                        .mapToLong(Long::longValue)
                        .sum());
        if (memory == 0) {
            throw Failure.badInput(
                    "neither " + meminfo + " nor any NUMA node says how much memory there is; record that file too");
        }
        Map<String, Long> totals = new HashMap<>(Map.of(Resources.MEMORY, memory));
        Stream.of("pid_max", "threads-max")
                .flatMap(name -> KernelFiles.readNumber(root.resolve("proc/sys/kernel/" + name)).stream())
                .forEach(limit -> totals.merge(Reservations.PIDS, limit, Math::min));
        Stream.iterate(storage, Objects::nonNull, Path::getParent)
                .filter(Files::exists)
                .findFirst()
                .ifPresent(directory ->
                        totals.put(Resources.STORAGE, directory.toFile().getTotalSpace()));
        IdSet cpus = topology.onlineCpus();
        return new Machine(
                topology,
                new Capacity(cpus, cpus.size() * 1000L, memory),
                null,
                totals,
                Procfs.bytesIn(meminfo, "SwapTotal").orElse(0L),
                List.of());
    }

    /** What an agent that had the whole machine would make of it under these settings. */
    public static Node nodeOf(Path root, Settings settings, @Nullable Path storage, Consumer<String> problems) {
        Machine whole = read(root, new SysfsTopology(root).read(), storage)
                .withNics(
                        root.equals(Path.of("/"))
                                ? LiveNics.find(settings.network(), problems)
                                : new SysfsNics(root.resolve("sys"), settings.network(), null).read(null));
        return new Node(whole.narrowedTo(whole.capacity().within(settings.capacity()), null), settings);
    }
}
