package io.ullage.linux.backend;

import static java.util.Objects.requireNonNull;

import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Level;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.process.BusyThreads;
import io.ullage.linux.process.Procfs;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/**
 * Finds where protected work's stall can be read: the PSI of batch's siblings, and the busiest threads of the processes
 * that no sibling holds. It works in short steps, because one long one would itself show in a service's tail latency.
 */
public final class StallScout {
    private static final int MAX_SIBLINGS = 32;
    private static final long STEP_NS = TimeUnit.MILLISECONDS.toNanos(25);
    private static final long LAP_PAUSE_NS = TimeUnit.SECONDS.toNanos(1);

    private final Backend backend;
    private final BusyThreads busyThreads = new BusyThreads();
    private Map<String, Path> siblings = Map.of();
    private boolean inLap;
    private volatile Map<String, Path> sources = Map.of();

    public StallScout(Backend backend) {
        this.backend = backend;
    }

    /** The {@code cpu.pressure} and {@code schedstat} files, by a name for people. For any thread. */
    public Map<String, Path> sources() {
        return sources;
    }

    /**
     * Returns how long to wait before the next step. For one thread.
     *
     * @param sliced whether only Ullage's own workloads count
     */
    public long step(boolean sliced, IdSet cpus) {
        if (inLap) {
            inLap = !busyThreads.step(cpus);
        } else {
            beginLap(sliced);
            inLap = true;
        }
        Map<String, Path> found = new HashMap<>(siblings);
        found.putAll(busyThreads.busiest());
        if (!found.equals(sources)) {
            sources = Map.copyOf(found);
        }
        return inLap ? STEP_NS : LAP_PAUSE_NS;
    }

    private void beginLap(boolean sliced) {
        if (backend instanceof CgroupBackend cgroups && hasPsi(cgroups.treeOf(Level.SHARED))) {
            Path services = cgroups.treeOf(Level.SHARED).folder(Controller.UNIFIED);
            Path enclosure = requireNonNull(services.getParent());
            siblings = busiest(
                    sliced ? List.of(services) : KernelFiles.subfolders(enclosure), cgroups.treeOf(Level.RECLAIMED));
            busyThreads.beginLap(sliced ? List.of() : Cgroup.pidsIn(enclosure));
        } else {
            Set<Integer> batch = backend.pidsOf(Level.RECLAIMED);
            busyThreads.beginLap(
                    sliced
                            ? backend.pidsOf(Level.SHARED)
                            : Procfs.pids().stream()
                                    .filter(pid -> !batch.contains(pid))
                                    .toList());
        }
    }

    private static boolean hasPsi(Cgroup cgroup) {
        return cgroup.optionalFile(Controller.UNIFIED, "cpu.pressure")
                .flatMap(KernelFiles::read)
                .isPresent();
    }

    private static Map<String, Path> busiest(List<Path> candidates, Cgroup batch) {
        return candidates.stream()
                .filter(sibling -> isProtected(sibling, batch))
                .map(sibling -> Map.entry(
                        sibling,
                        KernelFiles.readAfter(sibling.resolve("cpu.stat"), "usage_usec").stream()
                                .findFirst()
                                .flatMap(KernelFiles::number)
                                .orElse(0L)))
                .sorted(Map.Entry.<Path, Long>comparingByValue().reversed())
                .limit(MAX_SIBLINGS)
                .collect(Collectors.toMap(
                        busy -> "cgroup " + busy.getKey().getFileName(),
                        busy -> busy.getKey().resolve("cpu.pressure")));
    }

    /** One in the idle class has asked to wait. */
    private static boolean isProtected(Path sibling, Cgroup batch) {
        Path idle = batch.folder(Controller.CPU)
                .resolveSibling(sibling.getFileName())
                .resolve("cpu.idle");
        return !sibling.equals(batch.folder(Controller.UNIFIED))
                && !KernelFiles.readWords(idle).contains("1");
    }
}
