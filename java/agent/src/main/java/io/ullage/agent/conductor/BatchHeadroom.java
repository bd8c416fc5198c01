package io.ullage.agent.conductor;

import io.ullage.agent.eviction.MemoryContext;
import io.ullage.core.advisor.AdvisorCycle;
import io.ullage.core.advisor.Headroom;
import io.ullage.core.eviction.JobFootprint;
import io.ullage.core.settings.Settings;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * Calculates what is left for a new batch job, by the advisor's estimate and the guard's loan. Called only on the
 * conductor's thread.
 */
final class BatchHeadroom {
    private final MemoryContext context;
    private Headroom advised = Headroom.UNBOUNDED;
    private long advisedNs;

    /** What the jobs held of their requests when that was last measured. */
    private long requestedInUseBytes;

    BatchHeadroom(MemoryContext context) {
        this.context = context;
        advisedNs = context.clockNs().getAsLong();
    }

    void follow(Headroom next) {
        advised = next;
        advisedNs = context.clockNs().getAsLong();
    }

    /** The guard's loan is the fresher figure, and is all that there is until the first advice. */
    Headroom current(Settings settings) {
        boolean stale = TimeUnit.NANOSECONDS.toMillis(context.clockNs().getAsLong() - advisedNs)
                > AdvisorCycle.maxAgeMs(settings);
        return new Headroom(
                stale ? 0 : advised.millicores(),
                Math.min(advised.memoryBytes(), context.loan().get().bytes()));
    }

    CompletableFuture<?> measure() {
        return context.memory()
                .measure(context.jobs().get().stream()
                        .filter(job -> JobFootprint.requestBytes(job) > 0)
                        .toList())
                .thenAcceptAsync(
                        jobs -> requestedInUseBytes = jobs.stream()
                                .mapToLong(JobFootprint::requestedInUseBytes)
                                .sum(),
                        context.thread());
    }

    /**
     * Returns what batch holds beyond its requests. Unless the jobs have just been measured, that is all that it holds.
     */
    long unrequestedBytes(boolean measured) {
        return Math.max(0, context.loan().get().batch().owned() - (measured ? requestedInUseBytes : 0));
    }
}
