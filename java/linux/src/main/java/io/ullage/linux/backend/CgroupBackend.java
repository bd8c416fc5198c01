package io.ullage.linux.backend;

import io.ullage.core.cgroup.CgroupValues;
import io.ullage.core.cgroup.DesiredCgroups;
import io.ullage.core.cgroup.Trees;
import io.ullage.core.failure.Failure;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.ProcessId;
import io.ullage.ffi.LibC;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.CgroupManager;
import io.ullage.linux.cgroup.CgroupfsDriver;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.cgroup.Knob;
import io.ullage.linux.cgroup.V2Files;
import io.ullage.linux.kernel.FolderLock;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.sampling.Sources;
import io.ullage.linux.systemd.SystemdDriver;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Confines workloads in two cgroup trees, on v1 or v2. */
public final class CgroupBackend implements Backend {

    private final Cgroup enclosure;
    private final Trees trees;
    private final CgroupManager cgroups;
    private final Cgroup batch;
    private final Termination termination;
    private final CgroupWriter values;
    private final AdoptedCgroups adoptedCgroups;
    private final Map<Level, Sources> sourcesByLevel = new ConcurrentHashMap<>();
    private final Map<Level, Sources> useByLevel = new ConcurrentHashMap<>();
    private final boolean useIdle;
    private @Nullable FolderLock lock;

    /** Fails if another agent owns the trees. */
    public CgroupBackend(JournalEntry.Site site, boolean useIdle) {
        this.useIdle = useIdle;
        enclosure = Cgroup.fromText(site.enclosure());
        trees = new Trees(site.treeName());
        cgroups = new CgroupManager(
                enclosure, site.viaSystemd() ? new SystemdDriver(enclosure) : new CgroupfsDriver(), trees.batch());
        batch = cgroups.locate(trees.batch());
        termination = new CgroupTermination(cgroups, this::cgroupOf);
        values = new CgroupWriter(cgroups, trees);
        adoptedCgroups = new AdoptedCgroups(cgroups, trees);
        lockTrees();
    }

    private void lockTrees() {
        Path folder = batch.folder(Controller.CPU);
        if (lock == null && Files.isDirectory(folder)) {
            lock = FolderLock.take(folder);
        }
    }

    @Override
    public void prepare(Consumer<JournalEntry> journal) {
        for (String controller : enclosure.isV2() ? V2Files.withheld(enclosure) : List.<String>of()) {
            // systemd hands down the others itself.
            if (cgroups.driver() instanceof CgroupfsDriver || controller.equals("hugetlb")) {
                journal.accept(new JournalEntry.ControllerEnabled(controller));
                V2Files.handDown(enclosure, controller, true);
            }
        }
        makeBatchTree();
    }

    private void makeBatchTree() {
        cgroups.make(trees.batch(), CgroupValues.weighing(0));
        lockTrees();
        cgroups.files().setLowestPriority(batch, useIdle);
    }

    @Override
    public void arrange(DesiredCgroups layout) {
        if (!batch.exists()) {
            // Anyone may remove it while it is empty, and the lock is then on a folder that has gone.
            Optional.ofNullable(lock).ifPresent(FolderLock::close);
            lock = null;
            makeBatchTree();
        }
        values.setClasses(layout);
    }

    @Override
    public void confine(Allocation allocation, DesiredCgroups layout, String label) {
        if (allocation.pod().origin().isOwn()) {
            adoptedCgroups.noteOwn(allocation);
            values.setPod(allocation, layout);
            WorkloadRecovery.label(cgroupOf(allocation), label);
        }
    }

    @Override
    public void repin(Allocation allocation, DesiredCgroups layout) {
        values.setContainers(allocation, layout);
    }

    @Override
    public void enter(Allocation allocation, Container container, ProcessId process, DesiredCgroups layout) {
        cgroups.createAround(process.pid(), trees.of(allocation.pod(), container), layout.of(allocation, container));
        if (allocation.isBatch()) {
            ProcessPriorities.demote(
                    process.pid(),
                    !useIdle || batch.optionalFile(Controller.CPU, "cpu.idle").isEmpty());
        }
        layout.oomScoreAdj(allocation, container)
                .ifPresent(score -> ProcessPriorities.rankForOomKiller(process, score, allocation));
    }

    @Override
    public void track(Allocation allocation) {
        if (allocation.pod().origin().isOwn()) {
            adoptedCgroups.noteOwn(allocation);
        }
    }

    @Override
    public List<Allocation> arrivals(Supplier<Collection<Allocation>> known) {
        return adoptedCgroups.arrivals(known);
    }

    @Override
    public boolean hasLodgers() {
        return !adoptedCgroups.paths().isEmpty();
    }

    @Override
    public boolean hasPlace(Allocation allocation) {
        return !allocation.pod().origin().isOwn() || cgroupOf(allocation).exists();
    }

    @Override
    public List<Knob> knobs(DesiredCgroups layout) {
        return values.classKnobs(layout);
    }

    @Override
    public List<Knob> knobs(Allocation allocation, DesiredCgroups layout) {
        return allocation.pod().origin().isOwn() ? values.knobs(allocation, layout) : List.of();
    }

    @Override
    public List<Knob> reservationKnobs(DesiredCgroups layout, Consumer<JournalEntry> journal) {
        return values.reservationKnobs(layout, journal);
    }

    @Override
    public List<Allocation> strays(
            Set<String> knownUids, Collection<JournalEntry.ProcessAdopted> adopted, WorkloadRecovery.Labels labels) {
        return WorkloadRecovery.in(cgroups, trees, knownUids, labels);
    }

    @Override
    public void refresh() {}

    @Override
    public boolean isRunning(Allocation allocation) {
        // One read settles the usual case, that the main container is still at work.
        Cgroup leaf =
                cgroups.locateLeaf(trees.of(allocation.pod(), allocation.pod().mainContainer()));
        return !Cgroup.pidsIn(leaf.folder(Controller.CPU)).isEmpty()
                || cgroupOf(allocation).isPopulated();
    }

    @Override
    public List<ProcessId> processes(Allocation allocation) {
        return cgroupOf(allocation).processes();
    }

    @Override
    public Termination termination() {
        return termination;
    }

    @Override
    public void reclaim(Allocation allocation, long bytes, boolean exactly) {
        CgroupFiles.reclaim(cgroupOf(allocation), bytes, exactly);
    }

    @Override
    public void bindBatch(IdSet nodes) {
        batch.optionalFile(Controller.CPUSET, "cpuset.mems").ifPresent(file -> KernelFiles.update(file, nodes));
    }

    @Override
    public void moveOut(ProcessId process, List<String> origins) {
        for (Path home : enclosure.distinctFolders()) {
            List<Path> lineage = Cgroup.lineage(home);
            Path mount = lineage.get(lineage.size() - 1);
            // The cgroup that it came from may have gone since, as a login session's does.
            Stream<Path> choices = Stream.concat(
                    origins.stream().map(Path::of).filter(origin -> origin.startsWith(mount) && !isOurs(origin)),
                    lineage.stream());
            if (choices.noneMatch(folder -> takes(folder, process))) {
                throw Failure.failed(
                        "no cgroup under " + mount + " takes process " + process.pid() + "; end it, and try again");
            }
        }
    }

    private boolean isOurs(Path folder) {
        return Stream.of(batch, cgroups.locate(trees.services()))
                .flatMap(tree -> tree.distinctFolders().stream())
                .anyMatch(folder::startsWith);
    }

    private static boolean takes(Path folder, ProcessId process) {
        try {
            Cgroup.attach(folder, process.pid());
            return true;
        } catch (KernelError e) {
            return e.errno() == LibC.ESRCH;
        }
    }

    @Override
    public void remove(Allocation allocation) {
        if (allocation.pod().origin().isOwn()) {
            cgroups.destroy(trees.of(allocation.pod()));
            adoptedCgroups.forgetOwn(allocation);
        }
    }

    @Override
    public void dismantle(List<JournalEntry> journal) {

        cgroups.destroy(trees.services());
        boolean stays = hasLodgers();
        if (stays) {
            adoptedCgroups.setFree();
        } else {
            cgroups.destroy(trees.batch());
        }
        for (JournalEntry change : journal) {
            if (change instanceof JournalEntry.ControllerEnabled enabled && !stays) {
                takeBack(enabled.controller());
            } else if (change instanceof JournalEntry.FileWritten written) {
                KernelError.unlessGone(() -> KernelFiles.update(Path.of(written.path()), written.earlier()));
            }
        }
    }

    /** One that somebody else has come to use meanwhile stays on. */
    private void takeBack(String controller) {
        try {
            V2Files.handDown(enclosure, controller, false);
        } catch (KernelError e) {
            if (!e.isGone() && e.errno() != LibC.EBUSY) {
                throw e;
            }
        }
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
    public List<Cgroup> batchCgroups() {
        return List.of(batch);
    }

    @Override
    public Optional<ProtectedSet> protectedSet(boolean sliced) {
        Cgroup services = treeOf(Level.SHARED);
        return Optional.of(services)
                .filter(ProtectedSet::hasPsi)
                .map(unused ->
                        sliced ? new ProtectedSet(List.of(services), List.of()) : ProtectedSet.in(enclosure, batch));
    }

    @Override
    public Sources sources(Allocation allocation) {
        return Sources.row(cgroups.files().sampleFiles(cgroupOf(allocation)));
    }

    @Override
    public Sources sources(Level level) {
        return sourcesByLevel.computeIfAbsent(
                level, unused -> Sources.row(cgroups.files().sampleFiles(treeOf(level))));
    }

    @Override
    public Sources useOf(Level level) {
        return useByLevel.computeIfAbsent(
                level, unused -> Sources.row(cgroups.files().useFiles(treeOf(level))));
    }

    @Override
    public Set<Integer> pidsOf(Level level) {
        return treeOf(level).select(Controller.CPU::equals).pids();
    }

    private Cgroup treeOf(Level level) {
        return level == Level.RECLAIMED ? batch : cgroups.locate(trees.services());
    }

    private Cgroup cgroupOf(Allocation allocation) {
        String adopted = allocation.pod().origin().cgroup();
        return adopted == null ? cgroups.locate(trees.of(allocation.pod())) : adoptedCgroups.locate(adopted);
    }

    @Override
    public BatchControls controls() {
        return new CgroupControls(cgroups, trees.batch(), useIdle);
    }

    @Override
    public void close() {
        cgroups.close();
        if (lock != null) {
            lock.close();
        }
    }
}
