package io.ullage.agent.lifecycle;

import io.ullage.core.lending.MemoryLending;
import io.ullage.core.workload.Allocation;
import java.util.List;

/** Ends workloads with no grace. For one thread. */
public interface Killer {
    /** Kills one of the jobs, and returns once its memory is back. */
    void relieve(MemoryLending.Loan loan, List<Placed> jobs);

    void kill(Allocation allocation);
}
