package io.ullage.linux.backend.kubelet;

import static java.util.Objects.requireNonNull;

import io.ullage.core.cgroup.DesiredCgroups;
import io.ullage.core.failure.Failure;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.Resources;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.backend.BatchControls;
import io.ullage.linux.backend.CgroupKnobs;
import io.ullage.linux.backend.Confinement;
import io.ullage.linux.backend.KernelProcesses;
import io.ullage.linux.backend.LevelProbe;
import io.ullage.linux.backend.ProtectedSet;
import io.ullage.linux.backend.WorkloadProbe;
import io.ullage.linux.backend.WorkloadTracker;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.cgroup.Knob;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.sampling.SampleFiles;
import io.ullage.linux.systemd.UnitPropertyWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Tracks a kubelet's pods, and adjusts the cgroups that the kubelet has made for them. It moves no process. Only the
 * actuator's thread may call the methods that write.
 */
public final class KubeletBackend implements WorkloadTracker, WorkloadProbe, LevelProbe, Confinement, CgroupKnobs {
    /** The path is null until the pod's cgroup has been seen. */
    private record TrackedPod(
            Allocation allocation, @Nullable String path) {}

    private final Cgroup parentCgroup;
    private final Path kubeletDir;
    private final boolean writes;
    private final PodCgroups cgroups;
    private final CgroupFiles files;
    private final UnitPropertyWriter units;
    private final ContainerUnitUpdates containerUnits;
    private final PodLimits limits;
    private final Cpusets cpusets;
    private final Consumer<Throwable> errors;
    private final Map<String, TrackedPod> pods = new ConcurrentHashMap<>();
    private final Map<String, Map<String, String>> namesByUid = new ConcurrentHashMap<>();
    private final Map<String, List<Path>> useFiles = new ConcurrentHashMap<>();
    private final Set<String> unpinned = ConcurrentHashMap.newKeySet();
    private Consumer<JournalEntry> journal = change -> {};
    private @Nullable DesiredCgroups layout;
    private volatile KubeletManagers managers;

    /** @param writes false to change nothing */
    public KubeletBackend(
            JournalEntry.CgroupLocation location, boolean useIdle, boolean writes, Consumer<Throwable> errors) {
        this.writes = writes;
        this.errors = errors;
        parentCgroup = Cgroup.fromText(location.parentCgroup());
        kubeletDir = Path.of(requireNonNull(location.kubeletDir()));
        managers = KubeletManagers.of(kubeletDir);
        cgroups = new PodCgroups(parentCgroup);
        files = CgroupFiles.of(parentCgroup);
        units = new UnitPropertyWriter(location.viaSystemd(), errors);
        limits = new PodLimits(files, useIdle, this::managers);
        containerUnits = new ContainerUnitUpdates(units::setCpusets);
        cpusets = new Cpusets(containerUnits);
    }

    public Backend parts() {
        return new Backend(
                parentCgroup.backendKind(),
                this,
                this,
                this,
                this,
                this,
                writes ? limits : BatchControls.NONE,
                new KubeletTermination(),
                new KernelProcesses());
    }

    public KubeletManagers managers() {
        return managers;
    }

    /** Returns whether the pod has any process, its sandbox's included. Any thread may call it. */
    public boolean isPopulated(String uid) {
        return cgroups.find(uid)
                .map(parentCgroup::resolve)
                .filter(Cgroup::isPopulated)
                .isPresent();
    }

    /** Records the names of a pod's containers, and has new ones pinned without waiting. Any thread may call it. */
    public void nameContainers(String uid, Map<String, String> namesById, Executor actuator) {
        Map<String, String> names = namesByUid.computeIfAbsent(uid, unused -> new ConcurrentHashMap<>());
        if (!names.entrySet().containsAll(namesById.entrySet())) {
            names.values().removeAll(namesById.values());
            names.putAll(namesById);
            requestPin(uid, actuator);
        }
    }

    /** Any thread may call it, whether or not the pod was ever tracked. */
    public void forgetContainers(String uid) {
        namesByUid.remove(uid);
    }

    /** Has the actuator write a pod's cpusets, without waiting. A pod has one request in the queue at most. */
    public void requestPin(String uid, Executor actuator) {
        if (unpinned.add(uid)) {
            actuator.execute(this::pinRequested);
        }
    }

    private void pinRequested() {
        for (String uid : List.copyOf(unpinned)) {
            unpinned.remove(uid);
            attempt(() -> pin(uid));
        }
    }

    private void pin(String uid) {
        TrackedPod pod = pods.get(uid);
        if (pod != null && layout != null) {
            knobs(pod.allocation(), layout).stream()
                    .filter(knob -> !knob.holds())
                    .forEach(knob -> KernelError.unlessGone(knob.setter()));
        }
    }

    @Override
    public void prepare(Consumer<JournalEntry> changes) {
        journal = changes;
    }

    @Override
    public void arrange(DesiredCgroups next) {
        boolean moves =
                layout != null && !layout.spare().cpus().equals(next.spare().cpus());
        layout = next;
        if (moves) {
            pods.values().stream()
                    .filter(pod -> pod.allocation().isBatch())
                    .forEach(pod -> confine(pod.allocation(), next, ""));
        }
    }

    @Override
    public void confine(Allocation allocation, DesiredCgroups next, String label) {
        layout = next;
        // The journal must have the kubelet's values to put back. A later refresh finds the pod again.
        Optional<String> path = cgroups.find(allocation.uid())
                .filter(found -> !allocation.isBatch() || !PodCgroups.isBeingMade(parentCgroup.resolve(found)));
        Optional<Cgroup> changed = path.map(parentCgroup::resolve).filter(unused -> writes);
        changed.ifPresent(pod -> journal.accept(new JournalEntry.PodChanged(
                allocation.uid(), allocation.isBatch() ? PodUndo.valuesOf(pod) : Map.of())));
        pods.put(allocation.uid(), new TrackedPod(allocation, path.orElse(null)));
        changed.filter(unused -> allocation.isBatch()).ifPresent(pod -> {
            PodResources demand = allocation.pod().resources().asBorrowed();
            var job = new PodLimits.Job(
                    pod, positive(demand.limit(Resources.CPU)), positive(demand.limit(Resources.MEMORY)));
            limits.put(allocation.uid(), job);
            if (pod.isV2()) {
                units.setPod(
                        PodCgroups.unitOf(pod),
                        null,
                        job.quotaMillicores(),
                        job.memoryBytes(),
                        next.spare().cpus());
            }
        });
        pin(allocation.uid());
    }

    private static @Nullable Long positive(long amount) {
        return amount > 0 ? amount : null;
    }

    @Override
    public void repin(Allocation allocation, DesiredCgroups next) {
        layout = next;
        pin(allocation.uid());
    }

    @Override
    public List<Knob> knobs(Allocation allocation, DesiredCgroups wanted) {
        return cgroup(allocation)
                .filter(unused -> writes && !allocation.isBatch())
                .map(pod -> cpusets.knobs(
                        pod, allocation, namesByUid.getOrDefault(allocation.uid(), Map.of()), wanted, managers))
                .orElse(List.of());
    }

    @Override
    public void track(Allocation allocation) {
        pods.putIfAbsent(
                allocation.uid(),
                new TrackedPod(allocation, cgroups.find(allocation.uid()).orElse(null)));
    }

    /** Confines the pods whose cgroups have appeared since their admission. */
    @Override
    public void refresh() {
        managers = KubeletManagers.of(kubeletDir);
        for (TrackedPod pod : pods.values()) {
            if (layout != null
                    && pod.path() == null
                    && cgroups.find(pod.allocation().uid()).isPresent()) {
                DesiredCgroups wanted = layout;
                attempt(() -> confine(pod.allocation(), wanted, ""));
            }
        }
        pinRequested(); // The actuator's queue may have had no room for a request.
        attempt(containerUnits::retry);
    }

    private void attempt(Runnable change) {
        try {
            change.run();
        } catch (KernelError | Failure e) {
            errors.accept(e);
        }
    }

    @Override
    public boolean isRunning(Allocation allocation) {
        return cgroup(allocation).filter(Cgroup::isPopulated).isPresent();
    }

    @Override
    public List<ProcessId> processes(Allocation allocation) {
        return cgroup(allocation).map(PodCgroups::processesOf).orElse(List.of());
    }

    @Override
    public void forget(Allocation allocation) {
        Optional.ofNullable(pods.remove(allocation.uid())).map(TrackedPod::path).ifPresent(useFiles::remove);
        limits.remove(allocation.uid());
    }

    @Override
    public void dismantle(List<JournalEntry> changes) {
        var undo = new PodUndo(parentCgroup, units);
        for (JournalEntry change : changes) {
            if (change instanceof JournalEntry.PodChanged changed) {
                cgroups.find(changed.uid())
                        .map(parentCgroup::resolve)
                        .ifPresent(pod -> KernelError.unlessGone(() -> {
                            undo.restoreContainers(pod, managers);
                            if (!changed.earlier().isEmpty()) {
                                undo.restorePod(pod, changed.earlier());
                            }
                        }));
            }
        }
    }

    @Override
    public @Nullable String cgroupPath(Allocation allocation) {
        return Optional.ofNullable(pods.get(allocation.uid()))
                .map(TrackedPod::path)
                .orElse(null);
    }

    @Override
    public Optional<Cgroup> cgroup(Allocation allocation) {
        return Optional.ofNullable(cgroupPath(allocation)).map(parentCgroup::resolve);
    }

    private Stream<String> pathsOf(boolean batch) {
        return pods.values().stream()
                .filter(pod -> pod.allocation().isBatch() == batch)
                .map(TrackedPod::path)
                .filter(Objects::nonNull)
                .sorted();
    }

    @Override
    public List<Cgroup> batchCgroups() {
        return pathsOf(true).map(parentCgroup::resolve).toList();
    }

    @Override
    public Optional<Cgroup> podTree() {
        return cgroups.top().map(parentCgroup::resolve);
    }

    /** The cgroups of the QoS classes hold batch pods too, so each protected pod is listed by itself. */
    @Override
    public Optional<ProtectedSet> protectedSet(boolean capacityLimited) {
        Stream<Cgroup> pods = pathsOf(false).map(parentCgroup::resolve);
        return podTree()
                .filter(ProtectedSet::hasPsi)
                .map(top -> capacityLimited
                        ? new ProtectedSet(List.of(), List.of())
                        : ProtectedSet.around(parentCgroup, top))
                .map(outside -> new ProtectedSet(
                        Stream.concat(outside.cgroups().stream(), pods).toList(), outside.loosePids()));
    }

    @Override
    public SampleFiles sources(Allocation allocation) {
        return cgroup(allocation).map(files::sampleFiles).map(SampleFiles::row).orElse(SampleFiles.NONE);
    }

    /** A batch pod whose cgroup has gone is left out at once, or the guard would take its silence for a lost sample. */
    @Override
    public SampleFiles useOf(Level level) {
        boolean batch = level == Level.RECLAIMED;
        return new SampleFiles(pathsOf(batch)
                .map(path -> useFiles.computeIfAbsent(path, unused -> files.useFiles(parentCgroup.resolve(path))))
                .filter(row -> !batch || Files.exists(row.get(0)))
                .toList());
    }

    @Override
    public Set<Integer> pidsOf(Level level) {
        return pathsOf(level == Level.RECLAIMED)
                .flatMap(path -> parentCgroup.resolve(path).select(Controller.CPU::equals).pids().stream())
                .collect(Collectors.toSet());
    }

    @Override
    public void close() {
        units.close();
    }
}
