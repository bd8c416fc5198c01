package io.ullage.linux.backend.process;

import com.sun.jna.LastErrorException;
import io.ullage.core.lending.CpuBoost;
import io.ullage.core.lending.CpuControls;
import io.ullage.core.lending.CpuCredit;
import io.ullage.core.lending.CpuLimits;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.backend.BatchControls;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.undo.UndoScript;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Batch's limits, as affinity, priorities and signals. A quota is kept by stopping and continuing batch. There is no
 * memory cap here, so only a kill takes memory back. A child that has changed its user is out of reach, and is passed
 * over.
 */
final class ProcessControls implements BatchControls {
    /** Bounds the work of one check, which is done on the guard's thread. */
    private static final int THREADS_PER_CHECK = 256;

    private static final int REMEMBERED_LOANS = 4;
    private static final long BUSY_PACE_NS = TimeUnit.MILLISECONDS.toNanos(20);
    private static final long ASLEEP_PACE_NS = TimeUnit.MILLISECONDS.toNanos(200);

    private final Supplier<List<ProcessId>> batch;
    private final ProcessStopper stopper = new ProcessStopper();
    private final Map<ProcessId, IdSet> applied = new HashMap<>();
    private final Deque<IdSet> imposed = new ArrayDeque<>();
    private final Deque<ProcessId> unchecked = new ArrayDeque<>();
    private boolean weighted;
    private Map<ProcessId, Double> cpuSeconds = Map.of();
    private UndoScript undo = UndoScript.NONE;
    private IdSet restingCpus = IdSet.EMPTY;
    private @Nullable CpuLimits previous;
    private @Nullable Long pacedMillicores;
    private CpuCredit credit = CpuCredit.NONE;
    private long pacedNs;

    ProcessControls(Supplier<List<ProcessId>> batch) {
        this.batch = batch;
    }

    /** SCHED_IDLE yields only within a scheduling group, so the threads of the others have to be watched. */
    @Override
    public CpuControls cpuControls() {
        return new CpuControls(false, true, true, true);
    }

    @Override
    public void undoThrough(UndoScript script) {
        undo = script;
        stopper.undoThrough(script);
    }

    @Override
    public void restAt(CpuLimits limits) {
        restingCpus = limits.cpus();
    }

    /** Returns false, since catching up with a new process is no repair. */
    @Override
    public boolean limitCpu(CpuLimits limits, CpuBoost boost) {
        boolean frozen = limits.frozen() && boost == CpuBoost.NONE;
        pacedMillicores = frozen || boost != CpuBoost.NONE ? null : limits.quotaMillicores();
        List<ProcessId> processes = batch.get();
        if (frozen) {
            stopper.stop(statsOf(processes));
        } else if (pacedMillicores == null) {
            stopper.resume();
        }
        setCpus(processes, limits);
        if (boost == CpuBoost.NONE) { // A victim has been raised further, and must stay so.
            setWeight(processes, limits.weightMillicores());
        }
        previous = limits;
        return false;
    }

    private static List<ProcessStat> statsOf(List<ProcessId> processes) {
        return processes.stream()
                .flatMap(process ->
                        ProcessStat.ofLiving(process.pid())
                                .filter(stat -> stat.id().equals(process))
                                .stream())
                .toList();
    }

    @Override
    public long paceCpu(long nowNs) {
        Long millicores = pacedMillicores;
        if (millicores == null) {
            cpuSeconds = Map.of();
            credit = CpuCredit.NONE;
            return Long.MAX_VALUE;
        }
        List<ProcessStat> stats = statsOf(batch.get());
        Map<ProcessId, Double> before = cpuSeconds;
        cpuSeconds = stats.stream().collect(Collectors.toMap(ProcessStat::id, ProcessStat::cpuSeconds));
        long usedNs = Math.round(1e9
                * stats.stream()
                        .mapToDouble(stat -> stat.cpuSeconds() - before.getOrDefault(stat.id(), stat.cpuSeconds()))
                        .sum());
        boolean wasStopped = credit.stopNs(millicores) > 0;
        credit = credit.after(before.isEmpty() ? 0 : nowNs - pacedNs, usedNs, millicores);
        pacedNs = nowNs;
        if (credit.stopNs(millicores) > 0) {
            stopper.stop(stats);
            return credit.stopNs(millicores);
        }
        stopper.resume();
        return usedNs > 0 || wasStopped || !before.keySet().equals(cpuSeconds.keySet()) ? BUSY_PACE_NS : ASLEEP_PACE_NS;
    }

    /** A process that has pinned itself keeps what it can of its choice. Any other follows the loan. */
    private void setCpus(List<ProcessId> processes, CpuLimits limits) {
        IdSet cpus = limits.cpus();
        undo.set(
                UndoScript.When.DEATH,
                "affinity",
                cpus.containsAll(restingCpus)
                        ? List.of()
                        : processes.stream()
                                .filter(process -> followsTheLoan(process, cpus))
                                .map(process -> UndoScript.Step.setAffinity(process, restingCpus))
                                .toList());
        applied.keySet().retainAll(new HashSet<>(processes));
        for (ProcessId process : processes) {
            if (!cpus.equals(applied.put(process, cpus)) && ProcessStat.isAlive(process)) {
                if (followsTheLoan(process, cpus)) {
                    ProcessPriorities.setAffinityIfPossible(process.pid(), cpus);
                } else {
                    ProcessPriorities.keepWithin(process.pid(), cpus);
                }
            }
        }
        // A child may show up with the CPUs of a loan that has ended since.
        if (!imposed.contains(cpus)) {
            imposed.addFirst(cpus);
        }
        if (imposed.size() > REMEMBERED_LOANS) {
            imposed.removeLast();
        }
        // The guard repeats its limits once a second. A squeeze does not wait for this check.
        if (limits.equals(previous) && !cpus.containsAll(ProcessPriorities.affinity(0))) {
            checkAffinities(processes, cpus);
        }
    }

    private boolean followsTheLoan(ProcessId process, IdSet cpus) {
        try {
            IdSet own = ProcessPriorities.affinity(process.pid());
            return imposed.contains(own) || own.equals(cpus) || own.containsAll(ProcessPriorities.affinity(0));
        } catch (LastErrorException gone) {
            return false;
        }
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

    /** Children inherit a weight, so all are put back, and those found in the next call too. */
    private void setWeight(List<ProcessId> processes, long millicores) {
        if (millicores == 0 && !weighted) {
            return;
        }
        if (millicores > 0) {
            undo.set(
                    UndoScript.When.DEATH,
                    "weights",
                    processes.stream().map(UndoScript.Step::enterIdleClass).toList());
        }
        for (ProcessStat stat : statsOf(processes)) {
            ProcessPriorities.weighIfAllowed(stat.id().pid(), millicores);
        }
        weighted = millicores > 0 || (previous != null && previous.weightMillicores() > 0);
        if (!weighted) {
            undo.set(UndoScript.When.DEATH, "weights", List.of());
        }
    }
}
