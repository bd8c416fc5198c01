package io.ullage.linux.backend;

import io.ullage.core.lending.CpuBoost;
import io.ullage.core.lending.CpuLimits;
import io.ullage.core.lending.MemoryLimits;
import io.ullage.core.topology.IdSet;

/** The limits on all batch work together. The setters compare with the kernel, and return whether they had to write. */
public interface BatchControls {
    /** Controls that change nothing. */
    BatchControls NONE = new BatchControls() {};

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

    /** Changes the boost alone, for a caller that has no guard. */
    default void boost(CpuBoost boost) {}

    /** Ends every freeze of Ullage's, even one left by an agent that was killed. */
    default void thaw() {}
}
