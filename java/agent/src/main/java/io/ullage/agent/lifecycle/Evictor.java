package io.ullage.agent.lifecycle;

import io.ullage.agent.state.EventLog;
import io.ullage.core.lending.MemoryLending;
import io.ullage.core.lending.MemoryUse;
import io.ullage.core.lending.Victims;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.sampling.Meter;
import io.ullage.linux.sampling.Sampler;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Kills batch work for memory that cannot be squeezed out of it. It has a thread of its own, so no disk delays it. */
public final class Evictor implements Killer {
    private static final Duration EXIT_WAIT = Duration.ofSeconds(1);

    private final Backend backend;
    private final EventLog events;
    private final boolean observing;
    private @Nullable Allocation lastVictim;

    public Evictor(Backend backend, EventLog events, boolean observing) {
        this.backend = backend;
        this.events = events;
        this.observing = observing;
    }

    /** Reads each job afresh, since the choice must rest on what they hold now. */
    @Override
    public void relieve(MemoryLending.Loan loan, List<Placed> jobs) {
        if (observing && lastVictim != null && backend.isRunning(lastVictim)) {
            return; // It would have been gone by now, and the shortage with it.
        }
        List<Victims.Candidate> candidates = measure(jobs);
        Victims.choose(candidates, loan.shortageBytes()).ifPresent(victim -> {
            events.add(
                    Event.Kind.EVICTED,
                    victim.pod(),
                    (observing ? "it would be killed" : "killed") + " to free " + Amounts.bytes(victim.pinnedBytes())
                            + ": batch holds " + Amounts.bytes(loan.borrowedBytes()) + " and may hold "
                            + Amounts.bytes(loan.bytes()) + ", as protected work needs "
                            + Amounts.bytes(loan.neededBytes()) + ". " + Victims.describe(candidates));
            lastVictim = jobs.stream()
                    .map(Placed::allocation)
                    .filter(job -> job.uid().equals(victim.pod().uid()))
                    .findFirst()
                    .orElseThrow();
            kill(lastVictim);
        });
    }

    @Override
    public void kill(Allocation allocation) {
        List<ProcessId> processes = backend.processes(allocation);
        backend.kill(allocation);
        Polling.until(EXIT_WAIT, () -> observing || processes.stream().noneMatch(ProcessStat::isAlive));
    }

    /** A job with no process left may still be charged for shared memory, which killing it again would not free. */
    private List<Victims.Candidate> measure(List<Placed> jobs) {
        try (var sampler = new Sampler(0)) {
            Map<Pod, Meter> meters = new LinkedHashMap<>();
            for (Placed job : jobs.stream()
                    .filter(each -> backend.isRunning(each.allocation()))
                    .toList()) {
                var meter = new Meter(sampler);
                meter.watch(job.sources());
                meters.put(job.allocation().pod(), meter);
            }
            sampler.sweep(true);
            return meters.entrySet().stream()
                    .map(entry -> new Victims.Candidate(
                            entry.getKey(),
                            Objects.requireNonNullElse(entry.getValue().memory(), MemoryUse.NONE)
                                    .pinned()))
                    .toList();
        }
    }
}
