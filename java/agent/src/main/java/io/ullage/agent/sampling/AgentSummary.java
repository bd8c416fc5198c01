package io.ullage.agent.sampling;

import io.ullage.core.journal.BackendKind;
import io.ullage.core.nodesample.Pool;
import io.ullage.core.workload.ProcessId;
import java.util.List;

/**
 * The agent as a whole, at the end of a sweep.
 *
 * @param rows one more than the highest slot of the table in use
 * @param diskBytesPerSecond the lowest cap on any disk; {@link Long#MAX_VALUE} if there is none
 * @param strandedBytes the shared memory that outlives its jobs
 */
public record AgentSummary(
        ProcessId agent,
        long sweptNs,
        long intervalNs,
        int rows,
        BackendKind backend,
        boolean observing,
        long capacityMillicores,
        long capacityMemoryBytes,
        long loanMillicores,
        long memoryLoanBytes,
        long diskBytesPerSecond,
        long strandedBytes,
        boolean frozen,
        boolean paused,
        int queuedJobs,
        int runningJobs,
        long longestWaitMs,
        List<Pool> pools) {}
