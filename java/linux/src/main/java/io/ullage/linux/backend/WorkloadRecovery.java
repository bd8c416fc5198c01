package io.ullage.linux.backend;

import io.ullage.core.cgroup.CgroupHierarchy;
import io.ullage.core.cgroup.CgroupName;
import io.ullage.core.quantity.Quantity;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.NumaAssignment;
import io.ullage.core.workload.Origin;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.QosClass;
import io.ullage.core.workload.Resources;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupManager;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessPriorities;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Workloads whose records are lost. A pod's cgroup carries a copy of its record, where the kernel allows (5.7). */
public final class WorkloadRecovery {

    private static final String ATTRIBUTE = "ullage";

    /** Turns a copy back into an allocation, if it is intact and wanted. */
    public interface Labels {
        Optional<Allocation> read(String label, boolean hasProcesses);
    }

    private WorkloadRecovery() {}

    public static Allocation standIn(String uid, Level level, Resources requests, Resources limits, ProcessId process) {
        PodResources demand = PodResources.of(Container.of("main", Container.Role.APP, requests, limits));
        var pod = new Pod(uid, "recovered", uid, level, 0, Pod.DEFAULT_GRACE, demand);
        return new Allocation(pod.from(Origin.ownFrom(Origin.Source.RECOVERY)), Grant.NONE, process);
    }

    public static void label(Cgroup pod, String label) {
        KernelFiles.setAttribute(pod.directory(Controller.CPU), ATTRIBUTE, label);
    }

    /** Another manager's cgroup may be named like a pod's, as {@code podman} is. */
    public static boolean isOurs(Path directory) {
        return labelOf(directory).isPresent()
                || KernelFiles.list(directory).stream().anyMatch(name -> name.matches("(.*-)?ctr[-_].*"));
    }

    private static Optional<String> labelOf(Path directory) {
        return KernelFiles.attribute(directory, ATTRIBUTE);
    }

    /** The pods in the trees that are not among {@code knownUids}. An empty cgroup that is nobody's is removed. */
    public static List<Allocation> in(
            CgroupManager cgroups, CgroupHierarchy trees, Set<String> knownUids, Labels labels) {
        List<Allocation> unrecorded = new ArrayList<>();
        for (CgroupName name : trees.podParents().stream()
                .flatMap(parent -> cgroups.children(parent).stream())
                .flatMap(child ->
                        trees.memberOf(child).isPresent() ? cgroups.children(child).stream() : Stream.of(child))
                .toList()) {
            trees.podUid(name)
                    .filter(uid -> !knownUids.contains(uid))
                    .filter(uid -> !name.isWithin(trees.batch())
                            || isOurs(cgroups.locate(name).directory(Controller.CPU)))
                    .ifPresent(uid -> {
                        Cgroup cgroup = cgroups.locate(name);
                        Optional<ProcessId> process =
                                cgroup.processes().stream().findFirst();
                        Optional<Allocation> found = labelOf(cgroup.directory(Controller.CPU))
                                .flatMap(label -> labels.read(label, process.isPresent()))
                                .or(() -> process.filter(any -> Pod.isName(uid, 63))
                                        .map(first -> rebuild(cgroups, trees, name, uid, first)));
                        found.ifPresent(unrecorded::add);
                        if (found.isEmpty() && process.isEmpty()) {
                            cgroups.destroy(name);
                        }
                    });
        }
        return unrecorded;
    }

    /** Limits can be read back. Requests cannot, so it gets the least that keeps it in its class. */
    private static Allocation rebuild(
            CgroupManager cgroups, CgroupHierarchy trees, CgroupName name, String uid, ProcessId process) {
        Cgroup cgroup = cgroups.locate(name);
        Map<String, Quantity> limits = new HashMap<>();
        cgroups.files()
                .quotaMillicores(cgroup.directory(Controller.CPU))
                .ifPresent(millicores -> limits.put(Resources.CPU, Quantity.ofMillis(millicores)));
        cgroups.files()
                .memoryLimit(cgroup.directory(Controller.MEMORY))
                .ifPresent(bytes -> limits.put(Resources.MEMORY, Quantity.ofBytes(bytes)));
        if (name.parent().equals(trees.services())) {
            // A Guaranteed pod with CPUs of its own has no quota.
            limits.putIfAbsent(
                    Resources.CPU,
                    Quantity.ofMillis(ProcessPriorities.affinity(process.pid()).size() * 1000L));
            limits.putIfAbsent(Resources.MEMORY, Quantity.ofBytes(Procfs.memoryBytes()));
        }
        boolean burstable = name.parent().equals(trees.parentOf(QosClass.BURSTABLE));
        Allocation guess = standIn(
                uid,
                name.isWithin(trees.batch()) ? Level.RECLAIMED : Level.SHARED,
                burstable ? Resources.NONE.with(Resources.CPU, Quantity.ofMillis(1)) : Resources.NONE,
                name.parent().equals(trees.parentOf(QosClass.BEST_EFFORT)) ? Resources.NONE : new Resources(limits),
                process);
        return trees.memberOf(name.parent())
                .map(user -> new Origin(
                        Origin.Kind.OWN, null, user, true, Map.of(), NumaAssignment.NONE, Origin.Source.RECOVERY))
                .map(origin -> new Allocation(guess.pod().from(origin), Grant.NONE, process))
                .orElse(guess);
    }
}
