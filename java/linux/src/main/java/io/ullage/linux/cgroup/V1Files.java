package io.ullage.linux.cgroup;

import static io.ullage.linux.cgroup.Controller.CPU;
import static io.ullage.linux.cgroup.Controller.CPUACCT;
import static io.ullage.linux.cgroup.Controller.CPUSET;
import static io.ullage.linux.cgroup.Controller.FREEZER;
import static io.ullage.linux.cgroup.Controller.MEMORY;
import static java.util.Objects.requireNonNull;

import io.ullage.core.cgroup.CgroupValues;
import io.ullage.core.topology.IdSet;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.kernel.KernelFiles;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Cgroup v1, where a child may never have more than its parent and so the order of writes matters. */
final class V1Files implements CgroupFiles {
    private static final String QUOTA = "cpu.cfs_quota_us";
    private static final String CPUS = "cpuset.cpus";
    private static final long NO_QUOTA = -1;

    /** The quotas that were asked for, parents first. A squeeze above one lowers it for a while. */
    private final SortedMap<Path, Long> wantedQuotas = new TreeMap<>();

    @Override
    public void initialise(Cgroup cgroup) {
        // A new cpuset is empty, and takes no task until it has CPUs and memory nodes.
        for (String name : List.of(CPUS, "cpuset.mems")) {
            cgroup.optionalFile(CPUSET, name)
                    .filter(file -> KernelFiles.readWords(file).isEmpty())
                    .ifPresent(file -> KernelFiles.write(
                            file,
                            KernelFiles.read(cgroup.folder(CPUSET).resolveSibling(name))
                                    .orElse("")));
        }
    }

    @Override
    public boolean setWeight(Cgroup cgroup, CgroupValues values) {
        return KernelFiles.update(cgroup.file(CPU, "cpu.shares"), values.cpuShares());
    }

    @Override
    public synchronized boolean setQuota(Cgroup cgroup, @Nullable Long usec) {
        Path folder = cgroup.folder(CPU);
        long quota = usec == null ? NO_QUOTA : withinAncestors(folder, usec);
        wantedQuotas.compute(folder, (unused, earlier) -> usec);
        if (KernelFiles.readNumber(folder.resolve(QUOTA)).equals(Optional.of(quota))) {
            return false;
        }
        List<Path> below = new ArrayList<>(wantedQuotas.keySet().stream()
                .filter(path -> path.startsWith(folder) && !path.equals(folder))
                .toList());
        // Lower from the bottom up, then raise from the top down.
        for (int i = below.size() - 1; i >= 0 && quota != NO_QUOTA; i--) {
            Path file = below.get(i).resolve(QUOTA);
            if (KernelFiles.readNumber(file).orElse(NO_QUOTA) > quota) {
                KernelError.unlessGone(() -> KernelFiles.write(file, quota));
            }
        }
        KernelFiles.write(folder.resolve(QUOTA), quota);
        for (Path child : below) {
            long raised = withinAncestors(child, requireNonNull(wantedQuotas.get(child)));
            KernelError.unlessGone(() -> KernelFiles.update(child.resolve(QUOTA), raised));
        }
        return true;
    }

    @Override
    public synchronized void forget(Cgroup removed) {
        wantedQuotas.keySet().removeIf(path -> path.startsWith(removed.folder(CPU)));
    }

    private long withinAncestors(Path folder, long usec) {
        return Cgroup.lineage(folder).stream()
                .skip(1)
                .flatMap(above -> quotaMillis(above).stream())
                .map(CgroupValues::quotaUsec)
                .reduce(usec, Math::min);
    }

    @Override
    public boolean setMemoryLimit(Cgroup cgroup, long bytes) {
        return KernelFiles.update(cgroup.file(MEMORY, "memory.limit_in_bytes"), CgroupFiles.wholePages(bytes));
    }

    @Override
    public boolean setCpus(Cgroup cgroup, IdSet cpus) {
        if (!cgroup.has(CPUSET) || cpusOf(cgroup.folder(CPUSET)).equals(cpus)) {
            return false;
        }
        // Through the union: grow from the top down, then shrink from the bottom up. Children may be anyone's.
        List<Path> tree = KernelFiles.walk(cgroup.folder(CPUSET));
        if (tree.size() > 1) {
            tree.forEach(folder -> KernelError.unlessGone(() ->
                    KernelFiles.update(folder.resolve(CPUS), cpusOf(folder).union(cpus))));
        }
        Collections.reverse(tree);
        tree.forEach(folder -> KernelError.unlessGone(() -> KernelFiles.write(folder.resolve(CPUS), cpus)));
        return true;
    }

    private static IdSet cpusOf(Path folder) {
        return IdSet.parse(KernelFiles.read(folder.resolve(CPUS)).orElse(""));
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
    public Optional<Long> quotaMillis(Path cpuFolder) {
        return KernelFiles.readNumber(cpuFolder.resolve(QUOTA))
                .filter(quota -> quota > 0)
                .flatMap(quota -> KernelFiles.readNumber(cpuFolder.resolve("cpu.cfs_period_us"))
                        .map(period -> quota * 1000 / period));
    }

    @Override
    public Optional<Long> memoryLimit(Path memoryFolder) {
        return KernelFiles.readNumber(memoryFolder.resolve("memory.limit_in_bytes"))
                .filter(bytes -> bytes < 1L << 62);
    }

    @Override
    public Optional<IdSet> effectiveCpus(Cgroup cgroup) {
        return cgroup.optionalFile(CPUSET, "cpuset.effective_cpus")
                .flatMap(KernelFiles::read)
                .map(IdSet::parse);
    }

    @Override
    public Path cpuUsageFile(Cgroup cgroup, int levelsUp) {
        return Cgroup.above(cgroup.folder(CPUACCT), levelsUp).resolve("cpuacct.usage");
    }

    @Override
    public List<Path> memoryUseFiles(Path memoryFolder) {
        return List.of(memoryFolder.resolve("memory.usage_in_bytes"), memoryFolder.resolve("memory.stat"));
    }

    @Override
    public List<Path> statisticsFiles(Cgroup cgroup) {
        return List.of(
                cgroup.file(CPU, "cpu.stat"),
                cgroup.file(CPUACCT, "cpuacct.usage"),
                cgroup.file(MEMORY, "memory.usage_in_bytes"),
                cgroup.file(MEMORY, "memory.stat"),
                cgroup.file(MEMORY, "memory.oom_control"));
    }
}
