package io.ullage.linux.backend.cgroup;

import io.ullage.core.cgroup.CgroupHierarchy;
import io.ullage.core.cgroup.CgroupName;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.backend.LevelProbe;
import io.ullage.linux.backend.ProtectedSet;
import io.ullage.linux.backend.WorkloadProbe;
import io.ullage.linux.backend.WorkloadRecovery;
import io.ullage.linux.backend.WorkloadTracker;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupManager;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.sampling.SampleFiles;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/** Finds and reads the workloads in Ullage's two cgroup trees. */
final class CgroupProbe implements WorkloadTracker, WorkloadProbe, LevelProbe {
    private final Cgroup parentCgroup;
    private final CgroupHierarchy trees;
    private final CgroupManager cgroups;
    private final Cgroup batch;
    private final AdoptedCgroups adoptedCgroups;
    private final Map<Level, SampleFiles> sourcesByLevel = new ConcurrentHashMap<>();
    private final Map<Level, SampleFiles> useByLevel = new ConcurrentHashMap<>();

    CgroupProbe(CgroupManager cgroups, CgroupHierarchy trees, AdoptedCgroups adoptedCgroups) {
        this.cgroups = cgroups;
        this.trees = trees;
        this.adoptedCgroups = adoptedCgroups;
        parentCgroup = cgroups.locate(CgroupName.PARENT_CGROUP);
        batch = cgroups.locate(trees.batch());
    }

    @Override
    public void track(Allocation allocation) {
        if (allocation.pod().origin().isOwn()) {
            adoptedCgroups.noteOwn(allocation);
        }
    }

    @Override
    public void forget(Allocation allocation) {
        adoptedCgroups.forgetOwn(allocation);
    }

    @Override
    public List<Integer> loosePids() {
        return Cgroup.pidsIn(batch.directory(Controller.CPU));
    }

    @Override
    public List<Allocation> adoptable(Supplier<Collection<Allocation>> known) {
        return adoptedCgroups.arrivals(known);
    }

    @Override
    public Optional<Path> jobsDirectory() {
        return Optional.of(batch.directory(Controller.CPU));
    }

    @Override
    public boolean hasAdopted() {
        return !adoptedCgroups.paths().isEmpty();
    }

    @Override
    public List<Allocation> unrecorded(
            Set<String> knownUids, Collection<JournalEntry.ProcessAdopted> adopted, WorkloadRecovery.Labels labels) {
        return WorkloadRecovery.in(cgroups, trees, knownUids, labels);
    }

    @Override
    public boolean isRunning(Allocation allocation) {
        // One read settles the usual case, that the main container is still at work.
        Cgroup leaf =
                cgroups.locateLeaf(trees.of(allocation.pod(), allocation.pod().mainContainer()));
        return !Cgroup.pidsIn(leaf.directory(Controller.CPU)).isEmpty()
                || cgroupOf(allocation).isPopulated();
    }

    @Override
    public List<ProcessId> processes(Allocation allocation) {
        return cgroupOf(allocation).processes();
    }

    @Override
    public String cgroupPath(Allocation allocation) {
        String adopted = allocation.pod().origin().cgroup();
        return adopted == null
                ? cgroups.driver().pathOf(trees.of(allocation.pod()))
                : cgroups.driver().pathOf(trees.batch()) + "/" + adopted;
    }

    @Override
    public Optional<Cgroup> cgroup(Allocation allocation) {
        return Optional.of(cgroupOf(allocation));
    }

    @Override
    public SampleFiles sources(Allocation allocation) {
        return SampleFiles.row(cgroups.files().sampleFiles(cgroupOf(allocation)));
    }

    @Override
    public List<Cgroup> batchCgroups() {
        return List.of(batch);
    }

    @Override
    public Optional<ProtectedSet> protectedSet(boolean capacityLimited) {
        Cgroup services = treeOf(Level.SHARED);
        return Optional.of(services)
                .filter(ProtectedSet::hasPsi)
                .map(unused -> capacityLimited
                        ? new ProtectedSet(List.of(services), List.of())
                        : ProtectedSet.in(parentCgroup, batch));
    }

    @Override
    public SampleFiles sources(Level level) {
        return sourcesByLevel.computeIfAbsent(
                level, unused -> SampleFiles.row(cgroups.files().sampleFiles(treeOf(level))));
    }

    @Override
    public SampleFiles useOf(Level level) {
        return useByLevel.computeIfAbsent(
                level, unused -> SampleFiles.row(cgroups.files().useFiles(treeOf(level))));
    }

    @Override
    public Set<Integer> pidsOf(Level level) {
        return treeOf(level).select(Controller.CPU::equals).pids();
    }

    private Cgroup treeOf(Level level) {
        return level == Level.RECLAIMED ? batch : cgroups.locate(trees.services());
    }

    Cgroup cgroupOf(Allocation allocation) {
        String adopted = allocation.pod().origin().cgroup();
        return adopted == null ? cgroups.locate(trees.of(allocation.pod())) : adoptedCgroups.locate(adopted);
    }
}
