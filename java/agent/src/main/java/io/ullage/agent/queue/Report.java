package io.ullage.agent.queue;

import io.ullage.core.job.AttemptEnd;
import io.ullage.core.job.JobUsage;
import io.ullage.core.workload.Labelled;
import io.ullage.core.workload.ProcessId;
import org.jspecify.annotations.Nullable;

/**
 * Where a launcher stands. It is whole, since the agent that had the one before may have been killed.
 *
 * @param process the one to admit: the launcher's own, or that of {@code --pid}
 * @param attempts how many times the launcher has run the command
 * @param ending what an agent has told it of the present attempt
 */
public record Report(
        JobRequest request,
        State state,
        ProcessId process,
        int attempts,
        AttemptEnd.@Nullable Ending ending,
        @Nullable Exit exit) {
    /** Only {@code batch} gets beyond the first. */
    public enum State implements Labelled {
        WAITING,
        /** From the launcher's child, which wants to be admitted. It makes no report. */
        ENTERING,
        RUNNING,
        EXITED
    }

    /**
     * @param usage of the processes that were waited for, with the largest one's resident size as the peak
     * @param unrewindable a descriptor that the launcher could not rewind, or -1
     */
    public record Exit(int status, JobUsage usage, boolean interrupted, int unrewindable) {}
}
