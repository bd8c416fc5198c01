package io.ullage.agent.lifecycle;

import io.ullage.core.lending.MemoryLoan;
import io.ullage.core.workload.Allocation;
import java.util.List;

/** Ends workloads with no grace. For one thread. */
public interface Killer {
    /** Kills one of the jobs, and returns once its memory is back. */
    void relieve(MemoryLoan loan, List<Placed> jobs);

    void kill(Allocation allocation);
}
