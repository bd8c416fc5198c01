package io.ullage.linux.backend;

import io.ullage.core.cgroup.DesiredCgroups;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.Resources;
import io.ullage.linux.process.ProcessMemory;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.process.ProcessTreeTracker;
import io.ullage.linux.process.Procfs;
import io.ullage.linux.process.Signal;
import io.ullage.linux.process.UntilStable;
import io.ullage.linux.sampling.Sources;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Confines workloads process by process, where cgroups cannot be written. It needs no privilege. */
public final class ProcessBackend implements Backend {

    private final ProcessTreeTracker processTrees = new ProcessTreeTracker();
    private final Map<String, Level> levels = new ConcurrentHashMap<>();
    private final ProcessMemory memory = new ProcessMemory();
    private final Set<String> pinned = new HashSet<>();
    private final boolean observing;

    /** @param observing whether only to follow workloads, and change nothing about them */
    public ProcessBackend(boolean observing) {
        this.observing = observing;
    }

    @Override
    public void prepare(Consumer<JournalEntry> journal) {}

    @Override
    public void confine(Allocation allocation, DesiredCgroups layout, String label) {
        track(allocation);
        repin(allocation, layout);
    }

    @Override
    public void repin(Allocation allocation, DesiredCgroups layout) {
        if (needsAffinity(allocation, layout)) {
            UntilStable.overAll(() -> latestProcesses(allocation), process -> {
                Container container = Procfs.environmentVariable(process.pid(), ProcessTreeTracker.CONTAINER_MARKER)
                        .flatMap(allocation.pod()::container)
                        .orElse(allocation.pod().mainContainer());
                ProcessPriorities.setAffinityIfPossible(process.pid(), layout.cpusOf(allocation, container));
            });
        }
    }

    /**
     * A service keeps the affinity that it chose, until there is a CPU that it must keep off. The guard sets batch's.
     */
    private boolean needsAffinity(Allocation allocation, DesiredCgroups layout) {
        if (allocation.pod().containers().stream()
                .anyMatch(container -> !layout.cpusOf(allocation, container)
                        .equals(layout.node().cpus().all()))) {
            pinned.add(allocation.uid());
        }
        return !observing && !allocation.isBatch() && pinned.contains(allocation.uid());
    }

    @Override
    public void enter(Allocation allocation, Container container, ProcessId process, DesiredCgroups layout) {
        processTrees.found(allocation.uid(), process);
        if (observing) {
            return;
        }
        if (allocation.isBatch()) {
            ProcessPriorities.demote(process.pid(), true);
        }
        if (!layout.cpusOf(allocation, container).equals(layout.node().cpus().all())) {
            ProcessPriorities.setAffinity(process.pid(), layout.cpusOf(allocation, container));
        }
        layout.oomScoreAdj(allocation, container)
                .ifPresent(score -> ProcessPriorities.rankForOomKiller(process, score, allocation));
    }

    @Override
    public void track(Allocation allocation) {
        levels.put(allocation.uid(), allocation.isBatch() ? Level.RECLAIMED : Level.SHARED);
        processTrees.found(allocation.uid(), allocation.process());
    }

    @Override
    public List<Allocation> strays(
            Set<String> knownUids, Collection<JournalEntry.ProcessAdopted> adopted, WorkloadRecovery.Labels labels) {
        Set<String> seen = new HashSet<>(knownUids);
        return adopted.stream()
                .filter(entry -> ProcessStat.isAlive(entry.process()) && seen.add(entry.uid()))
                .map(entry -> WorkloadRecovery.standIn(
                        entry.uid(),
                        ProcessPriorities.isDemoted(entry.process().pid()) ? Level.RECLAIMED : Level.SHARED,
                        Resources.NONE,
                        Resources.NONE,
                        entry.process()))
                .toList();
    }

    @Override
    public void refresh() {
        processTrees.refresh();
    }

    @Override
    public boolean isRunning(Allocation allocation) {
        return !processes(allocation).isEmpty();
    }

    @Override
    public List<ProcessId> processes(Allocation allocation) {
        return processTrees.of(allocation.uid()::equals);
    }

    private List<ProcessId> processes(Level level) {
        return processTrees.of(uid -> levels.get(uid) == level);
    }

    @Override
    public Termination termination() {
        return new Termination() {
            /** Without root a victim stays in the idle class, so the agent frees its memory for it. */
            @Override
            public void favour(Allocation victim, Collection<ProcessId> processes, boolean killed) {
                for (ProcessId process : processes) {
                    if (!observing && victim.isBatch() && ProcessStat.isAlive(process)) {
                        ProcessPriorities.hastenIfAllowed(process.pid());
                    }
                    if (killed) {
                        ProcessPriorities.unlessDeniedOrGone(() -> Signal.killAndReap(process));
                    }
                }
            }
        };
    }

    @Override
    public void measureProcesses() {
        memory.measure(processTrees.of(any -> true));
    }

    @Override
    public void moveOut(ProcessId process, List<String> cgroups) {}

    @Override
    public void remove(Allocation allocation) {
        processTrees.forget(allocation.uid());
        levels.remove(allocation.uid());
        pinned.remove(allocation.uid());
    }

    @Override
    public void dismantle(List<JournalEntry> journal) {}

    @Override
    public @Nullable String cgroupPath(Allocation allocation) {
        return null;
    }

    @Override
    public Sources sources(Allocation allocation) {
        return memory.sourcesOf(processes(allocation));
    }

    @Override
    public Sources sources(Level level) {
        return memory.sourcesOf(processes(level));
    }

    @Override
    public Sources useOf(Level level) {
        return sources(level);
    }

    @Override
    public Set<Integer> pidsOf(Level level) {
        return processes(level).stream().map(ProcessId::pid).collect(Collectors.toSet());
    }

    @Override
    public BatchControls controls() {
        return observing ? BatchControls.NONE : new ProcessControls(() -> processes(Level.RECLAIMED));
    }

    @Override
    public void close() {}
}
