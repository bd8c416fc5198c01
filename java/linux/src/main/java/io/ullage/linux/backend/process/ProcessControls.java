package io.ullage.linux.backend.process;

import io.ullage.core.lending.CpuBoost;
import io.ullage.core.lending.CpuLimits;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.backend.BatchControls;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.process.Signal;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/**
 * Batch's limits, as affinity and signals. There is no quota and no memory cap here: below one CPU only a freeze is
 * left, and only a kill takes memory back. A child that has changed its user is out of reach, and is passed over.
 */
final class ProcessControls implements BatchControls {
    private final Supplier<List<ProcessId>> batch;
    private final Map<ProcessId, IdSet> applied = new HashMap<>();
    private final Set<ProcessId> stopped = new HashSet<>();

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
        return false;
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
