package io.ullage.agent.lifecycle;

import io.ullage.core.lending.MemoryLoan;
import io.ullage.core.workload.Allocation;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.kernel.Polling;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Has a shortage of memory relieved by whoever may end a kubelet's pods. Ullage kills none of them itself. */
public final class Petitioner implements Killer {
    private static final long ASK_AGAIN_NS = TimeUnit.SECONDS.toNanos(30);
    private static final Duration EXIT_WAIT = Duration.ofSeconds(8);
    private static final Duration NOBODY_WAIT = Duration.ofMillis(500);

    private final Backend backend;
    private final Evictions evictions;
    private final Map<String, Long> askedNs = new HashMap<>();

    public Petitioner(Backend backend, Evictions evictions) {
        this.backend = backend;
        this.evictions = evictions;
    }

    /** After a refusal the shortage is reported again, and then falls on another job. */
    @Override
    public void relieve(MemoryLoan loan, List<Placed> jobs) {
        askedNs.values().removeIf(atNs -> System.nanoTime() - atNs > ASK_AGAIN_NS);
        Shortages.choose(
                        loan,
                        jobs.stream()
                                .filter(job ->
                                        !askedNs.containsKey(job.allocation().uid()))
                                .toList(),
                        backend)
                .ifPresentOrElse(this::ask, () -> LockSupport.parkNanos(NOBODY_WAIT.toNanos()));
    }

    private void ask(Shortages.Choice choice) {
        askedNs.put(choice.victim().uid(), System.nanoTime());
        CompletableFuture<Boolean> goes = evictions.evict(choice.victim(), Evictions.Cause.SHORTAGE, choice.reason());
        Polling.until(EXIT_WAIT, () -> goes.isDone() && !(goes.join() && backend.isRunning(choice.victim())));
    }

    @Override
    public void kill(Allocation allocation) {}
}
