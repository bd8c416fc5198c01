package io.ullage.linux.cgroup;

import io.ullage.core.cgroup.CgroupSetting;
import io.ullage.core.cgroup.CgroupValues;
import io.ullage.core.failure.Failure;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.lending.MemoryLimits;
import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.topology.IdSet;
import io.ullage.ffi.LibC;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.undo.UndoScript;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What differs between v1 and v2. Each setter reads first, writes only a difference, and returns whether it wrote. */
public interface CgroupFiles {
    static CgroupFiles of(Cgroup cgroup) {
        return of(cgroup.backendKind());
    }

    static CgroupFiles of(BackendKind kind) {
        return kind == BackendKind.CGROUP_V2 ? new V2Files() : new V1Files();
    }

    /** Readies a new cgroup whose parent is ready. */
    void initialise(Cgroup cgroup);

    /** The files that these values go to, in an order that the kernel accepts. */
    List<Knob> knobs(Cgroup cgroup, CgroupValues values);

    boolean setWeight(Cgroup cgroup, long millicores);

    /** @param usec in each default period; null for no cap */
    boolean setQuota(Cgroup cgroup, @Nullable Long usec);

    /** Drops what is remembered about a cgroup that has been removed. */
    void forget(Cgroup removed);

    /** A cap that the cgroup is meant to die at: on v2 the write kills if it cannot reclaim enough. */
    boolean setMemoryLimit(Cgroup cgroup, long bytes);

    /**
     * Reclaims in the caller, so it may block. It never kills: if the cgroup cannot be brought down that far yet, it
     * fails with EBUSY.
     */
    boolean setMemoryLimits(Cgroup cgroup, MemoryLimits limits);

    /** Does nothing where there is no cpuset controller. */
    boolean setCpus(Cgroup cgroup, IdSet cpus);

    /** Does nothing where there is no freezer. */
    boolean setFrozen(Cgroup cgroup, boolean frozen);

    Optional<Long> quotaMillicores(Path cpuDirectory);

    Optional<Long> memoryLimit(Path memoryDirectory);

    /** An empty account for a cgroup that is not there. */
    MemoryAccount memoryOf(Path memoryDirectory);

    Optional<IdSet> effectiveCpus(Cgroup cgroup);

    Optional<IdSet> effectiveMems(Cgroup cgroup);

    /** The file with the CPU time of the cgroup that is {@code levelsUp} above this one. */
    Path cpuUsageFile(Cgroup cgroup, int levelsUp);

    /** The files from which a {@link MemoryAccount} is read, the one with the usage first. */
    List<Path> memoryUseFiles(Path memoryDirectory);

    default Optional<Long> memoryUsage(Path memoryDirectory) {
        return KernelFiles.readNumber(memoryUseFiles(memoryDirectory).get(0));
    }

    /** Every file that the sampler reads, less PSI. */
    List<Path> statisticsFiles(Cgroup cgroup);

    default List<Path> sampleFiles(Cgroup cgroup) {
        Stream<Path> pressure = Stream.of("cpu", "memory", "io")
                .flatMap(resource -> cgroup.optionalFile(Controller.UNIFIED, resource + ".pressure").stream());
        return Stream.concat(statisticsFiles(cgroup).stream(), pressure).toList();
    }

    /** The few that give CPU time and memory. */
    default List<Path> useFiles(Cgroup cgroup) {
        return Stream.concat(
                        Stream.of(cpuUsageFile(cgroup, 0)),
                        memoryUseFiles(cgroup.directory(Controller.MEMORY)).stream())
                .toList();
    }

    default void setValues(Cgroup cgroup, CgroupValues values) {
        knobs(cgroup, values).forEach(knob -> knob.setter().run());
    }

    /** Fails if the cgroup holds more than this cap even if all its doubtful memory can be dropped. */
    default void requireRoomUnder(Path memoryDirectory, long cap) {
        MemoryAccount account = cap == CgroupSetting.UNLIMITED ? MemoryAccount.NONE : memoryOf(memoryDirectory);
        if (account.heldAtLeast() - account.doubtful() > Math.max(0, cap)) {
            throw noRoomUnder(memoryDirectory, cap);
        }
    }

    default Failure noRoomUnder(Path memoryDirectory, long cap) {
        MemoryAccount account = memoryOf(memoryDirectory);
        return Failure.failed(
                "cannot cap %s at %s, since it holds %s that cannot be reclaimed; free some first, or allow more"
                        .formatted(
                                memoryDirectory, Amounts.bytes(cap), Amounts.bytes(account.held() + account.dirty())));
    }

    /**
     * Puts a cgroup behind its siblings for CPU and disk.
     *
     * @param useIdle whether to use {@code cpu.idle}, where the kernel has it, or only the least weight
     */
    default boolean setLowestPriority(Cgroup cgroup, boolean useIdle) {
        Optional<Path> idle = cgroup.optionalFile(Controller.CPU, "cpu.idle");
        boolean wrote =
                idle.map(file -> KernelFiles.update(file, useIdle ? 1 : 0)).orElse(false);
        if (!useIdle || idle.isEmpty()) { // The kernel refuses a weight while cpu.idle is set.
            wrote |= setWeight(cgroup, 0);
        }
        wrote |= cgroup.optionalFile(Controller.BLKIO, "io.weight")
                .map(file -> KernelFiles.update(file, "default 1"))
                .orElse(false);
        // Each scheduler has a file of its own.
        for (String name : List.of("io.bfq.weight", "blkio.bfq.weight")) {
            wrote |= cgroup.optionalFile(Controller.BLKIO, name)
                    .filter(file -> !KernelFiles.readWords(file).contains("1"))
                    .map(file -> KernelFiles.update(file, 1))
                    .orElse(false);
        }
        for (String name : List.of("io.prio.class", "blkio.prio.class")) {
            wrote |= cgroup.optionalFile(Controller.BLKIO, name)
                    .map(file -> KernelFiles.update(file, "idle"))
                    .orElse(false);
        }
        return wrote;
    }

    static boolean isIdle(Cgroup cgroup) {
        return cgroup.optionalFile(Controller.CPU, "cpu.idle")
                        .flatMap(KernelFiles::readNumber)
                        .orElse(0L)
                == 1;
    }

    /** Returns whether it is neither in the idle class nor of the least weight. */
    static boolean isRaised(Cgroup cgroup) {
        return !isIdle(cgroup) && KernelFiles.readNumber(weightFile(cgroup)).orElse(0L) > 2;
    }

    /** Returns whether it has the weight of a new cgroup, or none yet. */
    static boolean hasDefaultWeight(Cgroup cgroup) {
        return KernelFiles.readNumber(weightFile(cgroup))
                .map(weight -> weight == (cgroup.isV2() ? 100 : 1024))
                .orElse(true);
    }

    static Path weightFile(Cgroup cgroup) {
        return cgroup.file(Controller.CPU, cgroup.isV2() ? "cpu.weight" : "cpu.shares");
    }

    /** Undoes {@link #setLowestPriority}, but for the CPU weight. */
    default void setUsualPriority(Cgroup cgroup) {
        cgroup.optionalFile(Controller.CPU, "cpu.idle").ifPresent(file -> KernelFiles.update(file, 0));
        Map.of(
                        "io.weight",
                        "default 100",
                        "io.bfq.weight",
                        "100",
                        "blkio.bfq.weight",
                        "100",
                        "io.prio.class",
                        "no-change",
                        "blkio.prio.class",
                        "no-change")
                .forEach((name, usual) ->
                        cgroup.optionalFile(Controller.BLKIO, name).ifPresent(file -> KernelFiles.update(file, usual)));
    }

    /** Caps a tree so that any cgroup can still be made in it, and records the undoing. Repeat it every second. */
    boolean setTreeQuota(Cgroup tree, TreeQuota quota, UndoScript undo);

    /** @param exactly false if all its page cache may go where the kernel cannot take an amount */
    static void reclaim(Cgroup cgroup, long bytes, boolean exactly) {
        try {
            cgroup.optionalFile(Controller.MEMORY, "memory.reclaim")
                    .ifPresentOrElse(
                            file -> KernelFiles.write(file, bytes),
                            () -> cgroup.optionalFile(Controller.MEMORY, "memory.force_empty")
                                    .filter(unused -> !exactly)
                                    .ifPresent(file -> KernelFiles.write(file, 0)));
        } catch (KernelError e) {
            if (!e.isGone() && e.errno() != LibC.EAGAIN) { // It had less to give.
                throw e;
            }
        }
    }

    /** Memory limits read back rounded down to a page. */
    static long wholePages(long bytes) {
        return bytes - bytes % LibC.getpagesize();
    }
}
