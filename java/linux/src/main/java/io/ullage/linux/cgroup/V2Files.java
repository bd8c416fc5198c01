package io.ullage.linux.cgroup;

import static io.ullage.linux.cgroup.Controller.UNIFIED;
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
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Cgroup v2, where a controller's files exist only once every ancestor hands it down. */
public final class V2Files implements CgroupFiles {
    /** What the parent cgroup hands to the trees, if it has them. */
    private static final List<String> CONTROLLERS = List.of("cpu", "memory", "cpuset", "io", "pids", "hugetlb");

    private static final String UNLIMITED = "max";

    private static final String SUBTREE_CONTROL = "cgroup.subtree_control";

    private static final Duration WRITEBACK_WAIT = Duration.ofSeconds(3);

    private final MemoryReader memory = new MemoryReader();
    private boolean hasSqueezed;

    V2Files() {}

    public static List<String> available(Cgroup cgroup) {
        return KernelFiles.readWords(cgroup.file(UNIFIED, "cgroup.controllers"));
    }

    /** The controllers that the cgroup could hand to its children, and does not. */
    public static List<String> withheld(Cgroup cgroup) {
        List<String> enabled = KernelFiles.readWords(cgroup.file(UNIFIED, SUBTREE_CONTROL));
        return CONTROLLERS.stream()
                .filter(available(cgroup)::contains)
                .filter(name -> !enabled.contains(name))
                .toList();
    }

    public static void handDown(Cgroup cgroup, String controller, boolean enabled) {
        KernelFiles.write(cgroup.file(UNIFIED, SUBTREE_CONTROL), (enabled ? "+" : "-") + controller);
    }

    @Override
    public void initialise(Cgroup cgroup) {
        Path parent = requireNonNull(cgroup.directory(UNIFIED).getParent());
        List<String> present = available(cgroup);
        String missing = KernelFiles.readWords(parent.resolve("cgroup.controllers")).stream()
                .filter(name -> CONTROLLERS.contains(name) && !present.contains(name) && !name.equals("io"))
                .filter(name -> !name.equals("cpuset") || cgroup.has(Controller.CPUSET))
                .map(name -> "+" + name)
                .collect(Collectors.joining(" "));
        if (!missing.isEmpty()) {
            KernelFiles.write(parent.resolve(SUBTREE_CONTROL), missing);
        }
    }

    @Override
    public List<Knob> knobs(Cgroup cgroup, CgroupValues values) {
        var knobs = new KnobList(cgroup, values);
        if (!values.cpus().isEmpty()) {
            knobs.add(UNIFIED, "cpuset.cpus", file -> Knob.of(file, values.cpus()));
            knobs.add(UNIFIED, "cpuset.mems", file -> Knob.of(file, values.mems()));
        }
        knobs.addNumber(CgroupSetting.CPU_WEIGHT, UNIFIED, "cpu.weight", "");
        knobs.add(
                CgroupSetting.CPU_QUOTA_USEC,
                UNIFIED,
                "cpu.max",
                (file, quota) -> quotaKnob(
                        file, quota, values.get(CgroupSetting.CPU_PERIOD_USEC).orElseThrow()));
        knobs.add(
                CgroupSetting.MEMORY_MAX,
                UNIFIED,
                "memory.max",
                (file, cap) -> bytesKnob(file, cap).after(() -> makeRoomUnder(cgroup, cap)));
        knobs.add(CgroupSetting.MEMORY_MIN, UNIFIED, "memory.min", V2Files::bytesKnob);
        knobs.add(CgroupSetting.MEMORY_HIGH, UNIFIED, "memory.high", V2Files::bytesKnob);
        knobs.add(CgroupSetting.SWAP_MAX, UNIFIED, "memory.swap.max", V2Files::bytesKnob);
        knobs.addNumber(CgroupSetting.OOM_GROUP, UNIFIED, "memory.oom.group", "");
        knobs.addNumber(CgroupSetting.PIDS_MAX, UNIFIED, "pids.max", UNLIMITED);
        knobs.addHugePages("max");
        return knobs.toList();
    }

    /** systemd keeps a quota in hundredths of a CPU, rounded up, and that is no drift. */
    private static Knob quotaKnob(Path file, long quota, long period) {
        String exact = (quota == CgroupSetting.UNLIMITED ? UNLIMITED : quota) + " " + period;
        long rounded = CpuUnits.hundredthsOfQuota(quota, period) * period / 100;
        return new Knob(file, List.of(exact, rounded + " " + period), () -> KernelFiles.update(file, exact));
    }

    private static Knob bytesKnob(Path file, long bytes) {
        return Knob.of(file, bytes == CgroupSetting.UNLIMITED ? UNLIMITED : CgroupFiles.wholePages(bytes));
    }

    @Override
    public boolean setWeight(Cgroup cgroup, long millicores) {
        return KernelFiles.update(
                cgroup.file(UNIFIED, "cpu.weight"), CpuUnits.curvedWeight(CpuUnits.shares(millicores)));
    }

    @Override
    public boolean setQuota(Cgroup cgroup, @Nullable Long usec) {
        return cgroup.optionalFile(UNIFIED, "cpu.max")
                .map(file -> KernelFiles.update(file, quotaText(usec)))
                .orElse(false);
    }

    @Override
    public boolean setTreeQuota(Cgroup tree, TreeQuota quota, UndoScript undo) {
        Long wanted = quota.millicores();
        Long usec = wanted == null ? null : usecOf(Math.max(wanted, quota.leastMillicores()));
        Long resting = usecOf(quota.restingMillicores());
        // Until the first squeeze nothing is recorded, so that a start does not depend on it.
        hasSqueezed |= !Objects.equals(usec, resting);
        if (hasSqueezed) {
            undo.set(
                    UndoScript.When.DEATH,
                    "quota",
                    List.of(UndoScript.Step.write(tree.file(UNIFIED, "cpu.max"), quotaText(resting))));
        }
        return setQuota(tree, usec);
    }

    private static @Nullable Long usecOf(@Nullable Long millicores) {
        return millicores == null ? null : CpuUnits.quotaUsec(millicores, CpuUnits.DEFAULT_PERIOD_USEC);
    }

    private static String quotaText(@Nullable Long usec) {
        return (usec == null ? UNLIMITED : usec) + " " + CpuUnits.DEFAULT_PERIOD_USEC;
    }

    @Override
    public void forget(Cgroup removed) {}

    @Override
    public boolean setMemoryLimit(Cgroup cgroup, long bytes) {
        return KernelFiles.update(cgroup.file(UNIFIED, "memory.max"), CgroupFiles.wholePages(bytes));
    }

    @Override
    public boolean setMemoryLimits(Cgroup cgroup, MemoryLimits limits) {
        // A write to memory.high reclaims and gives up. One to memory.max reclaims and then kills, so it comes second.
        Path max = cgroup.file(UNIFIED, "memory.max");
        boolean wrote =
                KernelFiles.update(max.resolveSibling("memory.high"), CgroupFiles.wholePages(limits.highBytes()));
        long cap = CgroupFiles.wholePages(limits.maxBytes());
        if (cap < KernelFiles.readNumber(max).orElse(Long.MAX_VALUE) && usageOf(cgroup) > cap) {
            throw new KernelError("lower " + max + " below what is in use", LibC.EBUSY);
        }
        wrote |= setMemoryLimit(cgroup, cap);
        return wrote;
    }

    private static long usageOf(Cgroup cgroup) {
        return KernelFiles.readNumber(cgroup.file(UNIFIED, "memory.current")).orElse(0L);
    }

    /** Brings a cgroup's usage under a cap before that is written, since the write would kill to get it there. */
    private void makeRoomUnder(Cgroup cgroup, long cap) {
        if (cap == CgroupSetting.UNLIMITED || usageOf(cgroup) <= cap) {
            return;
        }
        requireRoomUnder(cgroup.directory(UNIFIED), cap);
        if (!Polling.until(WRITEBACK_WAIT, () -> {
            pressTo(cgroup, cap - cap / 32);
            return usageOf(cgroup) <= cap;
        })) {
            throw noRoomUnder(cgroup.directory(UNIFIED), cap);
        }
    }

    /** Has the kernel reclaim down to this much if it can, and kill nothing. */
    static void pressTo(Cgroup cgroup, long bytes) {
        Path high = cgroup.file(UNIFIED, "memory.high");
        String usual = KernelFiles.read(high).orElse(UNLIMITED);
        try {
            KernelFiles.write(high, bytes);
        } finally {
            KernelFiles.write(high, usual);
        }
    }

    @Override
    public boolean setCpus(Cgroup cgroup, IdSet cpus) {
        return cgroup.optionalFile(UNIFIED, "cpuset.cpus")
                .map(file -> KernelFiles.update(file, cpus))
                .orElse(false);
    }

    @Override
    public boolean setFrozen(Cgroup cgroup, boolean frozen) {
        return cgroup.optionalFile(UNIFIED, "cgroup.freeze")
                .map(file -> KernelFiles.update(file, frozen ? 1 : 0))
                .orElse(false);
    }

    @Override
    public Optional<Long> quotaMillicores(Path cpuDirectory) {
        List<String> quotaAndPeriod = KernelFiles.readWords(cpuDirectory.resolve("cpu.max"));
        return quotaAndPeriod.stream()
                .findFirst()
                .flatMap(KernelFiles::number)
                .map(quota -> CpuUnits.millicoresOfQuota(quota, Long.parseLong(quotaAndPeriod.get(1))));
    }

    @Override
    public Optional<Long> memoryLimit(Path memoryDirectory) {
        return KernelFiles.readNumber(memoryDirectory.resolve("memory.max"));
    }

    @Override
    public MemoryAccount memoryOf(Path memoryDirectory) {
        return memory.read(SampleFiles.row(memoryUseFiles(memoryDirectory))).account();
    }

    @Override
    public Optional<IdSet> effectiveCpus(Cgroup cgroup) {
        return nearest(cgroup, "cpuset.cpus.effective");
    }

    @Override
    public Optional<IdSet> effectiveMems(Cgroup cgroup) {
        return nearest(cgroup, "cpuset.mems.effective");
    }

    private static Optional<IdSet> nearest(Cgroup cgroup, String name) {
        return Cgroup.lineage(cgroup.directory(UNIFIED)).stream()
                .flatMap(directory -> KernelFiles.read(directory.resolve(name)).stream())
                .findFirst()
                .map(IdSet::parse);
    }

    @Override
    public Path cpuUsageFile(Cgroup cgroup, int levelsUp) {
        return Cgroup.above(cgroup.directory(UNIFIED), levelsUp).resolve("cpu.stat");
    }

    @Override
    public List<Path> memoryUseFiles(Path memoryDirectory) {
        return Stream.of("memory.current", "memory.stat", "memory.swap.current")
                .map(memoryDirectory::resolve)
                .toList();
    }

    @Override
    public List<Path> statisticsFiles(Cgroup cgroup) {
        return Stream.concat(
                        Stream.of("cpu.stat", "memory.events").map(name -> cgroup.file(UNIFIED, name)),
                        memoryUseFiles(cgroup.directory(UNIFIED)).stream())
                .toList();
    }
}
