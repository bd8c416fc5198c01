package io.ullage.linux.host;

import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Level;
import io.ullage.linux.backend.LevelProbe;
import io.ullage.linux.backend.ProtectedSet;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.BusyThreadScanner;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/**
 * Finds where protected work's stall can be read: the PSI of batch's neighbours, and the busiest threads of the
 * processes that no neighbour holds. It works in short steps, because one long one would itself show in a service's
 * tail latency.
 */
public final class StallSourceScanner {
    private static final int MAX_CGROUPS = 32;
    private static final long STEP_NS = TimeUnit.MILLISECONDS.toNanos(25);
    private static final long SCAN_PAUSE_NS = TimeUnit.SECONDS.toNanos(1);

    private final LevelProbe levels;
    private final BusyThreadScanner busyThreads = new BusyThreadScanner();
    private Map<Cgroup, Long> usedUsec = Map.of();
    private boolean inScan;
    private volatile Map<String, Cgroup> cgroups = Map.of();
    private volatile Map<String, Path> sources = Map.of();

    public StallSourceScanner(LevelProbe levels) {
        this.levels = levels;
    }

    /** The {@code cpu.pressure} and {@code schedstat} files, by a name for people. For any thread. */
    public Map<String, Path> sources() {
        return sources;
    }

    /** The cgroups among them. */
    public Map<String, Cgroup> cgroups() {
        return cgroups;
    }

    /**
     * Returns how long to wait before the next step. For one thread.
     *
     * @param capacityLimited whether only Ullage's own workloads count
     */
    public long step(boolean capacityLimited, IdSet cpus) {
        if (inScan) {
            inScan = !busyThreads.step(cpus);
        } else {
            ProtectedSet protectedSet = levels.protectedSet(capacityLimited)
                    .orElseGet(() -> new ProtectedSet(List.of(), protectedPids(capacityLimited)));
            cgroups = busiest(protectedSet.cgroups());
            busyThreads.beginScan(protectedSet.loosePids());
            inScan = true;
        }
        Map<String, Path> found = new HashMap<>(busyThreads.busiest());
        cgroups.forEach((name, cgroup) -> found.put(name, cgroup.file(Controller.UNIFIED, "cpu.pressure")));
        if (!found.equals(sources)) {
            sources = Map.copyOf(found);
        }
        return inScan ? STEP_NS : SCAN_PAUSE_NS;
    }

    private Collection<Integer> protectedPids(boolean capacityLimited) {
        Set<Integer> batch = levels.pidsOf(Level.RECLAIMED);
        return capacityLimited
                ? levels.pidsOf(Level.SHARED)
                : Procfs.pids().stream().filter(pid -> !batch.contains(pid)).toList();
    }

    /** If there are too many, those that have used the most CPU since the last scan. */
    private Map<String, Cgroup> busiest(List<Cgroup> candidates) {
        Map<Cgroup, Long> before = usedUsec;
        usedUsec = candidates.size() <= MAX_CGROUPS
                ? Map.of()
                : candidates.stream().collect(Collectors.toMap(cgroup -> cgroup, StallSourceScanner::usageUsec));
        return candidates.stream()
                .sorted(Comparator.comparingLong(
                        cgroup -> before.getOrDefault(cgroup, 0L) - usedUsec.getOrDefault(cgroup, 0L)))
                .limit(MAX_CGROUPS)
                .collect(Collectors.toUnmodifiableMap(
                        cgroup ->
                                "cgroup " + cgroup.directory(Controller.UNIFIED).getFileName(),
                        cgroup -> cgroup,
                        (first, second) -> first));
    }

    private static long usageUsec(Cgroup cgroup) {
        return KernelFiles.readAfter(cgroup.file(Controller.UNIFIED, "cpu.stat"), "usage_usec").stream()
                .findFirst()
                .flatMap(KernelFiles::number)
                .orElse(0L);
    }
}
