package io.ullage.agent.lifecycle;

import io.ullage.agent.state.EventLog;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Event;
import java.util.concurrent.CompletableFuture;

/** Whoever ends the workloads that are to go: the conductor, the API server or Katalyst. It never blocks. */
public interface Evictions {
    /** Why a workload is to go. */
    enum Cause {
        /** Batch holds memory that protected work needs now, so there is no time for a grace period. */
        SHORTAGE,
        /** It gets much less than it asked for, and would be better off elsewhere. */
        STARVATION,
        /** Services overload their pool. */
        LOAD,
        PRESSURE,
        REQUEST
    }

    /** Logs the outcome, and completes with whether the workload goes. */
    CompletableFuture<Boolean> evict(Allocation victim, Cause cause, String reason);

    /** For an agent that only says whom it would evict. */
    static Evictions onPaper(EventLog events) {
        return (victim, cause, reason) -> {
            events.add(Event.Kind.SPARED, victim.pod(), "it would be evicted: " + reason);
            return CompletableFuture.completedFuture(true);
        };
    }
}
