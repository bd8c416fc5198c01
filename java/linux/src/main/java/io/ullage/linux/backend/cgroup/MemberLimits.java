package io.ullage.linux.backend.cgroup;

import io.ullage.core.cgroup.CgroupHierarchy;
import io.ullage.core.cgroup.CgroupName;
import io.ullage.core.cgroup.CgroupSetting;
import io.ullage.core.cgroup.CgroupValues;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupManager;
import io.ullage.linux.cgroup.CgroupMounts;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;

/**
 * Keeps batch from getting round the limits on processes and memory. All of it has half of the pids, and each member of
 * the batch group has a cgroup with the limits that the member has outside. Called only on the actuator's thread.
 */
final class MemberLimits {
    /** Together a member's jobs weigh as much as one job that requests no CPU. */
    private static final CgroupValues MEMBERS_WEIGHT = CgroupValues.weighing(0);

    private final CgroupManager cgroups;
    private final CgroupHierarchy trees;
    private final CgroupMounts mounts = CgroupMounts.read();
    private long writtenPids;

    MemberLimits(CgroupManager cgroups, CgroupHierarchy trees) {
        this.cgroups = cgroups;
        this.trees = trees;
    }

    /** @param isNew whether the tree has just been made */
    void limitPids(long machinePids, boolean isNew) {
        if (machinePids > 0 && (isNew || machinePids != writtenPids)) {
            long pids = Math.min(
                    machinePids,
                    leastPids(cgroups.locate(CgroupName.PARENT_CGROUP)).orElse(machinePids));
            CgroupValues values = CgroupValues.NONE.with(CgroupSetting.PIDS_MAX, pids / 2);
            cgroups.files().setValues(cgroups.locate(trees.batch()), values);
            cgroups.driver().rememberPids(trees.batch(), pids / 2);
            writtenPids = machinePids;
        }
    }

    /** Makes the cgroup that a member's job goes below. */
    void prepare(Pod pod) {
        pod.origin()
                .member()
                .map(trees::ofMember)
                .filter(name -> !cgroups.locate(name).exists())
                .ifPresent(name -> cgroups.create(name, MEMBERS_WEIGHT));
    }

    /** Call it before the process is moved. One that a job has started is under the limits already. */
    void takeOverFrom(ProcessId process, Pod pod, BiFunction<CgroupName, CgroupValues, CgroupValues> aboveUse) {
        pod.origin().member().map(trees::ofMember).ifPresent(name -> {
            Cgroup from = mounts.of(process.pid());
            if (!from.directory(Controller.CPU)
                    .startsWith(cgroups.locate(trees.batch()).directory(Controller.CPU))) {
                long bytes = least(from, Controller.MEMORY, cgroups.files()::memoryLimit)
                        .orElse(CgroupSetting.UNLIMITED);
                CgroupValues values = MEMBERS_WEIGHT
                        .with(CgroupSetting.PIDS_MAX, leastPids(from).orElse(CgroupSetting.UNLIMITED))
                        .with(CgroupSetting.MEMORY_MAX, bytes);
                cgroups.create(name, aboveUse.apply(name, values));
            }
        });
    }

    /** Call it once a job's own cgroup has gone. */
    void tidyAfter(Pod pod) {
        pod.origin().member().map(trees::ofMember).ifPresent(name -> {
            Cgroup member = cgroups.locate(name);
            if (KernelFiles.subdirectories(member.directory(Controller.CPU)).isEmpty()) {
                cgroups.destroy(name);
            } else {
                cgroups.files().setWeight(member, 0);
            }
        });
    }

    private static Optional<Long> leastPids(Cgroup cgroup) {
        return least(cgroup, Controller.PIDS, directory -> KernelFiles.readNumber(directory.resolve("pids.max")));
    }

    private static Optional<Long> least(Cgroup cgroup, Controller controller, Function<Path, Optional<Long>> limit) {
        return cgroup.has(controller)
                ? Cgroup.lineage(cgroup.directory(controller)).stream()
                        .flatMap(directory -> limit.apply(directory).stream())
                        .min(Long::compare)
                : Optional.empty();
    }
}
