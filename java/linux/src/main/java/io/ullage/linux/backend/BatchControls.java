package io.ullage.linux.backend;

import io.ullage.core.lending.CpuBoost;
import io.ullage.core.lending.CpuControls;
import io.ullage.core.lending.CpuLimits;
import io.ullage.core.lending.MemoryLimits;
import io.ullage.core.topology.IdSet;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.undo.UndoScript;

/** The limits on all batch work together. The setters compare with the kernel, and return whether they had to write. */
public interface BatchControls {
    /** Controls that change nothing. */
    BatchControls NONE = new BatchControls() {};

    /** Batch's tree must exist. */
    default CpuControls cpuControls() {
        return CpuControls.CPUSET_ONLY;
    }

    /** Has each limit from now on recorded, so that it ends if the agent dies. */
    default void undoThrough(UndoScript undo) {}

    /** Gives the limits that are to stand while no agent runs. It comes before the first squeeze. */
    default void restAt(CpuLimits limits) {}

    /**
     * Keeps a quota that the kernel cannot keep by itself. Returns how soon it has to be called again, which is
     * {@link Long#MAX_VALUE} if there is no such quota.
     */
    default long paceCpu(long nowNs) {
        return Long.MAX_VALUE;
    }

    /** Quick enough for the guard's own thread. */
    default boolean limitCpu(CpuLimits limits, CpuBoost boost) {
        return false;
    }

    /** Reclaims in the caller, and fails with EBUSY if batch cannot be brought down that far yet. */
    default boolean limitMemory(MemoryLimits limits) {
        return false;
    }

    /** Returns whether batch is slowed at {@link MemoryLimits#highBytes}, and not killed. */
    default boolean throttlesMemory() {
        return false;
    }

    /** Makes the limits outlast a reload of systemd, and returns whether that made it write them. May block. */
    default boolean persist(CpuLimits cpu, long memoryBytes) {
        return false;
    }

    /** Has batch take its pages from these NUMA nodes. */
    default void bindTo(IdSet nodes) {}

    /** Returns whether a job may be frozen while it is in swap. A frozen pod could not start its next container. */
    default boolean canHoldJobs() {
        return false;
    }

    /** Says that Ullage holds a job frozen, or no longer does, so that it is thawed if the agent dies. */
    default void noteHeld(Cgroup job, boolean held) {}

    /** Changes the boost alone, for a caller that has no guard. */
    default void boost(CpuBoost boost) {}

    /** Ends every freeze of Ullage's, even one left by an agent that was killed. */
    default void thaw() {}
}
