package io.ullage.linux.backend;

import io.ullage.core.lending.CpuLimits;

/** The limits on all batch work together. The setters compare with the kernel, and return whether they had to write. */
public interface BatchControls {
    /** Controls that change nothing. */
    BatchControls NONE = new BatchControls() {};

    /** Quick enough for the guard's own thread. */
    default boolean limitCpu(CpuLimits limits) {
        return false;
    }

    /** Reclaims in the caller. */
    default boolean limitMemory(long bytes) {
        return false;
    }

    /** Makes the limits outlast a reload of systemd, and returns whether that made it write them. May block. */
    default boolean persist(CpuLimits cpu, long memoryBytes) {
        return false;
    }

    /** Ends a freeze, even one left by an agent that was killed. */
    default void thaw() {}
}
