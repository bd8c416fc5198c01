package io.ullage.linux.cgroup;

import java.util.Locale;

/** The controllers that Ullage uses. {@link #UNIFIED} is the v2 mount, which has PSI even beside v1. */
public enum Controller {
    CPU,
    CPUACCT,
    CPUSET,
    MEMORY,
    FREEZER,
    BLKIO,
    PIDS,
    HUGETLB,
    UNIFIED;

    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
