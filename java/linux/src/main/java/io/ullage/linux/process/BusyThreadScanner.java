package io.ullage.linux.process;

import io.ullage.core.topology.IdSet;
import io.ullage.linux.kernel.Procfs;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Finds the threads worth watching among protected processes that have no cgroup of their own to report their stall.
 * Each step does bounded work, so on a crowded machine a scan takes several. For one thread.
 */
public final class BusyThreadScanner {
    private static final int READS_PER_STEP = 8;
    private static final int MAX_WATCHED = 48;

    /** Processes can change, so those that were passed over are looked at again after this many scans. */
    private static final int SCANS_IGNORED = 30;

    /** One thread of a process. */
    public record BusyThread(int pid, Path schedstat) {}

    private record Busy(String label, BusyThread thread, long ticks) {}

    /** @param processName null for a process, whose threads are visited only if it has run */
    private record Visit(int pid, Path directory, @Nullable String processName) {}

    private final Deque<Visit> pending = new ArrayDeque<>();
    private final List<Busy> found = new ArrayList<>();
    private final Set<Integer> ignored = new HashSet<>();
    private Map<Path, Long> ticksLastScan = new HashMap<>();
    private Map<Path, Long> ticksThisScan = new HashMap<>();
    private Map<String, BusyThread> watched = Map.of();
    private IntPredicate isShielded = pid -> false;
    private long scans;

    /** The last whole scan's busiest threads, by a name for people. */
    public Map<String, BusyThread> busiest() {
        return watched;
    }

    /** @param shielded whether the kernel keeps batch out of a process's way by itself */
    public void beginScan(Collection<Integer> candidates, IntPredicate shielded) {
        isShielded = shielded;
        if (++scans % SCANS_IGNORED == 0) {
            ignored.clear();
        }
        ignored.retainAll(new HashSet<>(candidates));
        ignored.add(Procfs.ownPid());
        candidates.stream()
                .filter(pid -> !ignored.contains(pid))
                .forEach(pid -> pending.add(new Visit(pid, Procfs.of(pid), null)));
    }

    /** Returns whether that ended the scan. */
    public boolean step(IdSet cpus) {
        for (int reads = 0; reads < READS_PER_STEP && !pending.isEmpty(); reads++) {
            Visit visit = pending.removeFirst();
            ProcessStat.read(visit.directory()).ifPresent(stat -> visit(visit, stat, cpus));
        }
        if (pending.isEmpty()) {
            watched = found.stream()
                    .sorted(Comparator.comparingLong(busy -> -busy.ticks()))
                    .limit(MAX_WATCHED)
                    .collect(Collectors.toUnmodifiableMap(Busy::label, Busy::thread, (first, second) -> first));
            found.clear();
            ticksLastScan = ticksThisScan;
            ticksThisScan = new HashMap<>();
        }
        return pending.isEmpty();
    }

    private void visit(Visit visit, ProcessStat stat, IdSet cpus) {
        int id = stat.id().pid();
        if (stat.isKernelThread()) {
            ignored.add(id); // It may be working for batch.
            return;
        }
        ticksThisScan.put(visit.directory(), stat.cpuTicks());
        long ticks = stat.cpuTicks() - ticksLastScan.getOrDefault(visit.directory(), 0L);
        boolean isNew = !ticksLastScan.containsKey(visit.directory());
        if (visit.processName() == null && (isNew || ticks > 0) && isShielded.test(id)) {
            ignored.add(id);
            return;
        }
        if (ticks <= 0 || stat.nice() > 0) { // What is nice has asked to wait.
            return;
        }
        if (visit.processName() == null) {
            Procfs.threadsOf(id)
                    .forEach(tid ->
                            pending.addFirst(new Visit(id, visit.directory().resolve("task/" + tid), stat.name())));
        } else if (cpus.contains(stat.lastCpu())) {
            found.add(new Busy(
                    "thread " + id + " of " + visit.processName(),
                    new BusyThread(visit.pid(), visit.directory().resolve("schedstat")),
                    ticks));
        }
    }
}
