package io.ullage.linux.backend.process;

import io.ullage.core.cgroup.DesiredCgroups;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.backend.CgroupKnobs;
import io.ullage.linux.backend.Confinement;
import io.ullage.linux.backend.KernelProcesses;
import io.ullage.linux.backend.Termination;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.process.ProcessTreeTracker;
import io.ullage.linux.process.Signal;
import io.ullage.linux.process.UntilStable;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Confines workloads by their processes' priorities and affinity, where cgroups cannot be written. */
public final class ProcessConfinement implements Confinement, Termination {
    private final ProcessProbe probe = new ProcessProbe();
    /** By uid, the CPUs that a service's containers were last given. */
    private final Map<String, Set<IdSet>> given = new HashMap<>();

    private ProcessConfinement() {}

    public static Backend open() {
        var own = new ProcessConfinement();
        return new Backend(
                BackendKind.PROCESS,
                own.probe,
                own.probe,
                own.probe,
                own,
                CgroupKnobs.NONE,
                new ProcessControls(() -> own.probe.processes(Level.RECLAIMED)),
                own,
                new KernelProcesses());
    }

    @Override
    public void confine(Allocation allocation, DesiredCgroups layout, String label) {
        repin(allocation, layout);
    }

    /**
     * A service's thread keeps the affinity that it chose, while that has no CPU that it must keep off. The guard sets
     * batch's.
     */
    @Override
    public void repin(Allocation allocation, DesiredCgroups layout) {
        Set<IdSet> untouched = Set.of(layout.node().cpus().all());
        Set<IdSet> before = given.getOrDefault(allocation.uid(), untouched);
        Set<IdSet> after = allocation.pod().containers().stream()
                .map(container -> layout.cpusOf(allocation, container))
                .collect(Collectors.toSet());
        if (allocation.isBatch() || (before.equals(untouched) && after.equals(untouched))) {
            return;
        }
        UntilStable.overAll(() -> probe.latestProcesses(allocation), process -> {
            Container container = Procfs.environmentVariable(process.pid(), ProcessTreeTracker.CONTAINER_MARKER)
                    .flatMap(allocation.pod()::container)
                    .orElse(allocation.pod().mainContainer());
            IdSet allowed = layout.cpusOf(allocation, container);
            ProcessPriorities.replaceAffinities(
                    process.pid(), (tid, own) -> allowed.containsAll(own) && !before.contains(own) ? own : allowed);
        });
        given.put(allocation.uid(), after);
    }

    @Override
    public void enter(Allocation allocation, Container container, ProcessId process, DesiredCgroups layout) {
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
    public void remove(Allocation allocation) {
        given.remove(allocation.uid());
    }

    /** Without root a victim stays in the idle class, so the agent frees its memory for it. */
    @Override
    public void favour(Allocation victim, Collection<ProcessId> processes, boolean killed) {
        for (ProcessId process : processes) {
            if (victim.isBatch() && ProcessStat.isAlive(process)) {
                ProcessPriorities.hastenIfAllowed(process.pid());
            }
            if (killed) {
                ProcessPriorities.unlessDeniedOrGone(() -> Signal.killAndReap(process));
            }
        }
    }
}
