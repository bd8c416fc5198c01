package io.ullage.linux.backend.kubelet;

import io.ullage.core.topology.IdSet;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.disk.BlockIo;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.systemd.UnitPropertyWriter;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** What a pod's cgroups held before Ullage came, and how that is put back. */
final class PodUndo {
    private static final Map<Controller, List<String>> FILES = Map.of(
            Controller.CPU, List.of("cpu.idle", "cpu.weight", "cpu.shares", "cpu.max", "cpu.cfs_quota_us"),
            Controller.MEMORY, List.of("memory.high", "memory.max", "memory.limit_in_bytes"));

    private final Cgroup parentCgroup;
    private final CgroupFiles files;
    private final UnitPropertyWriter units;

    PodUndo(Cgroup parentCgroup, UnitPropertyWriter units) {
        this.parentCgroup = parentCgroup;
        this.units = units;
        files = CgroupFiles.of(parentCgroup);
    }

    static Map<String, String> valuesOf(Cgroup pod) {
        Map<String, String> values = new TreeMap<>();
        FILES.forEach((controller, names) -> names.stream()
                .map(name -> pod.file(controller, name))
                .forEach(file -> KernelFiles.read(file).ifPresent(value -> values.put(file.toString(), value))));
        return values;
    }

    /** The paths are taken in order, which has cpu.idle before the weight that it would refuse. */
    void restorePod(Cgroup pod, Map<String, String> earlier) {
        units.flush();
        files.setUsualPriority(pod);
        new BlockIo(pod).uncap();
        new TreeMap<>(earlier).forEach((path, value) -> KernelFiles.update(Path.of(path), value));
        if (pod.isV2()) {
            widen(pod, "cpuset.cpus", files.effectiveCpus(parentCgroup));
        }
        units.setPod(
                PodCgroups.unitOf(pod),
                KernelFiles.readNumber(pod.file(Controller.CPU, "cpu.weight")).orElse(1L),
                files.quotaMillicores(pod.directory(Controller.CPU)).orElse(null),
                files.memoryLimit(pod.directory(Controller.MEMORY)).orElse(null),
                IdSet.EMPTY);
    }

    void restoreContainers(Cgroup pod, KubeletManagers managers) {
        for (Cgroup container : PodCgroups.containersOf(pod).keySet()) {
            Map<String, IdSet> unset = new HashMap<>();
            if (!managers.cpus() && widen(container, "cpuset.cpus", files.effectiveCpus(parentCgroup))) {
                unset.put("AllowedCPUs", IdSet.EMPTY);
            }
            if (!managers.memory() && widen(container, "cpuset.mems", files.effectiveMems(parentCgroup))) {
                unset.put("AllowedMemoryNodes", IdSet.EMPTY);
            }
            if (!unset.isEmpty()) {
                units.setCpusets(PodCgroups.unitOf(container), unset);
            }
        }
    }

    /** The kernel does not let a cpuset be emptied while it holds a process, so it is given everything. */
    private static boolean widen(Cgroup cgroup, String name, Optional<IdSet> all) {
        Optional<Path> file = cgroup.optionalFile(Controller.CPUSET, name)
                .filter(found -> !KernelFiles.readWords(found).isEmpty());
        file.ifPresent(found -> all.ifPresent(ids -> KernelError.unlessGone(() -> KernelFiles.update(found, ids))));
        return file.isPresent();
    }
}
