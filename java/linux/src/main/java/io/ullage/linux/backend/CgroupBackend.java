package io.ullage.linux.backend;

import io.ullage.core.cgroup.CgroupName;
import io.ullage.core.cgroup.CgroupValues;
import io.ullage.core.cgroup.Trees;
import io.ullage.core.failure.Failure;
import io.ullage.core.undo.Change;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Capacity;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.QosClass;
import io.ullage.core.workload.Resources;
import io.ullage.ffi.LibC;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupManager;
import io.ullage.linux.cgroup.CgroupfsDriver;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.cgroup.V2Files;
import io.ullage.linux.kernel.FolderLock;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.sampling.Sources;
import io.ullage.linux.systemd.SystemdDriver;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Confines workloads in two cgroup trees, on v1 or v2. */
public final class CgroupBackend implements Backend {
    private static final String POD_PREFIX = "pod";

    private final Cgroup enclosure;
    private final Trees trees;
    private final CgroupManager cgroups;
    private final Cgroup batch;
    private final Reaper reaper;
    private final boolean useIdle;
    private @Nullable FolderLock lock;

    /** Fails if another agent owns the trees. */
    public CgroupBackend(Change.Site site, boolean useIdle) {
        this.useIdle = useIdle;
        enclosure = Cgroup.fromText(site.enclosure());
        trees = new Trees(site.treeName());
        cgroups = new CgroupManager(
                enclosure, site.viaSystemd() ? new SystemdDriver(enclosure) : new CgroupfsDriver(), trees.batch());
        batch = cgroups.locate(trees.batch());
        reaper = new Reaper(enclosure.resolve(trees.dying().path()), cgroups.files());
        lockTrees();
    }

    private void lockTrees() {
        Path folder = batch.folder(Controller.CPU);
        if (lock == null && Files.isDirectory(folder)) {
            lock = FolderLock.take(folder);
        }
    }

    @Override
    public void prepare(Capacity capacity, Consumer<Change> journal) {
        if (enclosure.isV2() && cgroups.driver() instanceof CgroupfsDriver) {
            for (String controller : V2Files.withheld(enclosure)) {
                journal.accept(new Change.ControllerEnabled(controller));
                V2Files.handDown(enclosure, controller, true);
            }
        }
        cgroups.make(trees.batch(), CgroupValues.weighing(0));
        lockTrees();
        cgroups.files().setLowestPriority(batch, useIdle);
        reaper.finish();
        cgroups.create(trees.services(), CgroupValues.weighing(capacity.cpuMillis()));
        cgroups.create(trees.parentOf(QosClass.BURSTABLE), CgroupValues.weighing(1000));
        cgroups.create(trees.parentOf(QosClass.BEST_EFFORT), CgroupValues.weighing(0));
    }

    @Override
    public void confine(Allocation allocation) {
        Pod pod = allocation.pod();
        cgroups.create(trees.of(pod), CgroupValues.of(pod));
        ProcessId process = allocation.process();
        if (process != null) {
            Container first = pod.containers().get(0);
            cgroups.createAround(process.pid(), trees.of(pod, first), CgroupValues.of(first));
            if (allocation.isBatch()) {
                ProcessPriorities.demote(
                        process.pid(),
                        !useIdle
                                || batch.optionalFile(Controller.CPU, "cpu.idle")
                                        .isEmpty());
            }
        }
    }

    @Override
    public void track(Allocation allocation) {}

    @Override
    public void resume(Allocation allocation) {
        Pod pod = allocation.pod();
        cgroups.create(trees.of(pod), CgroupValues.of(pod));
        pod.containers().forEach(container -> cgroups.updateLeaf(trees.of(pod, container), CgroupValues.of(container)));
        // An agent that was killed may have moved the process in only some hierarchies.
        if (allocation.process() != null && processes(allocation).contains(allocation.process())) {
            confine(allocation);
        }
    }

    @Override
    public List<Allocation> strays(Set<String> knownUids, Collection<Change.ProcessAdopted> adopted) {
        List<Allocation> strays = new ArrayList<>();
        for (CgroupName parent : Stream.concat(
                        Stream.of(trees.batch()),
                        Arrays.stream(QosClass.values()).map(trees::parentOf))
                .toList()) {
            for (CgroupName child : cgroups.children(parent)) {
                if (child.last().startsWith(POD_PREFIX)
                        && !knownUids.contains(child.last().substring(POD_PREFIX.length()))) {
                    cgroups.locate(child).processes().stream()
                            .findFirst()
                            .ifPresentOrElse(
                                    process -> strays.add(rebuild(child, process)), () -> cgroups.destroy(child));
                }
            }
        }
        return strays;
    }

    /** Limits can be read back. Requests cannot, so it gets the least that keeps it in its class. */
    private Allocation rebuild(CgroupName name, ProcessId process) {
        Cgroup cgroup = cgroups.locate(name);
        Map<String, String> limits = new HashMap<>();
        cgroups.files()
                .quotaMillis(cgroup.folder(Controller.CPU))
                .ifPresent(millis -> limits.put(Resources.CPU, millis + "m"));
        cgroups.files()
                .memoryLimit(cgroup.folder(Controller.MEMORY))
                .ifPresent(bytes -> limits.put(Resources.MEMORY, bytes.toString()));
        boolean burstable = name.parent().equals(trees.parentOf(QosClass.BURSTABLE));
        return Strays.allocation(
                name.last().substring(POD_PREFIX.length()),
                name.isWithin(trees.batch()) ? Level.RECLAIMED : Level.SHARED,
                burstable ? Map.of(Resources.CPU, "1m") : Map.of(),
                limits,
                process);
    }

    @Override
    public void refresh() {}

    @Override
    public boolean isRunning(Allocation allocation) {
        // One read settles the usual case, that the first container is still at work.
        Cgroup leaf = cgroups.locateLeaf(
                trees.of(allocation.pod(), allocation.pod().containers().get(0)));
        return !Cgroup.pidsIn(leaf.folder(Controller.CPU)).isEmpty()
                || cgroupOf(allocation).isPopulated();
    }

    @Override
    public boolean wasOomKilled(Allocation allocation) {
        String file = enclosure.isV2() ? "memory.events" : "memory.oom_control";
        return KernelFiles.walk(cgroupOf(allocation).folder(Controller.MEMORY)).stream()
                .flatMap(folder -> KernelFiles.readAfter(folder.resolve(file), "oom_kill ").stream())
                .anyMatch(count -> !count.equals("0"));
    }

    @Override
    public List<ProcessId> processes(Allocation allocation) {
        return cgroupOf(allocation).processes();
    }

    @Override
    public void kill(Allocation allocation) {
        reaper.kill(cgroupOf(allocation));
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
        cgroups.destroy(trees.of(allocation.pod()));
    }

    @Override
    public void dismantle(List<Change> journal) {
        reaper.finish();
        cgroups.destroy(trees.services());
        cgroups.destroy(trees.batch());
        for (Change change : journal) {
            if (change instanceof Change.ControllerEnabled enabled) {
                KernelError.unlessGone(() -> V2Files.handDown(enclosure, enabled.controller(), false));
            }
        }
    }

    @Override
    public String cgroupPath(Allocation allocation) {
        return cgroups.driver().pathOf(trees.of(allocation.pod()));
    }

    @Override
    public Sources sources(Allocation allocation) {
        return Sources.row(cgroups.files().sampleFiles(cgroupOf(allocation)));
    }

    @Override
    public Sources sources(Level level) {
        return Sources.row(cgroups.files().sampleFiles(treeOf(level)));
    }

    @Override
    public Sources useOf(Level level) {
        Cgroup tree = treeOf(level);
        return Sources.row(Stream.concat(
                        Stream.of(cgroups.files().cpuUsageFile(tree, 0)),
                        cgroups.files().memoryUseFiles(tree.folder(Controller.MEMORY)).stream())
                .toList());
    }

    @Override
    public Set<Integer> pidsOf(Level level) {
        return treeOf(level).select(Controller.CPU::equals).pids();
    }

    Cgroup treeOf(Level level) {
        return level == Level.RECLAIMED ? batch : cgroups.locate(trees.services());
    }

    private Cgroup cgroupOf(Allocation allocation) {
        return cgroups.locate(trees.of(allocation.pod()));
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
