package io.ullage.core.cgroup;

/** One number of a cgroup, under neither version's name for it. */
public enum Control {
    CPU_SHARES(1024),
    CPU_WEIGHT(100),
    CPU_QUOTA_USEC(Control.UNLIMITED),
    CPU_PERIOD_USEC(Conversions.DEFAULT_PERIOD_USEC),
    MEMORY_MAX(Control.UNLIMITED),
    MEMORY_MIN(0),
    MEMORY_HIGH(Control.UNLIMITED),
    SWAP_MAX(Control.UNLIMITED),
    OOM_GROUP(0),
    PIDS_MAX(Control.UNLIMITED);

    public static final long UNLIMITED = -1;

    final long initial;

    Control(long initial) {
        this.initial = initial;
    }
}
