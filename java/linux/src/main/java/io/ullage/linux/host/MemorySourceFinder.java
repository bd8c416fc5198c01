package io.ullage.linux.host;

import static java.util.Objects.requireNonNull;

import io.ullage.core.journal.BackendKind;
import io.ullage.core.node.Machine;
import io.ullage.core.settings.Settings;
import io.ullage.core.workload.Level;
import io.ullage.linux.backend.LevelProbe;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.sampling.SampleFiles;
import io.ullage.linux.systemd.UnitCgroups;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the files from which the guard reads the services' memory. For one thread. */
final class MemorySourceFinder {
    private static final Path ZFS_ARC = Procfs.ROOT.resolve("spl/kstat/zfs/arcstats");

    private final LevelProbe levels;
    private final BackendKind kind;
    private final CgroupFiles files;
    private final List<Path> lineage;

    /** @param lineage the memory cgroup that holds the trees, and those above it */
    MemorySourceFinder(LevelProbe levels, BackendKind kind, CgroupFiles files, List<Path> lineage) {
        this.levels = levels;
        this.kind = kind;
        this.files = files;
        this.lineage = lineage;
    }

    /** @param limited the cgroup whose limit bounds capacity; null if the machine does */
    MemorySources find(Settings settings, Machine machine, @Nullable Path limited) {
        boolean capacityLimited = settings.capacity().memoryBytes() != null;
        long machineBytes = machine.capacity().memoryBytes();

        SampleFiles counted = capacityLimited
                ? levels.useOf(Level.SHARED)
                : SampleFiles.row(limited == null ? machineFiles() : files.memoryUseFiles(limited));
        return new MemorySources(
                counted,
                capacityLimited,
                capacityLimited || limited != null ? SampleFiles.NONE : cpulessNodes(settings, machine),
                kind,
                limited == null ? machineBytes : files.memoryLimit(limited).orElse(machineBytes),
                kind == BackendKind.PROCESS
                        ? List.of()
                        : capacityLimited
                                ? directoriesOf(counted)
                                : Optional.ofNullable(limited).or(this::root).stream()
                                        .toList(),
                floors(settings),
                SampleFiles.NONE);
    }

    /** The node's daemons may outgrow what the kubelet has reserved for them, so the machine is read too. */
    MemorySources findBelowKubelet(Settings settings, Machine machine, Path podTree) {
        MemorySources pods = find(settings, machine, podTree);
        return pods.capacityLimited() ? pods : pods.within(SampleFiles.row(machineFiles()));
    }

    private static List<Path> machineFiles() {
        return Stream.concat(
                        Stream.of(Procfs.MEMINFO, Procfs.VMSTAT),
                        Stream.of(ZFS_ARC).filter(Files::exists))
                .toList();
    }

    private static SampleFiles cpulessNodes(Settings settings, Machine machine) {
        return new SampleFiles(machine.topology().numaNodes().stream()
                .filter(node -> node.cpus().isEmpty()
                        && node.hasMemory()
                        && !settings.placement().cpulessMemory())
                .map(node -> List.of(Path.of("/sys/devices/system/node/node" + node.id(), "meminfo")))
                .toList());
    }

    private Optional<Path> root() {
        return lineage.stream().reduce((inner, outer) -> outer);
    }

    private static List<Path> directoriesOf(SampleFiles cgroups) {
        return cgroups.rows().stream()
                .flatMap(List::stream)
                .filter(file -> file.endsWith("memory.stat"))
                .map(file -> requireNonNull(file.getParent()))
                .toList();
    }

    /** A unit that does not run uses none of its floor. */
    private List<MemorySources.Floor> floors(Settings settings) {
        return settings.guard().memoryFloors().entrySet().stream()
                .map(floor -> new MemorySources.Floor(
                        floor.getValue(),
                        Stream.concat(lineage.stream().limit(1), root().stream())
                                .flatMap(top -> UnitCgroups.directoryOf(floor.getKey(), top).stream())
                                .findFirst()
                                .map(unit -> SampleFiles.row(files.memoryUseFiles(unit)))
                                .orElse(SampleFiles.NONE)))
                .toList();
    }
}
