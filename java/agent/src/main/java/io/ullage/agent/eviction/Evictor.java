package io.ullage.agent.eviction;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.ullage.core.eviction.Eviction;
import io.ullage.core.workload.Allocation;
import java.util.concurrent.CompletableFuture;

/** Whoever ends workloads: this agent, the API server, Katalyst's manager, or nobody. No call blocks or logs. */
public interface Evictor {
    /** Ends nothing, so that an agent only logs whom it would evict. */
    Evictor DRY_RUN = eviction -> completedFuture(new Outcome(Result.DRY_RUN, ""));

    /** How a request was taken. */
    enum Result {
        /** The victim has its signal, or its owner has agreed to end it. */
        BEGUN,
        ALREADY_GONE,
        REFUSED,
        DRY_RUN
    }

    /** @param lead the words that go before the eviction's reason in the log */
    record Outcome(Result result, String lead) {}

    /** What a victim's processes are doing. */
    enum Progress {
        /** One of them wants a CPU. */
        RUNNABLE,
        WAITING,
        /** All have ended, and their memory is free. */
        EXITED
    }

    /** It may be asked again for the same victim: after a failure, and with no grace once that has run out. */
    CompletableFuture<Outcome> evict(Eviction eviction);

    /** Only the evictor that sends the signals is asked. */
    default CompletableFuture<Progress> check(Eviction eviction) {
        return completedFuture(Progress.WAITING);
    }

    /** Nothing more will be asked about this victim. */
    default void forget(Allocation victim) {}
}
