package io.ullage.linux.cgroup;

import static io.ullage.linux.cgroup.Controller.UNIFIED;

import io.ullage.core.cgroup.CgroupValues;
import io.ullage.core.topology.IdSet;
import io.ullage.linux.kernel.KernelFiles;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Cgroup v2, where a controller's files exist only once every ancestor hands it down. */
public final class V2Files implements CgroupFiles {
    /** What the enclosure must hand to the trees. Within them, only the first two are needed. */
    public static final List<String> CONTROLLERS = List.of("cpu", "memory", "cpuset", "io");

    private static final String SUBTREE_CONTROL = "cgroup.subtree_control";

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
        if (!available(cgroup).containsAll(CONTROLLERS.subList(0, 2))) {
            KernelFiles.write(cgroup.folder(UNIFIED).resolveSibling(SUBTREE_CONTROL), "+cpu +memory");
        }
    }

    @Override
    public boolean setWeight(Cgroup cgroup, CgroupValues values) {
        return KernelFiles.update(cgroup.file(UNIFIED, "cpu.weight"), values.cpuWeight());
    }

    @Override
    public boolean setQuota(Cgroup cgroup, @Nullable Long usec) {
        return cgroup.optionalFile(UNIFIED, "cpu.max")
                .map(file -> KernelFiles.update(file, (usec == null ? "max" : usec) + " " + CgroupValues.PERIOD_USEC))
                .orElse(false);
    }

    @Override
    public void forget(Cgroup removed) {}

    @Override
    public boolean setMemoryLimit(Cgroup cgroup, long bytes) {
        return KernelFiles.update(cgroup.file(UNIFIED, "memory.max"), CgroupFiles.wholePages(bytes));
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
    public Optional<Long> quotaMillis(Path cpuFolder) {
        List<String> quotaAndPeriod = KernelFiles.readWords(cpuFolder.resolve("cpu.max"));
        return quotaAndPeriod.stream()
                .findFirst()
                .flatMap(KernelFiles::number)
                .map(quota -> quota * 1000 / Long.parseLong(quotaAndPeriod.get(1)));
    }

    @Override
    public Optional<Long> memoryLimit(Path memoryFolder) {
        return KernelFiles.readNumber(memoryFolder.resolve("memory.max"));
    }

    @Override
    public Optional<IdSet> effectiveCpus(Cgroup cgroup) {
        return Cgroup.lineage(cgroup.folder(UNIFIED)).stream()
                .flatMap(folder -> KernelFiles.read(folder.resolve("cpuset.cpus.effective")).stream())
                .findFirst()
                .map(IdSet::parse);
    }

    @Override
    public Path cpuUsageFile(Cgroup cgroup, int levelsUp) {
        return Cgroup.above(cgroup.folder(UNIFIED), levelsUp).resolve("cpu.stat");
    }

    @Override
    public List<Path> memoryUseFiles(Path memoryFolder) {
        return List.of(memoryFolder.resolve("memory.current"), memoryFolder.resolve("memory.stat"));
    }

    @Override
    public List<Path> statisticsFiles(Cgroup cgroup) {
        return Stream.of("cpu.stat", "memory.current", "memory.stat", "memory.events")
                .map(name -> cgroup.file(UNIFIED, name))
                .toList();
    }
}
