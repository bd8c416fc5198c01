package io.ullage.core.cgroup;

/** One number of a cgroup, under neither version's name for it. */
public enum CgroupSetting {
    CPU_SHARES(1024),
    CPU_WEIGHT(100),
    CPU_QUOTA_USEC(CgroupSetting.UNLIMITED),
    CPU_PERIOD_USEC(CpuUnits.DEFAULT_PERIOD_USEC),
    MEMORY_MAX(CgroupSetting.UNLIMITED),
    MEMORY_MIN(0),
    MEMORY_HIGH(CgroupSetting.UNLIMITED),
    SWAP_MAX(CgroupSetting.UNLIMITED),
    OOM_GROUP(0),
    PIDS_MAX(CgroupSetting.UNLIMITED);

    public static final long UNLIMITED = -1;

    final long initial;

    CgroupSetting(long initial) {
        this.initial = initial;
    }
}
