package io.ullage.linux.backend.cgroup;

import io.ullage.core.cgroup.CgroupHierarchy;
import io.ullage.core.cgroup.CgroupValues;
import io.ullage.core.cgroup.DesiredCgroups;
import io.ullage.core.failure.Failure;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.settings.Reservations;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.ProcessId;
import io.ullage.ffi.LibC;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.backend.Confinement;
import io.ullage.linux.backend.KernelProcesses;
import io.ullage.linux.backend.WorkloadRecovery;
import io.ullage.linux.cgroup.AffinityKeeper;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupManager;
import io.ullage.linux.cgroup.CgroupfsDriver;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.cgroup.CpusetSwitch;
import io.ullage.linux.cgroup.V2Files;
import io.ullage.linux.kernel.DirectoryLock;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.PathBytes;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.systemd.SystemdDriver;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Confines workloads in two cgroup trees, on v1 or v2. */
public final class CgroupConfinement implements Confinement {
    private final Cgroup parentCgroup;
    private final CgroupHierarchy trees;
    private final CgroupManager cgroups;
    private final Cgroup batch;
    private final CgroupWriter values;
    private final AdoptedCgroups adoptedCgroups;
    private final CpusetSwitch cpuset;
    private final MemberLimits members;
    private final boolean useIdle;
    private @Nullable DirectoryLock lock;

    private CgroupConfinement(JournalEntry.CgroupLocation location, boolean useIdle) {
        this.useIdle = useIdle;
        parentCgroup = Cgroup.fromText(location.parentCgroup());
        trees = new CgroupHierarchy(location.treeName());
        cgroups = new CgroupManager(
                parentCgroup,
                location.viaSystemd() ? new SystemdDriver(parentCgroup) : new CgroupfsDriver(),
                trees.batch());
        batch = cgroups.locate(trees.batch());
        values = new CgroupWriter(cgroups, trees);
        adoptedCgroups = new AdoptedCgroups(cgroups, trees);
        members = new MemberLimits(cgroups, trees);
        cpuset = new CpusetSwitch(cgroups, trees.batch());
        lockTrees();
    }

    /** Fails if another agent owns the trees. */
    public static Backend open(JournalEntry.CgroupLocation location, boolean useIdle) {
        var own = new CgroupConfinement(location, useIdle);
        var probe = new CgroupProbe(own.cgroups, own.trees, own.adoptedCgroups);
        return new Backend(
                location.backend(),
                probe,
                probe,
                probe,
                own,
                own.values,
                new CgroupControls(own.cgroups, own.trees.batch(), useIdle),
                new CgroupTermination(own.cgroups, probe::cgroupOf),
                new KernelProcesses());
    }

    private void lockTrees() {
        Path directory = batch.directory(Controller.CPU);
        if (lock == null && Files.isDirectory(directory)) {
            lock = DirectoryLock.take(directory);
        }
    }

    @Override
    public void prepare(Consumer<JournalEntry> journal) {
        cpuset.onAround(() -> {
            handDownControllers(journal);
            makeBatchTree();
        });
    }

    private void handDownControllers(Consumer<JournalEntry> journal) {
        for (String controller : parentCgroup.isV2() ? V2Files.withheld(parentCgroup) : List.<String>of()) {
            // systemd hands down the others itself.
            if (cgroups.driver() instanceof CgroupfsDriver || controller.equals("hugetlb")) {
                journal.accept(new JournalEntry.ControllerEnabled(controller));
                V2Files.handDown(parentCgroup, controller, true);
            }
        }
    }

    private void makeBatchTree() {
        cgroups.make(trees.batch(), CgroupValues.weighing(0));
        lockTrees();
        cgroups.files().setLowestPriority(batch, useIdle);
    }

    @Override
    public void arrange(DesiredCgroups layout) {
        boolean isGone = !batch.exists();
        if (isGone) {
            // Anyone may remove it while it is empty, and the lock is then on a directory that has gone.
            Optional.ofNullable(lock).ifPresent(DirectoryLock::close);
            lock = null;
            cpuset.onAround(this::makeBatchTree);
        }
        members.limitPids(layout.node().capacity(Reservations.PIDS), isGone);
        values.setClasses(layout);
    }

    @Override
    public void confine(Allocation allocation, DesiredCgroups layout, String label) {
        if (allocation.pod().origin().isOwn()) {
            members.prepare(allocation.pod());
            values.setPod(allocation, layout);
            WorkloadRecovery.label(cgroups.locate(trees.of(allocation.pod())), label);
        }
    }

    @Override
    public void repin(Allocation allocation, DesiredCgroups layout) {
        values.setContainers(allocation, layout);
    }

    @Override
    public void enter(Allocation allocation, Container container, ProcessId process, DesiredCgroups layout) {
        members.takeOverFrom(process, allocation.pod(), (name, limits) -> values.capAboveUse(name, limits, true));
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
    public void moveOut(ProcessId process, List<String> origins) {
        AffinityKeeper.keepAcross(() -> List.of(process.pid()), () -> moveToFirstOf(process, origins));
    }

    private void moveToFirstOf(ProcessId process, List<String> origins) {
        for (Path home : parentCgroup.distinctDirectories()) {
            List<Path> lineage = Cgroup.lineage(home);
            Path mount = lineage.get(lineage.size() - 1);
            // The cgroup that it came from may have gone since, as a login session's does.
            Stream<Path> choices = Stream.concat(
                    origins.stream()
                            .map(origin -> PathBytes.resolve(mount, origin))
                            .filter(origin -> origin.startsWith(mount) && !isOurs(origin)),
                    lineage.stream());
            if (choices.noneMatch(directory -> takes(directory, process))) {
                throw Failure.failed(
                        "no cgroup under " + mount + " takes process " + process.pid() + "; end it, and try again");
            }
        }
    }

    private boolean isOurs(Path directory) {
        return Stream.of(batch, cgroups.locate(trees.services()))
                .flatMap(tree -> tree.distinctDirectories().stream())
                .anyMatch(directory::startsWith);
    }

    private static boolean takes(Path directory, ProcessId process) {
        try {
            Cgroup.attach(directory, process.pid());
            return true;
        } catch (KernelError e) {
            return e.errno() == LibC.ESRCH;
        }
    }

    @Override
    public void remove(Allocation allocation) {
        if (allocation.pod().origin().isOwn()) {
            cgroups.destroy(trees.of(allocation.pod()));
            members.tidyAfter(allocation.pod());
        }
    }

    @Override
    public void dismantle(List<JournalEntry> journal) {
        cpuset.offAround(() -> dismantle(journal, false));
    }

    @Override
    public void dismantleButBatch(List<JournalEntry> journal) {
        cpuset.offAround(() -> dismantle(journal, true));
    }

    private void dismantle(List<JournalEntry> journal, boolean keepsBatch) {
        cgroups.destroy(trees.services());
        boolean stays = keepsBatch || !adoptedCgroups.paths().isEmpty();
        if (keepsBatch) {
            adoptedCgroups.endSqueeze();
        } else if (stays) {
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
            V2Files.handDown(parentCgroup, controller, false);
        } catch (KernelError e) {
            if (!e.isGone() && e.errno() != LibC.EBUSY) {
                throw e;
            }
        }
    }

    @Override
    public void close() {
        cgroups.close();
        if (lock != null) {
            lock.close();
        }
    }
}
