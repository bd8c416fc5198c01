package io.ullage.linux.backend;

import io.ullage.core.cgroup.CgroupName;
import io.ullage.core.cgroup.Conversions;
import io.ullage.core.lending.CpuLimits;
import io.ullage.core.lending.MemoryLimits;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupDriver;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.CgroupManager;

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
    public boolean limitCpu(CpuLimits limits) {
        Long quota = limits.quotaMillis();
        // The freezer goes first, so that no failure below can keep a thaw from happening.
        boolean wrote = files.setFrozen(batch, limits.frozen());
        wrote |= files.setCpus(batch, limits.cpus());
        wrote |= files.setQuota(
                batch, quota == null ? null : Conversions.quotaUsec(quota, Conversions.DEFAULT_PERIOD_USEC));
        wrote |= files.setLowestPriority(batch, useIdle);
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
    public void thaw() {
        files.setFrozen(batch, false);
    }
}
