package io.ullage.linux.cgroup;

import static io.ullage.linux.cgroup.Controller.CPU;
import static io.ullage.linux.cgroup.Controller.CPUACCT;
import static io.ullage.linux.cgroup.Controller.CPUSET;
import static io.ullage.linux.cgroup.Controller.FREEZER;
import static io.ullage.linux.cgroup.Controller.MEMORY;
import static java.util.Objects.requireNonNull;

import io.ullage.core.cgroup.CgroupSetting;
import io.ullage.core.cgroup.CgroupValues;
import io.ullage.core.cgroup.CpuUnits;
import io.ullage.core.lending.MemoryLimits;
import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.topology.IdSet;
import io.ullage.ffi.LibC;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.sampling.MemoryReader;
import io.ullage.linux.sampling.SampleFiles;
import io.ullage.linux.undo.UndoScript;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Cgroup v1, where a child may never have more than its parent and so the order of writes matters. */
final class V1Files implements CgroupFiles {
    static final String QUOTA = "cpu.cfs_quota_us";
    private static final String CPUS = "cpuset.cpus";
    private static final String MEMS = "cpuset.mems";
    static final String PERIOD = "cpu.cfs_period_us";
    private static final String LIMIT = "memory.limit_in_bytes";
    private static final String LIMIT_WITH_SWAP = "memory.memsw.limit_in_bytes";
    static final long NO_QUOTA = -1;

    /** Dentries that have been dropped are freed a little later, and dirty pages once they are written. */
    private static final Duration RELEASE_WAIT = Duration.ofSeconds(1);

    /** The quotas that were asked for, parents first. A squeeze above one lowers it for a while. */
    private final SortedMap<String, Long> wantedQuotas = new TreeMap<>();

    private final MemoryReader memory = new MemoryReader();
    private final V1JobQuotas jobQuotas = new V1JobQuotas(this, directory -> wantedQuotas.get(directory.toString()));

    @Override
    public void initialise(Cgroup cgroup) {
        // A new cpuset is empty, and takes no task until it has CPUs and memory nodes.
        for (String name : List.of(CPUS, MEMS)) {
            cgroup.optionalFile(CPUSET, name)
                    .filter(file -> KernelFiles.readWords(file).isEmpty())
                    .ifPresent(file -> KernelFiles.write(
                            file,
                            KernelFiles.read(cgroup.directory(CPUSET).resolveSibling(name))
                                    .orElse("")));
        }
    }

    @Override
    public List<Knob> knobs(Cgroup cgroup, CgroupValues values) {
        var knobs = new KnobList(cgroup, values);
        addCpuset(knobs, CPUS, values.cpus());
        addCpuset(knobs, MEMS, values.mems());
        knobs.addNumber(CgroupSetting.CPU_SHARES, CPU, "cpu.shares", "");
        // The kernel checks quota and period one at a time, and only no quota at all goes with every period.
        knobs.add(
                CgroupSetting.CPU_PERIOD_USEC,
                CPU,
                PERIOD,
                (file, period) ->
                        Knob.of(file, period).after(() -> KernelFiles.write(file.resolveSibling(QUOTA), NO_QUOTA)));
        if (!isSqueezedAsAsked(cgroup, values)) {
            knobs.add(CgroupSetting.CPU_QUOTA_USEC, CPU, QUOTA, (file, quota) -> quotaKnob(cgroup, file, quota));
        }
        knobs.add(
                CgroupSetting.MEMORY_MAX,
                MEMORY,
                LIMIT,
                (file, cap) -> Knob.of(file, readBack(cap), () -> setCap(file, cap))
                        .after(() -> {
                            requireRoomUnder(cgroup.directory(MEMORY), cap);
                            cgroup.optionalFile(MEMORY, LIMIT_WITH_SWAP)
                                    .filter(withSwap ->
                                            KernelFiles.readNumber(withSwap).orElse(0L) < readBack(cap))
                                    .ifPresent(withSwap -> KernelFiles.write(withSwap, readBack(cap)));
                        }));
        // Here swap can only be all or nothing.
        knobs.add(
                CgroupSetting.SWAP_MAX,
                MEMORY,
                LIMIT_WITH_SWAP,
                (file, swap) -> Knob.of(
                        file,
                        readBack(
                                swap == CgroupSetting.UNLIMITED
                                        ? swap
                                        : values.get(CgroupSetting.MEMORY_MAX).orElse(CgroupSetting.UNLIMITED))));
        knobs.addNumber(CgroupSetting.PIDS_MAX, Controller.PIDS, "pids.max", "max");
        knobs.addHugePages("limit_in_bytes");
        return knobs.toList();
    }

    private Knob quotaKnob(Cgroup cgroup, Path file, long quota) {
        return Knob.of(
                file,
                quota == CgroupSetting.UNLIMITED ? NO_QUOTA : withinAncestors(cgroup.directory(CPU), quota),
                () -> setQuota(cgroup, quota == CgroupSetting.UNLIMITED ? null : quota));
    }

    /** During a squeeze a job's file is the guard's, which will put back what was last asked for. */
    private synchronized boolean isSqueezedAsAsked(Cgroup cgroup, CgroupValues values) {
        return cgroup.has(CPU)
                && jobQuotas.covers(cgroup.directory(CPU))
                && values.limit(CgroupSetting.CPU_QUOTA_USEC)
                        .equals(Optional.ofNullable(
                                wantedQuotas.get(cgroup.directory(CPU).toString())));
    }

    /** Only the kernel knows how much of its own memory it can drop. It keeps the old cap if that is too little. */
    private void setCap(Path file, long cap) {
        if (!Polling.until(RELEASE_WAIT, () -> takesCap(file, cap))) {
            throw noRoomUnder(requireNonNull(file.getParent()), cap);
        }
    }

    private static boolean takesCap(Path file, long cap) {
        try {
            KernelFiles.update(file, readBack(cap));
            return true;
        } catch (KernelError e) {
            if (e.errno() != LibC.EBUSY) {
                throw e;
            }
            return false;
        }
    }

    private static long readBack(long cap) {
        return CgroupFiles.wholePages(cap == CgroupSetting.UNLIMITED ? Long.MAX_VALUE : cap);
    }

    /** Nothing is inherited here, so a cgroup with no set of its own is given its parent's. */
    private static void addCpuset(KnobList knobs, String name, IdSet own) {
        knobs.add(
                CPUSET,
                name,
                file -> own.isEmpty()
                        ? Knob.of(file, idsIn(requireNonNull(file.getParent()).resolveSibling(name)))
                        : Knob.of(file, own, () -> setIds(requireNonNull(file.getParent()), name, own)));
    }

    @Override
    public boolean setWeight(Cgroup cgroup, long millicores) {
        return KernelFiles.update(cgroup.file(CPU, "cpu.shares"), CpuUnits.shares(millicores));
    }

    @Override
    public synchronized boolean setQuota(Cgroup cgroup, @Nullable Long usec) {
        Path directory = cgroup.directory(CPU);
        long quota = usec == null ? NO_QUOTA : withinAncestors(directory, usec);
        wantedQuotas.compute(directory.toString(), (unused, earlier) -> usec);
        if (KernelFiles.readNumber(directory.resolve(QUOTA)).equals(Optional.of(quota))) {
            return false;
        }
        List<String> below = List.copyOf(quotasBelow(directory).keySet());
        // Lower from the bottom up, then raise from the top down.
        for (int i = below.size() - 1; i >= 0 && quota != NO_QUOTA; i--) {
            Path file = Path.of(below.get(i), QUOTA);
            if (KernelFiles.readNumber(file).orElse(NO_QUOTA) > quota) {
                KernelError.unlessGone(() -> KernelFiles.write(file, quota));
            }
        }
        KernelFiles.write(directory.resolve(QUOTA), quota);
        quotasBelow(directory)
                .forEach((child, wanted) -> KernelError.unlessGone(
                        () -> KernelFiles.update(Path.of(child, QUOTA), withinAncestors(Path.of(child), wanted))));
        return true;
    }

    /** Catching up with a new job is no repair. The root keeps no quota, which would refuse a child a larger one. */
    @Override
    public synchronized boolean setTreeQuota(Cgroup tree, TreeQuota quota, UndoScript undo) {
        boolean wrote = tree.optionalFile(CPU, QUOTA)
                .map(file -> KernelFiles.update(file, NO_QUOTA))
                .orElse(false);
        jobQuotas.set(tree, quota, undo, System.nanoTime());
        return wrote;
    }

    private SortedMap<String, Long> quotasBelow(Path directory) {
        return wantedQuotas.subMap(directory + "/", directory + "/" + Character.MAX_VALUE);
    }

    @Override
    public synchronized void forget(Cgroup removed) {
        wantedQuotas.remove(removed.directory(CPU).toString());
        quotasBelow(removed.directory(CPU)).clear();
    }

    private long withinAncestors(Path directory, long usec) {
        return Cgroup.lineage(directory).stream()
                .skip(1)
                .flatMap(above -> quotaMillicores(above).stream())
                .map(millicores -> CpuUnits.quotaUsec(
                        millicores,
                        KernelFiles.readNumber(directory.resolve(PERIOD)).orElse(CpuUnits.DEFAULT_PERIOD_USEC)))
                .reduce(usec, Math::min);
    }

    @Override
    public boolean setMemoryLimit(Cgroup cgroup, long bytes) {
        return KernelFiles.update(cgroup.file(MEMORY, LIMIT), CgroupFiles.wholePages(bytes));
    }

    @Override
    public boolean setMemoryLimits(Cgroup cgroup, MemoryLimits limits) {
        return setMemoryLimit(cgroup, limits.highBytes());
    }

    @Override
    public boolean setCpus(Cgroup cgroup, IdSet cpus) {
        return cgroup.has(CPUSET) && setIds(cgroup.directory(CPUSET), CPUS, cpus);
    }

    private static boolean setIds(Path top, String name, IdSet ids) {
        if (idsIn(top.resolve(name)).equals(ids)) {
            return false;
        }
        // Through the union: grow from the top down, then shrink from the bottom up. Children may be anyone's.
        List<Path> tree = KernelFiles.walk(top);
        if (tree.size() > 1) {
            tree.forEach(directory -> KernelError.unlessGone(() -> KernelFiles.update(
                    directory.resolve(name), idsIn(directory.resolve(name)).union(ids))));
        }
        Collections.reverse(tree);
        tree.forEach(directory -> KernelError.unlessGone(() -> KernelFiles.write(directory.resolve(name), ids)));
        return true;
    }

    private static IdSet idsIn(Path file) {
        return IdSet.parse(KernelFiles.read(file).orElse(""));
    }

    @Override
    public boolean setFrozen(Cgroup cgroup, boolean frozen) {
        // FREEZING counts as frozen: the request stands.
        Optional<Path> state = cgroup.optionalFile(FREEZER, "freezer.state")
                .filter(file -> KernelFiles.readWords(file).contains("THAWED") == frozen);
        state.ifPresent(file -> KernelFiles.write(file, frozen ? "FROZEN" : "THAWED"));
        return state.isPresent();
    }

    @Override
    public Optional<Long> quotaMillicores(Path cpuDirectory) {
        return KernelFiles.readNumber(cpuDirectory.resolve(QUOTA))
                .filter(quota -> quota > 0)
                .flatMap(quota -> KernelFiles.readNumber(cpuDirectory.resolve(PERIOD))
                        .map(period -> CpuUnits.millicoresOfQuota(quota, period)));
    }

    @Override
    public Optional<Long> memoryLimit(Path memoryDirectory) {
        return KernelFiles.readNumber(memoryDirectory.resolve(LIMIT)).filter(bytes -> bytes < 1L << 62);
    }

    @Override
    public Optional<IdSet> effectiveCpus(Cgroup cgroup) {
        return cgroup.optionalFile(CPUSET, "cpuset.effective_cpus")
                .flatMap(KernelFiles::read)
                .map(IdSet::parse);
    }

    @Override
    public Optional<IdSet> effectiveMems(Cgroup cgroup) {
        return cgroup.optionalFile(CPUSET, "cpuset.effective_mems").map(V1Files::idsIn);
    }

    @Override
    public MemoryAccount memoryOf(Path memoryDirectory) {
        return memory.read(SampleFiles.row(memoryUseFiles(memoryDirectory))).account();
    }

    @Override
    public Path cpuUsageFile(Cgroup cgroup, int levelsUp) {
        return Cgroup.above(cgroup.directory(CPUACCT), levelsUp).resolve("cpuacct.usage");
    }

    @Override
    public List<Path> memoryUseFiles(Path memoryDirectory) {
        return Stream.of("usage_in_bytes", "stat", "kmem.usage_in_bytes", "kmem.tcp.usage_in_bytes")
                .map(name -> memoryDirectory.resolve("memory." + name))
                .toList();
    }

    @Override
    public List<Path> statisticsFiles(Cgroup cgroup) {
        return Stream.concat(
                        Stream.of(
                                cgroup.file(CPU, "cpu.stat"),
                                cgroup.file(CPUACCT, "cpuacct.usage"),
                                cgroup.file(MEMORY, "memory.oom_control")),
                        memoryUseFiles(cgroup.directory(MEMORY)).stream())
                .toList();
    }
}
