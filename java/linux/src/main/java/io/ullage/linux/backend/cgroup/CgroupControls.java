package io.ullage.linux.backend.cgroup;

import io.ullage.core.cgroup.CgroupName;
import io.ullage.core.cgroup.CpuUnits;
import io.ullage.core.lending.CpuBoost;
import io.ullage.core.lending.CpuLimits;
import io.ullage.core.lending.MemoryLimits;
import io.ullage.core.topology.IdSet;
import io.ullage.linux.backend.BatchControls;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupDriver;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.CgroupManager;
import io.ullage.linux.cgroup.CgroupSwapper;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.kernel.KernelFiles;
import org.jspecify.annotations.Nullable;

/** Batch's limits, as the files at the root of its tree. */
final class CgroupControls implements BatchControls {
    private final CgroupDriver driver;
    private final CgroupFiles files;
    private final CgroupName name;
    private final Cgroup batch;
    private final boolean useIdle;

    CgroupControls(CgroupManager cgroups, CgroupName name, boolean useIdle) {
        this.name = name;
        this.useIdle = useIdle;
        driver = cgroups.driver();
        files = cgroups.files();
        batch = cgroups.locate(name);
    }

    @Override
    public boolean limitCpu(CpuLimits limits, CpuBoost boost) {
        // The freezer goes first, so that no failure below can keep a thaw from happening.
        boolean wrote = files.setFrozen(batch, limits.frozen() && boost == CpuBoost.NONE);
        wrote |= setShare(limits.quotaMillicores(), boost);
        wrote |= files.setCpus(batch, limits.cpus());
        return wrote;
    }

    @Override
    public void boost(CpuBoost boost) {
        KernelError.unlessGone(() ->
                setShare(files.quotaMillicores(batch.directory(Controller.CPU)).orElse(null), boost));
    }

    private boolean setShare(@Nullable Long quotaMillicores, CpuBoost boost) {
        boolean wrote;
        if (boost == CpuBoost.NONE) {
            wrote = files.setLowestPriority(batch, useIdle);
        } else {
            wrote = batch.optionalFile(Controller.CPU, "cpu.idle")
                    .map(file -> KernelFiles.update(file, 0))
                    .orElse(false);
            wrote |= files.setWeight(batch, boost.millicores());
        }
        wrote |= files.setQuota(
                batch,
                quotaMillicores == null
                        ? null
                        : CpuUnits.quotaUsec(
                                Math.max(quotaMillicores, boost.millicores()), CpuUnits.DEFAULT_PERIOD_USEC));
        return wrote;
    }

    @Override
    public boolean limitMemory(MemoryLimits limits) {
        return files.setMemoryLimits(batch, limits);
    }

    @Override
    public boolean throttlesMemory() {
        return batch.isV2();
    }

    @Override
    public boolean persist(CpuLimits cpu, long memoryBytes) {
        return driver.rememberBatchLimits(name, useIdle, cpu, memoryBytes);
    }

    @Override
    public void bindTo(IdSet nodes) {
        batch.optionalFile(Controller.CPUSET, "cpuset.mems").ifPresent(file -> KernelFiles.update(file, nodes));
    }

    @Override
    public boolean canHoldJobs() {
        return true;
    }

    @Override
    public void thaw() {
        files.setFrozen(batch, false);
        CgroupSwapper.resumeAllBelow(batch);
    }
}
