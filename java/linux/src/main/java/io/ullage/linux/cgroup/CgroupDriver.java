package io.ullage.linux.cgroup;

import io.ullage.core.cgroup.CgroupName;
import io.ullage.core.cgroup.CgroupValues;
import io.ullage.core.lending.CpuLimits;

/**
 * Who makes and removes cgroups: Ullage itself, or the systemd that owns the tree. Their files are written directly.
 */
public interface CgroupDriver extends AutoCloseable {
    /** A cgroup that holds other cgroups, relative to the enclosure. */
    String pathOf(CgroupName name);

    /** A cgroup that holds processes, relative to the enclosure. */
    String pathOfLeaf(CgroupName name);

    /** The inverse of {@link #pathOf} for one folder's name. */
    String componentOf(String folderName);

    /** Asks for a cgroup, and returns once its folder may be written. Does nothing if it exists. */
    void announce(CgroupName name, CgroupValues values);

    /** The same for a leaf, which systemd makes only around a process. */
    void announceLeaf(CgroupName name, CgroupValues values, int pid);

    /** Tells the owner batch's limits, so that it does not put older ones back. Returns whether there is one. */
    boolean rememberBatchLimits(CgroupName name, boolean idle, CpuLimits cpu, long memoryBytes);

    /** Gives up an empty cgroup and all below it. */
    void withdraw(CgroupName name);

    @Override
    void close();
}
