package io.ullage.linux.backend;

import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.undo.BackendKind;
import io.ullage.core.undo.Change;
import io.ullage.core.workload.Capacity;
import io.ullage.core.workload.Level;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.CgroupMounts;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.process.BusyThreads;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.Procfs;
import io.ullage.linux.sampling.Sources;
import io.ullage.linux.topology.SysfsTopology;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * What lies around Ullage's workloads: how much there is, and where to read how much of it is in use. For each resource
 * the whole is the configured slice, or else the tightest limit above the agent, or else the machine. For one thread.
 */
public final class Surroundings {
    private static final int MAX_SIBLINGS = 32;

    private final Backend backend;
    private final Cgroup enclosure;
    private final CgroupFiles files;
    private final BusyThreads busyThreads = new BusyThreads();

    /** A limit, and how many levels above the enclosure it is set. */
    private record Bound(long amount, int levelsUp) {}

    /** The state of the surroundings at one moment. */
    public record Survey(Capacity capacity, Signals signals) {}

    public Surroundings(Change.Site site, Backend backend) {
        this.backend = backend;
        enclosure = site.backend() == BackendKind.PROCESS
                ? CgroupMounts.read().of(Procfs.ownPid())
                : Cgroup.fromText(site.enclosure());
        files = CgroupFiles.of(enclosure);
    }

    public Capacity capacity(Settings.Slice slice) {
        return survey(slice, false).capacity();
    }

    /** Stalls are looked for only while batch runs, since only then is there anyone to blame. */
    public Survey survey(Settings.Slice slice, boolean batchRuns) {
        IdSet online = SysfsTopology.ofThisMachine().onlineCpus();
        IdSet cpus = online.intersect(
                backend instanceof CgroupBackend
                        ? files.effectiveCpus(enclosure).orElse(online)
                        : ProcessPriorities.affinity(0));
        long machineMemory = Procfs.memoryBytes();
        Optional<Bound> quota = tightest(Controller.CPU, files::quotaMillis, cpus.size() * 1000L);
        Optional<Bound> memoryLimit = tightest(Controller.MEMORY, files::memoryLimit, machineMemory);
        Capacity capacity = new Capacity(
                        cpus,
                        quota.map(Bound::amount).orElse(cpus.size() * 1000L),
                        memoryLimit.map(Bound::amount).orElse(machineMemory))
                .within(slice);

        Sources batch = backend.useOf(Level.RECLAIMED);
        Supplier<Sources> own = () -> backend.useOf(Level.SHARED).plus(batch);
        boolean cpuSliced = slice.cpuMillis() != null;
        Sources cpu = cpuSliced ? own.get() : wholeCpu(quota, cpus.equals(online));
        Sources memory = slice.memoryBytes() != null
                ? own.get()
                : Sources.row(memoryLimit
                        .map(bound -> files.memoryUseFiles(
                                Cgroup.above(enclosure.folder(Controller.MEMORY), bound.levelsUp())))
                        .orElse(List.of(Procfs.MEMINFO, Procfs.VMSTAT)));
        // The root of v2 reports the same tick counts as /proc/stat.
        boolean coarse = !(backend instanceof CgroupBackend) || (enclosure.isV2() && !cpuSliced && quota.isEmpty());
        return new Survey(
                capacity, new Signals(cpu, coarse, memory, batch, batchRuns ? stalls(cpuSliced, cpus) : Map.of()));
    }

    private Optional<Bound> tightest(Controller controller, Function<Path, Optional<Long>> limitOf, long machine) {
        List<Path> lineage = enclosure.has(controller) ? Cgroup.lineage(enclosure.folder(controller)) : List.of();
        // Of equal limits the outer one is the tighter, since more counts against it.
        return IntStream.range(0, lineage.size())
                .boxed()
                .flatMap(level -> limitOf.apply(lineage.get(level)).map(amount -> new Bound(amount, level)).stream())
                .filter(bound -> bound.amount() < machine)
                .min(Comparator.comparingLong(Bound::amount).thenComparingInt(bound -> -bound.levelsUp()));
    }

    private Sources wholeCpu(Optional<Bound> quota, boolean onAllCpus) {
        Sources perCpu = Sources.row(List.of(Procfs.CPU_TIMES));
        if (!enclosure.has(Controller.CPUACCT) || (quota.isEmpty() && !(backend instanceof CgroupBackend))) {
            return perCpu;
        }
        Path usage =
                files.cpuUsageFile(enclosure, quota.map(Bound::levelsUp).orElse(onAllCpus ? Integer.MAX_VALUE : 0));
        return Files.exists(usage) ? Sources.row(List.of(usage)) : perCpu; // The root of v2 has none before Linux 5.8.
    }

    /** PSI for batch's siblings; and the busiest threads of the protected processes that no sibling holds. */
    private Map<String, Path> stalls(boolean sliced, IdSet cpus) {
        if (!(backend instanceof CgroupBackend cgroups)
                || cgroups.treeOf(Level.SHARED)
                        .optionalFile(Controller.UNIFIED, "cpu.pressure")
                        .flatMap(KernelFiles::read)
                        .isEmpty()) {
            return busyThreads.step(
                    () -> sliced ? backend.pidsOf(Level.SHARED) : allBut(backend.pidsOf(Level.RECLAIMED)), cpus);
        }
        Path unified = enclosure.folder(Controller.UNIFIED);
        Path batch = cgroups.treeOf(Level.RECLAIMED).folder(Controller.UNIFIED);
        Map<String, Path> stalls =
                new HashMap<>(sliced ? Map.of() : busyThreads.step(() -> Cgroup.pidsIn(unified), cpus));
        (sliced ? List.of(cgroups.treeOf(Level.SHARED).folder(Controller.UNIFIED)) : KernelFiles.subfolders(unified))
                .stream()
                        .filter(sibling -> !sibling.equals(batch)
                                && KernelFiles.readAfter(sibling.resolve("cgroup.events"), "populated")
                                        .contains("1"))
                        .map(sibling -> Map.entry(
                                sibling,
                                KernelFiles.readAfter(sibling.resolve("cpu.stat"), "usage_usec").stream()
                                        .findFirst()
                                        .flatMap(KernelFiles::number)
                                        .orElse(0L)))
                        .sorted(Map.Entry.<Path, Long>comparingByValue().reversed())
                        .limit(MAX_SIBLINGS)
                        .forEach(busy -> stalls.put(
                                "cgroup " + busy.getKey().getFileName(),
                                busy.getKey().resolve("cpu.pressure")));
        return stalls;
    }

    private static List<Integer> allBut(Set<Integer> pids) {
        return Procfs.pids().stream().filter(pid -> !pids.contains(pid)).toList();
    }
}
