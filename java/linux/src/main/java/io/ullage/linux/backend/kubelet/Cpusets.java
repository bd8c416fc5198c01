package io.ullage.linux.backend.kubelet;

import io.ullage.core.cgroup.DesiredCgroups;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.cgroup.Knob;
import io.ullage.linux.kernel.KernelFiles;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Works out the cpusets of a protected pod's containers. */
final class Cpusets {
    private final ContainerUnitUpdates units;

    Cpusets(ContainerUnitUpdates units) {
        this.units = units;
    }

    /**
     * A container that has no name yet is taken for one of the pool, unless the pod has a place of its own.
     *
     * @param names of its containers, by id
     */
    List<Knob> knobs(
            Cgroup pod,
            Allocation allocation,
            Map<String, String> names,
            DesiredCgroups layout,
            KubeletManagers managers) {
        List<Knob> knobs = new ArrayList<>();
        Optional<Container> pooled = allocation.pod().containers().stream()
                .filter(each -> allocation.exclusiveCpus().isEmpty()
                        && allocation.ownCpus(each).isEmpty()
                        && allocation.grant().of(each).memoryNodes().isEmpty())
                .findFirst();
        PodCgroups.containersOf(pod).forEach((cgroup, id) -> {
            Container container = Optional.ofNullable(names.get(id))
                    .flatMap(allocation.pod()::container)
                    .or(() -> pooled)
                    .orElse(null);
            if (container == null || !cgroup.has(Controller.CPUSET)) {
                return;
            }
            Map<String, IdSet> masks = new HashMap<>();
            Runnable updateUnit = () -> units.put(cgroup, masks);
            if (!managers.cpus()) {
                IdSet cpus = layout.cpusOf(allocation, container);
                masks.put("AllowedCPUs", cpus);
                knobs.add(knob(cgroup, "cpuset.cpus", cpus, layout.node().cpus().all(), updateUnit));
            }
            if (!managers.memory()) {
                IdSet nodes = layout.memsOf(allocation, container);
                masks.put("AllowedMemoryNodes", nodes);
                knobs.add(knob(cgroup, "cpuset.mems", nodes, layout.node().memoryNodes(), updateUnit));
            }
        });
        return knobs;
    }

    /** An empty set means all on v2, and is left so for as long as all is right. */
    private static Knob knob(Cgroup cgroup, String name, IdSet wanted, IdSet all, Runnable updateUnit) {
        Path file = cgroup.file(Controller.CPUSET, name);
        return new Knob(file, wanted.equals(all) ? List.of(wanted.toString(), "") : List.of(wanted.toString()), () -> {
            KernelFiles.write(file, wanted);
            updateUnit.run();
        });
    }
}
