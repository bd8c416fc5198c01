package io.ullage.linux.backend.cgroup;

import io.ullage.core.cgroup.CgroupHierarchy;
import io.ullage.core.cgroup.CgroupName;
import io.ullage.core.cgroup.CgroupSetting;
import io.ullage.core.cgroup.CgroupValues;
import io.ullage.core.cgroup.DesiredCgroups;
import io.ullage.core.failure.Failure;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.node.Node;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.QosClass;
import io.ullage.linux.backend.CgroupKnobs;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.CgroupManager;
import io.ullage.linux.cgroup.CgroupMounts;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.cgroup.Knob;
import io.ullage.linux.kernel.KernelFiles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Writes a layout into the cgroups of the trees, and says what each of their files should hold. */
final class CgroupWriter implements CgroupKnobs {
    private final CgroupManager cgroups;
    private final CgroupHierarchy trees;
    private final Map<QosClass, CgroupValues> written = new EnumMap<>(QosClass.class);
    private @Nullable Node writtenFor;

    CgroupWriter(CgroupManager cgroups, CgroupHierarchy trees) {
        this.cgroups = cgroups;
        this.trees = trees;
    }

    /** Most admissions change one class or none. */
    void setClasses(DesiredCgroups layout) {
        if (!layout.node().equals(writtenFor)) {
            written.clear();
            writtenFor = layout.node();
        }
        for (QosClass qosClass : QosClass.values()) {
            CgroupValues values = layout.of(qosClass);
            CgroupName name = trees.parentOf(qosClass);
            if (!values.equals(written.get(qosClass)) || !cgroups.locate(name).exists()) {
                cgroups.create(name, capAboveUse(name, values, true));
                written.put(qosClass, values);
            }
        }
    }

    /** A class's cap is never set below what it cannot give back. It waits just above, until that has shrunk. */
    CgroupValues capAboveUse(CgroupName name, CgroupValues values, boolean lowering) {
        Path directory = cgroups.locate(name).directory(Controller.MEMORY);
        long cap = values.limit(CgroupSetting.MEMORY_MAX).orElse(Long.MAX_VALUE);
        long present = cgroups.files().memoryLimit(directory).orElse(Long.MAX_VALUE);
        if (CgroupFiles.wholePages(cap) >= present || cap == Long.MAX_VALUE) {
            return values;
        }
        MemoryAccount account = cgroups.files().memoryOf(directory);
        long assigned = account.heldAtMost() + account.dirty();
        return assigned <= cap
                ? values
                : values.with(
                        CgroupSetting.MEMORY_MAX, lowering ? Math.min(present, assigned + assigned / 16) : present);
    }

    void setPod(Allocation allocation, DesiredCgroups layout) {
        cgroups.create(trees.of(allocation.pod()), layout.of(allocation));
        setContainers(allocation, layout);
    }

    void setContainers(Allocation allocation, DesiredCgroups layout) {
        for (Container container : allocation.pod().containers()) {
            cgroups.updateLeaf(trees.of(allocation.pod(), container), layout.of(allocation, container));
        }
    }

    @Override
    public boolean hasPlace(Allocation allocation) {
        return !allocation.pod().origin().isOwn()
                || cgroups.locate(trees.of(allocation.pod())).exists();
    }

    @Override
    public List<Knob> classKnobs(DesiredCgroups layout) {
        return Arrays.stream(QosClass.values())
                .flatMap(qosClass -> cgroups
                        .files()
                        .knobs(
                                cgroups.locate(trees.parentOf(qosClass)),
                                capAboveUse(trees.parentOf(qosClass), layout.of(qosClass), false))
                        .stream())
                .toList();
    }

    /** These cgroups are the operator's, so each file's earlier value is journalled first. */
    @Override
    public List<Knob> reservationKnobs(DesiredCgroups layout, Consumer<JournalEntry> journal) {
        List<Knob> knobs = new ArrayList<>();
        layout.reservedCgroups().forEach((path, values) -> {
            Cgroup cgroup = CgroupMounts.cgroupAt(path).select(controller -> controller != Controller.CPUSET);
            if (!Files.isDirectory(cgroup.directory(Controller.CPU))) {
                throw Failure.failed("a reservation cannot be enforced, since " + cgroup.directory(Controller.CPU)
                        + " does not exist; make it, or change enforceNodeAllocatable");
            }
            cgroups.files()
                    .knobs(cgroup, values)
                    .forEach(knob -> knobs.add(knob.after(() -> KernelFiles.read(knob.file())
                            .ifPresent(earlier -> journal.accept(
                                    new JournalEntry.FileWritten(knob.file().toString(), earlier))))));
        });
        return knobs;
    }

    /** On v1 a squeeze lowers the quotas of batch's jobs for a while, which is no drift. */
    @Override
    public List<Knob> knobs(Allocation allocation, DesiredCgroups layout) {
        Pod pod = allocation.pod();
        if (!pod.origin().isOwn()) {
            return List.of();
        }
        List<Knob> knobs = new ArrayList<>(cgroups.files().knobs(cgroups.locate(trees.of(pod)), layout.of(allocation)));
        for (Container container : pod.containers()) {
            Cgroup leaf = cgroups.locateLeaf(trees.of(pod, container));
            if (Files.isDirectory(leaf.directory(Controller.CPU))) {
                knobs.addAll(cgroups.files().knobs(leaf, layout.of(allocation, container)));
            }
        }
        knobs.removeIf(knob -> allocation.isBatch() && knob.file().endsWith("cpu.cfs_quota_us"));
        return knobs;
    }
}
