package io.ullage.linux.backend;

import io.ullage.core.journal.BackendKind;

/**
 * The parts through which the agent sees and changes workloads on one kind of host. Any call may block, and all are
 * safe to repeat.
 */
public record Backend(
        BackendKind kind,
        WorkloadTracker tracker,
        WorkloadProbe workloads,
        LevelProbe levels,
        Confinement confinement,
        CgroupKnobs knobs,
        BatchControls controls,
        Termination termination,
        Processes processes)
        implements AutoCloseable {

    /** Returns a back end that sees the same workloads, and changes nothing about them. */
    public Backend readOnly() {
        return new Backend(
                kind,
                tracker,
                workloads,
                levels,
                Confinement.NONE,
                CgroupKnobs.NONE,
                BatchControls.NONE,
                Termination.NONE,
                processes);
    }

    /** Returns whether batch has cgroups, and this agent writes their limits. */
    public boolean limitsCgroups() {
        return kind != BackendKind.PROCESS && !controls.equals(BatchControls.NONE);
    }

    @Override
    public void close() {
        confinement.close();
    }
}
