package io.ullage.linux.backend.process;

import io.ullage.core.lending.CpuBoost;
import io.ullage.core.lending.CpuLimits;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.backend.BatchControls;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.process.Signal;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Batch's limits, as affinity and signals. There is no quota and no memory cap here: below one CPU only a freeze is
 * left, and only a kill takes memory back. A child that has changed its user is out of reach, and is passed over.
 */
final class ProcessControls implements BatchControls {
    /** Bounds the work of one check, which is done on the guard's thread. */
    private static final int THREADS_PER_CHECK = 256;

    private final Supplier<List<ProcessId>> batch;
    private final Map<ProcessId, IdSet> applied = new HashMap<>();
    private final Set<ProcessId> stopped = new HashSet<>();
    private final Deque<ProcessId> unchecked = new ArrayDeque<>();
    private @Nullable CpuLimits previous;

    ProcessControls(Supplier<List<ProcessId>> batch) {
        this.batch = batch;
    }

    /** Returns false, since catching up with a new process is no repair. */
    @Override
    public boolean limitCpu(CpuLimits limits, CpuBoost boost) {
        boolean frozen = limits.frozen() && boost == CpuBoost.NONE;
        if (!frozen) {
            stopped.forEach(process -> ProcessPriorities.unlessDeniedOrGone(() -> Signal.CONT.send(process)));
            stopped.clear();
        }
        List<ProcessId> processes = batch.get();
        applied.keySet().retainAll(new HashSet<>(processes));
        for (ProcessId process : processes) {
            if (!limits.cpus().equals(applied.put(process, limits.cpus())) && ProcessStat.isAlive(process)) {
                ProcessPriorities.setAffinityIfPossible(process.pid(), limits.cpus());
            }
            if (frozen && mayStop(process) && stopped.add(process)) {
                ProcessPriorities.unlessDeniedOrGone(() -> Signal.STOP.send(process));
            }
        }
        // The guard repeats its limits once a second. A squeeze does not wait for this check.
        if (limits.equals(previous) && !limits.cpus().containsAll(ProcessPriorities.affinity(0))) {
            checkAffinities(processes, limits.cpus());
        }
        previous = limits;
        return false;
    }

    /** A job can set its own affinity, as taskset, OpenMP and MPI do. Each call checks the next few processes. */
    private void checkAffinities(List<ProcessId> processes, IdSet allowed) {
        if (unchecked.isEmpty()) {
            unchecked.addAll(processes);
        }
        for (int threads = 0; threads < THREADS_PER_CHECK && !unchecked.isEmpty(); threads++) {
            ProcessId process = unchecked.removeFirst();
            if (applied.containsKey(process) && ProcessStat.isAlive(process)) {
                threads += ProcessPriorities.keepWithin(process.pid(), allowed);
            }
        }
    }

    /** What its user has stopped must not be continued by a thaw. A foreground job would lose its terminal. */
    private static boolean mayStop(ProcessId process) {
        return ProcessStat.ofLiving(process.pid())
                .filter(stat -> !stat.isStopped() && !stat.isForegroundJob())
                .isPresent();
    }

    @Override
    public void thaw() {
        for (ProcessId process : batch.get()) {
            if (ProcessStat.ofLiving(process.pid())
                    .filter(ProcessStat::isStopped)
                    .isPresent()) {
                ProcessPriorities.unlessDeniedOrGone(() -> Signal.CONT.send(process));
            }
        }
    }
}
