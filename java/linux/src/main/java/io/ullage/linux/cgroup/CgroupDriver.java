package io.ullage.linux.cgroup;

import io.ullage.core.cgroup.CgroupName;
import io.ullage.core.cgroup.CgroupValues;
import io.ullage.core.lending.CpuLimits;
import io.ullage.core.topology.IdSet;
import java.util.Optional;

/**
 * Who makes and removes cgroups: Ullage itself, or the systemd that owns the tree. Their files are written directly.
 */
public interface CgroupDriver extends AutoCloseable {
    /** A cgroup that holds other cgroups, relative to the parent cgroup. */
    String pathOf(CgroupName name);

    /** A cgroup that holds processes, relative to the parent cgroup. */
    String pathOfLeaf(CgroupName name);

    /** The inverse of {@link #pathOf} for one entry of a cgroup's directory; empty if no name leads there. */
    Optional<CgroupName> nameOf(CgroupName parent, String entry);

    /** Asks for a cgroup, and returns once its directory may be written. Does nothing if it exists. */
    void announce(CgroupName name, CgroupValues values);

    /** The same for a leaf, which systemd makes only around a process. */
    void announceLeaf(CgroupName name, CgroupValues values, int pid);

    /** Sends the owner a cgroup's values, so that it does not put older ones back. */
    default void remember(CgroupName name, CgroupValues values) {}

    default void rememberLeaf(CgroupName name, CgroupValues values) {}

    /**
     * Sends the owner a cgroup's CPUs, or that it has none of its own, and returns once the owner has acted on that.
     */
    default void rememberCpus(CgroupName name, IdSet cpus) {}

    /** Sends the owner batch's limits. Returns whether there is one. */
    boolean rememberBatchLimits(CgroupName name, boolean idle, CpuLimits cpu, long memoryBytes);

    /** Has the owner forget batch's quota and CPUs, and keep its weights and its memory cap. */
    default void forgetBatchSqueeze(CgroupName name) {}

    /** Has the owner forget batch's limits, for a tree that stays. */
    default void forgetBatchLimits(CgroupName name) {}

    /** The owner's unit that a directory of this name belongs to, if it holds processes. */
    default Optional<String> unitIn(String directory) {
        return Optional.empty();
    }

    default void stop(String unit) {}

    /** Gives up an empty cgroup and all below it. */
    void withdraw(CgroupName name);

    @Override
    void close();

    /** Tells the owner of batch's tree of its limit on processes, so that a reload does not undo that. */
    default void rememberPids(CgroupName name, long pids) {}
}
