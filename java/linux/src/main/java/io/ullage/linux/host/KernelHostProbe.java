package io.ullage.linux.host;

import io.ullage.core.journal.BackendKind;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.lending.Capacity;
import io.ullage.core.network.Nic;
import io.ullage.core.node.Machine;
import io.ullage.core.settings.NetworkSettings;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.topology.Topology;
import io.ullage.core.workload.Level;
import io.ullage.linux.backend.LevelProbe;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.CgroupMounts;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.network.LiveNics;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.sampling.SampleFiles;
import io.ullage.linux.topology.SysfsTopology;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Reads this machine. For each resource the whole is the configured slice, or else the tightest limit above the agent,
 * or else the machine. For one thread.
 */
public final class KernelHostProbe implements HostProbe {

    private final LevelProbe levels;
    private final boolean hasCgroups;
    private final Cgroup parentCgroup;
    private final CgroupFiles files;
    private final List<Path> cpuLineage;
    private final List<Path> memoryLineage;
    private final MemorySourceFinder memorySources;
    private final Path storage;
    private final Consumer<String> problems;
    private Machine whole;
    private List<Nic> nics = List.of();
    private @Nullable NetworkSettings nicsFoundUnder;

    /** A limit, and how many levels above the parent cgroup it is set. */
    private record Bound(long amount, int levelsUp) {}

    /** @param storage a directory on the disk that counts as ephemeral storage */
    public KernelHostProbe(
            JournalEntry.CgroupLocation location, LevelProbe levels, Path storage, Consumer<String> problems) {
        this.problems = problems;
        this.storage = storage;
        this.levels = levels;
        hasCgroups = location.backend() != BackendKind.PROCESS;
        parentCgroup = hasCgroups
                ? Cgroup.fromText(location.parentCgroup())
                : CgroupMounts.read().of(Procfs.ownPid());
        files = CgroupFiles.of(parentCgroup);
        cpuLineage = lineageIn(Controller.CPU);
        memoryLineage = lineageIn(Controller.MEMORY);
        memorySources = new MemorySourceFinder(levels, location.backend(), files, memoryLineage);
        whole = readMachine(SysfsTopology.ofThisMachine().read());
    }

    private Machine readMachine(Topology topology) {
        Machine machine = Machines.read(Path.of("/"), topology, storage);
        return machine.narrowedTo(
                machine.capacity(),
                files.effectiveMems(parentCgroup)
                        .filter(nodes -> !nodes.isEmpty())
                        .orElse(null));
    }

    private List<Path> lineageIn(Controller controller) {
        return parentCgroup.has(controller) ? Cgroup.lineage(parentCgroup.directory(controller)) : List.of();
    }

    /** CPUs are looked at every time. The rest of the machine is when they have changed, or when asked. */
    @Override
    public HostState read(Settings settings, boolean thorough) {
        Settings.Slice slice = settings.capacity();
        if (thorough || !settings.network().equals(nicsFoundUnder)) {
            nics = LiveNics.find(settings.network(), problems);
            nicsFoundUnder = settings.network();
        }
        SysfsTopology sysfs = SysfsTopology.ofThisMachine();
        IdSet online = sysfs.onlineCpus();
        if (!online.equals(whole.topology().onlineCpus())) {
            whole = readMachine(sysfs.read());
        } else if (thorough) {
            whole = readMachine(whole.topology().withNodes(sysfs.numaNodes()));
        }
        IdSet cpus = online.intersect(
                hasCgroups ? files.effectiveCpus(parentCgroup).orElse(online) : ProcessPriorities.affinity(0));
        long machineMemory = whole.capacity().memoryBytes();
        Optional<Bound> quota = tightest(cpuLineage, files::quotaMillicores, cpus.size() * 1000L);
        Optional<Bound> memoryLimit = tightest(memoryLineage, files::memoryLimit, machineMemory);
        Capacity capacity = new Capacity(
                        cpus,
                        quota.map(Bound::amount).orElse(cpus.size() * 1000L),
                        memoryLimit.map(Bound::amount).orElse(machineMemory))
                .within(slice);

        SampleFiles batch = levels.useOf(Level.RECLAIMED);
        boolean capacityLimited = slice.millicores() != null;
        SampleFiles cpu =
                capacityLimited ? levels.useOf(Level.SHARED).plus(batch) : wholeCpu(quota, cpus.equals(online));
        // The kubelet's limit bounds the loan, but not capacity, from which its reservations are yet to be taken.
        MemorySources memory = levels.podTree()
                .map(tree -> tree.directory(Controller.MEMORY))
                .filter(tree -> files.memoryLimit(tree).orElse(Long.MAX_VALUE)
                        < memoryLimit.map(Bound::amount).orElse(machineMemory))
                .map(tree -> memorySources.findBelowKubelet(settings, whole, tree))
                .orElseGet(() -> memorySources.find(
                        settings,
                        whole,
                        memoryLimit
                                .map(bound -> memoryLineage.get(bound.levelsUp()))
                                .orElse(null)));

        // The root of v2 reports the same tick counts as /proc/stat.
        boolean coarse = !hasCgroups || (parentCgroup.isV2() && !capacityLimited && quota.isEmpty());
        return new HostState(
                whole.narrowedTo(capacity, whole.memoryNodes()).withNics(nics),
                new GuardSources(cpu, coarse, memory, batch, capacityLimited, capacityLimited || quota.isPresent()));
    }

    private static Optional<Bound> tightest(List<Path> lineage, Function<Path, Optional<Long>> limitOf, long machine) {

        // Of equal limits the outer one is the tighter, since more counts against it.
        return IntStream.range(0, lineage.size())
                .boxed()
                .flatMap(level -> limitOf.apply(lineage.get(level)).map(amount -> new Bound(amount, level)).stream())
                .filter(bound -> bound.amount() < machine)
                .min(Comparator.comparingLong(Bound::amount).thenComparingInt(bound -> -bound.levelsUp()));
    }

    private SampleFiles wholeCpu(Optional<Bound> quota, boolean onAllCpus) {

        if (!parentCgroup.has(Controller.CPUACCT) || (quota.isEmpty() && !hasCgroups)) {
            return GuardSources.PER_CPU;
        }
        Path usage =
                files.cpuUsageFile(parentCgroup, quota.map(Bound::levelsUp).orElse(onAllCpus ? Integer.MAX_VALUE : 0));
        return Files.exists(usage)
                ? SampleFiles.row(List.of(usage))
                : GuardSources.PER_CPU; // The root of v2 has none before Linux 5.8.
    }
}
