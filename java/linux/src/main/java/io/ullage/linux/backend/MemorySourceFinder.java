package io.ullage.linux.backend;

import static java.util.Objects.requireNonNull;

import io.ullage.core.node.Machine;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.settings.Settings;
import io.ullage.core.undo.BackendKind;
import io.ullage.core.workload.Level;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.process.Procfs;
import io.ullage.linux.sampling.Sources;
import io.ullage.linux.systemd.Units;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the files from which the guard reads the services' memory. For one thread. */
final class MemorySourceFinder {
    private static final Path ZFS_ARC = Procfs.ROOT.resolve("spl/kstat/zfs/arcstats");
    private static final int MAX_DEPTH = 4;
    private static final int MAX_CGROUPS = 256;
    private static final long LEAST_SHARED_BYTES = 16 * Amounts.MIB;

    private final Backend backend;
    private final BackendKind kind;
    private final CgroupFiles files;
    private final List<Path> lineage;
    private long mappedBytes;

    /** @param lineage the memory cgroup that holds the trees, and those above it */
    MemorySourceFinder(Backend backend, BackendKind kind, CgroupFiles files, List<Path> lineage) {
        this.backend = backend;
        this.kind = kind;
        this.files = files;
        this.lineage = lineage;
    }

    /**
     * @param limited the cgroup whose limit bounds capacity; null if the machine does
     * @param thorough whether to read each service's cgroup again
     */
    MemorySources find(Settings settings, Machine machine, @Nullable Path limited, boolean thorough) {
        boolean sliced = settings.capacity().memoryBytes() != null;
        long machineBytes = machine.capacity().memoryBytes();
        if (thorough && kind != BackendKind.PROCESS) {
            mappedBytes = mappedBelow(
                    sliced ? servicesTree() : Optional.ofNullable(limited).or(this::root));
        }
        Sources counted = sliced
                ? backend.useOf(Level.SHARED)
                : Sources.row(limited == null ? machineFiles() : files.memoryUseFiles(limited));
        return new MemorySources(
                counted,
                sliced,
                sliced || limited != null ? Sources.NONE : cpulessNodes(settings, machine),
                kind,
                limited == null ? machineBytes : files.memoryLimit(limited).orElse(machineBytes),
                mappedBytes,
                floors(settings));
    }

    private static List<Path> machineFiles() {
        return Stream.concat(
                        Stream.of(Procfs.MEMINFO, Procfs.VMSTAT),
                        Stream.of(ZFS_ARC).filter(Files::exists))
                .toList();
    }

    private static Sources cpulessNodes(Settings settings, Machine machine) {
        return new Sources(machine.topology().numaNodes().stream()
                .filter(node -> node.cpus().isEmpty()
                        && node.hasMemory()
                        && !settings.placement().cpulessMemory())
                .map(node -> List.of(Path.of("/sys/devices/system/node/node" + node.id(), "meminfo")))
                .toList());
    }

    private Optional<Path> root() {
        return lineage.stream().reduce((inner, outer) -> outer);
    }

    private Optional<Path> servicesTree() {
        return backend.useOf(Level.SHARED).rows().stream()
                .flatMap(List::stream)
                .filter(file -> file.endsWith("memory.stat"))
                .map(file -> requireNonNull(file.getParent()))
                .findFirst();
    }

    /**
     * The kernel counts mapped shared memory among mapped files, so an account takes all shared memory off that figure.
     * One service's tmpfs files would then hide another's mappings, unless each is read by itself.
     */
    private long mappedBelow(Optional<Path> top) {
        if (top.isEmpty() || Procfs.bytesIn(Procfs.MEMINFO, "Shmem").orElse(0L) < LEAST_SHARED_BYTES) {
            return 0;
        }
        Set<Path> batch = backend.batchCgroups().stream()
                .map(cgroup -> cgroup.folder(Controller.MEMORY))
                .collect(Collectors.toSet());
        long sum = servicesIn(top.get(), batch, 0)
                .limit(MAX_CGROUPS)
                .mapToLong(folder -> files.memoryOf(folder).mapped())
                .sum();
        return sum - sum % Amounts.MIB;
    }

    private static Stream<Path> servicesIn(Path folder, Set<Path> batch, int depth) {
        if (batch.contains(folder)) {
            return Stream.empty();
        }
        return depth == MAX_DEPTH || KernelFiles.countSubfolders(folder) <= 0
                ? Stream.of(folder)
                : KernelFiles.subfolders(folder).stream().flatMap(child -> servicesIn(child, batch, depth + 1));
    }

    /** A unit that does not run uses none of its floor. */
    private List<MemorySources.Floor> floors(Settings settings) {
        return settings.guard().memoryFloors().entrySet().stream()
                .map(floor -> new MemorySources.Floor(
                        floor.getValue(),
                        Stream.concat(lineage.stream().limit(1), root().stream())
                                .flatMap(top -> Units.folderOf(floor.getKey(), top).stream())
                                .findFirst()
                                .map(unit -> Sources.row(files.memoryUseFiles(unit)))
                                .orElse(Sources.NONE)))
                .toList();
    }
}
