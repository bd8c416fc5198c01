package io.ullage.agent.conductor;

import io.ullage.agent.actuator.RunningWorkload;
import io.ullage.core.eviction.Eviction;
import io.ullage.core.workload.Allocation;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One row of the table of workloads.
 *
 * @param cause why this agent is ending it; null if it is not
 * @param update a new version that is being applied; null if there is none
 */
record Workload(
        RunningWorkload running,
        State state,
        Eviction.@Nullable Cause cause,
        @Nullable Allocation update) {
    /** The states, in the order in which a workload passes through them. */
    enum State {
        /** Its grant is held for it, while the device plugins are asked and the actuator works. */
        ADMITTING,
        /** Its admission has failed, and is being undone. It goes no further. */
        REJECTED,
        RUNNING,
        /** It has been told to end. */
        TERMINATING,
        /** It was told to end, and its processes have exited. */
        EXITED,
        /** The actuator is removing its cgroups and its record. */
        RELEASING,
        /** It holds nothing, but keeps its uid while a signal for it may still be on its way. */
        RELEASED
    }

    Allocation allocation() {
        return running.allocation();
    }

    /** Returns whether callers see it. */
    boolean isAdmitted() {
        return state != State.ADMITTING && state != State.REJECTED && state != State.RELEASED;
    }

    /** Returns the versions of it that count against the node, the newer last. */
    List<Allocation> holdings() {
        if (state == State.RELEASED) {
            return List.of();
        }
        return update == null ? List.of(allocation()) : List.of(allocation(), update);
    }

    Workload in(State next) {
        return new Workload(running, next, cause, update);
    }
}
