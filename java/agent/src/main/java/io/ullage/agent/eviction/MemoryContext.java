package io.ullage.agent.eviction;

import io.ullage.agent.state.EventSink;
import io.ullage.core.lending.MemoryLoan;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.PendingEvent;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What the handlers of memory share. All of them run on the conductor's thread.
 *
 * @param jobs the batch workloads that are there now
 */
public record MemoryContext(
        BatchMemory memory,
        Supplier<List<Allocation>> jobs,
        Supplier<MemoryLoan> loan,
        LongSupplier clockNs,
        Executor thread,
        EventSink log) {
    long nowNs() {
        return clockNs.getAsLong();
    }

    void log(Event.Kind kind, Allocation job, String reason) {
        log.add(new PendingEvent(kind, job.pod().fullName(), reason));
    }

    /** Runs {@code then} on the conductor's thread, with null if the work failed, and logs the failure. */
    @SuppressWarnings("FutureReturnValueIgnored") // This is where those futures end.
    public <T> void whenDone(CompletableFuture<T> work, Consumer<@Nullable T> then) {
        work.whenCompleteAsync(
                (result, error) -> {
                    Optional.ofNullable(error).ifPresent(log::addFailure);
                    then.accept(result);
                },
                thread);
    }
}
