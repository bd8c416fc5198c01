package io.ullage.linux.process;

import io.ullage.core.topology.IdSet;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Finds the threads worth watching among protected processes that have no cgroup of their own to report their stall.
 * Each step does bounded work, so on a crowded machine a lap takes several. For one thread.
 */
public final class BusyThreads {
    private static final int READS_PER_STEP = 256;
    private static final int MAX_WATCHED = 48;

    private record Busy(String label, Path schedstat, long ticks) {}

    /** @param processName null for a process, whose threads are visited only if it has run */
    private record Visit(Path folder, @Nullable String processName) {}

    private final Deque<Visit> pending = new ArrayDeque<>();
    private final List<Busy> found = new ArrayList<>();
    private Map<Path, Long> ticksLastLap = new HashMap<>();
    private Map<Path, Long> ticksThisLap = new HashMap<>();
    private Map<String, Path> watched = Map.of();

    /** Returns the {@code schedstat} files of the last whole lap's busiest threads, by a name for people. */
    public Map<String, Path> step(Supplier<Collection<Integer>> candidates, IdSet cpus) {
        if (pending.isEmpty()) {
            int self = Procfs.ownPid();
            candidates.get().stream()
                    .filter(pid -> pid != self)
                    .forEach(pid -> pending.add(new Visit(Procfs.of(pid), null)));
        }
        for (int reads = 0; reads < READS_PER_STEP && !pending.isEmpty(); reads++) {
            Visit visit = pending.removeFirst();
            // What has a positive nice value has asked to wait, and kernel threads may be working for batch.
            ProcessStat.read(visit.folder())
                    .filter(stat -> !stat.isKernelThread() && stat.nice() <= 0)
                    .ifPresent(stat -> visit(visit, stat, cpus));
        }
        if (pending.isEmpty()) {
            watched = found.stream()
                    .sorted(Comparator.comparingLong(busy -> -busy.ticks()))
                    .limit(MAX_WATCHED)
                    .collect(Collectors.toUnmodifiableMap(Busy::label, Busy::schedstat, (first, second) -> first));
            found.clear();
            ticksLastLap = ticksThisLap;
            ticksThisLap = new HashMap<>();
        }
        return watched;
    }

    private void visit(Visit visit, ProcessStat stat, IdSet cpus) {
        ticksThisLap.put(visit.folder(), stat.cpuTicks());
        long ticks = stat.cpuTicks() - ticksLastLap.getOrDefault(visit.folder(), 0L);
        if (ticks <= 0) {
            return;
        }
        int id = stat.id().pid();
        if (visit.processName() == null) {
            Procfs.threadsOf(id)
                    .forEach(tid -> pending.addFirst(new Visit(visit.folder().resolve("task/" + tid), stat.name())));
        } else if (cpus.contains(stat.lastCpu())) {
            found.add(new Busy(
                    "thread " + id + " of " + visit.processName(),
                    visit.folder().resolve("schedstat"),
                    ticks));
        }
    }
}
