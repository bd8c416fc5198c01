package io.ullage.linux.cgroup;

import io.ullage.core.cgroup.CgroupName;
import io.ullage.core.topology.IdSet;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.kernel.Procfs;
import java.time.Duration;

/**
 * Makes the moments at which v2's cpuset controller is switched on and off in the parent cgroup Ullage's own, so that
 * {@link AffinityKeeper} can undo their harm. Left to itself, systemd would do either at some later time.
 */
public final class CpusetSwitch {
    private static final String CPUSET = "cpuset";

    /** It stays on if another unit needs it, which cannot be told from systemd being slow. */
    private static final Duration OFF_WAIT = Duration.ofSeconds(2);

    private final CgroupManager cgroups;
    private final CgroupName batch;
    private final Cgroup parentCgroup;

    public CpusetSwitch(CgroupManager cgroups, CgroupName batch) {
        this.cgroups = cgroups;
        this.batch = batch;
        parentCgroup = cgroups.locate(CgroupName.PARENT_CGROUP);
    }

    private boolean matters() {
        return AffinityKeeper.KERNEL_FORGETS
                && parentCgroup.isV2()
                && V2Files.available(parentCgroup).contains(CPUSET);
    }

    private boolean isOff() {
        return V2Files.withheld(parentCgroup).contains(CPUSET);
    }

    /** Runs a change that makes batch's tree, which then keeps the controller on for as long as it stands. */
    public void onAround(Runnable change) {
        if (!matters() || !isOff()) {
            change.run();
            return;
        }
        AffinityKeeper.keepAcross(Procfs::pids, () -> {
            change.run();
            cgroups.files()
                    .effectiveCpus(parentCgroup)
                    .ifPresent(cpus -> cgroups.driver().rememberCpus(batch, cpus));
        });
    }

    /** Runs a change after which Ullage needs the controller no more. */
    public void offAround(Runnable change) {
        if (!matters() || isOff()) {
            change.run();
            return;
        }
        AffinityKeeper.keepAcross(Procfs::pids, () -> {
            // A slice with a unit file would keep its CPUs, and so the controller, until a reload.
            if (cgroups.locate(batch).exists()) {
                cgroups.driver().rememberCpus(batch, IdSet.EMPTY);
            }
            change.run();
            if (!(cgroups.driver() instanceof CgroupfsDriver)) {
                Polling.until(OFF_WAIT, this::isOff);
            }
        });
    }
}
