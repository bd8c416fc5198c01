package io.ullage.agent.queue;

import io.ullage.core.advisor.Headroom;
import io.ullage.core.node.Node;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.Refusal;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** What the queue needs of the conductor. Each future completes on the conductor's thread. */
public interface Workloads {
    Node node();

    /** Returns what batch may borrow now: the CPU that the services leave idle, and the guard's loan of memory. */
    Headroom lendable();

    /** Returns how much CPU batch could have if the services were idle. */
    long spareMillicores();

    /** Returns why batch is getting less CPU than there is, if it is. */
    Optional<String> slowdown();

    boolean isPaused();

    /** Returns why a pod could not be admitted even to an empty, idle machine. */
    Optional<Refusal> neverFits(Pod pod);

    /** @param unrequestedBytes what batch holds beyond its requests */
    Optional<Refusal> refusalOf(Pod pod, long unrequestedBytes);

    /** Logs that a pod has been refused for now. */
    void logRefusal(Pod pod, Refusal refusal);

    /**
     * Completes with nothing if the pod has been admitted.
     *
     * @param unrequestedBytes null for a pod that has not waited, and so must leave alone the room that is kept
     */
    CompletableFuture<Optional<Refusal>> admit(Pod pod, ProcessId process, @Nullable Long unrequestedBytes);

    /** Completes once it has been released, or is known to have a process left. */
    CompletableFuture<?> releaseIfEnded(Allocation allocation);

    CompletableFuture<?> delete(Allocation allocation);

    CompletableFuture<?> setPriority(Allocation allocation, int priority);
}
