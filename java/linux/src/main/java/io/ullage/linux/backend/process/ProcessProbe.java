package io.ullage.linux.backend.process;

import io.ullage.core.journal.JournalEntry;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.Resources;
import io.ullage.linux.backend.LevelProbe;
import io.ullage.linux.backend.WorkloadProbe;
import io.ullage.linux.backend.WorkloadRecovery;
import io.ullage.linux.backend.WorkloadTracker;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.process.ProcessTreeTracker;
import io.ullage.linux.sampling.SampleFiles;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Follows and reads workloads process by process, where they have no cgroups. It needs no privilege. */
final class ProcessProbe implements WorkloadTracker, WorkloadProbe, LevelProbe {
    private final ProcessTreeTracker processTrees = new ProcessTreeTracker();
    private final Map<String, Level> levels = new ConcurrentHashMap<>();
    private final ProcessRows rows = new ProcessRows(processTrees);

    @Override
    public void track(Allocation allocation) {
        levels.put(allocation.uid(), allocation.isBatch() ? Level.RECLAIMED : Level.SHARED);
        processTrees.found(allocation.uid(), allocation.process());
    }

    @Override
    public List<Allocation> unrecorded(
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

    @Override
    public List<ProcessId> latestProcesses(Allocation allocation) {
        refresh();
        return processes(allocation);
    }

    @Override
    public Optional<Cgroup> cgroup(Allocation allocation) {
        return Optional.empty();
    }

    List<ProcessId> processes(Level level) {
        return processTrees.of(uid -> levels.get(uid) == level);
    }

    @Override
    public void measureProcesses() {
        rows.measure();
    }

    @Override
    public void forget(Allocation allocation) {
        processTrees.forget(allocation.uid());
        levels.remove(allocation.uid());
        rows.forget(allocation.uid());
    }

    @Override
    public @Nullable String cgroupPath(Allocation allocation) {
        return null;
    }

    @Override
    public SampleFiles sources(Allocation allocation) {
        return rows.sourcesOf(List.of(allocation.uid()), allocation.isBatch());
    }

    @Override
    public SampleFiles useOf(Level level) {
        return rows.sourcesOf(
                levels.keySet().stream()
                        .filter(uid -> levels.get(uid) == level)
                        .sorted()
                        .toList(),
                level == Level.RECLAIMED);
    }

    @Override
    public Set<Integer> pidsOf(Level level) {
        return processes(level).stream().map(ProcessId::pid).collect(Collectors.toSet());
    }
}
