package io.ullage.agent.lifecycle;

import io.ullage.agent.state.EventLog;
import io.ullage.core.lending.MemoryLoan;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.process.ProcessStat;
import java.time.Duration;
import java.util.List;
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

    @Override
    public void relieve(MemoryLoan loan, List<Placed> jobs) {
        if (observing && lastVictim != null && backend.isRunning(lastVictim)) {
            return; // It would have been gone by now, and the shortage with it.
        }
        Shortages.choose(loan, jobs, backend).ifPresent(choice -> {
            events.add(
                    Event.Kind.EVICTED,
                    choice.victim().pod(),
                    (observing ? "it would be killed " : "killed ") + choice.reason());
            lastVictim = choice.victim();
            kill(lastVictim);
        });
    }

    @Override
    public void kill(Allocation allocation) {
        List<ProcessId> processes = backend.processes(allocation);
        backend.kill(allocation);
        Polling.until(EXIT_WAIT, () -> observing || processes.stream().noneMatch(ProcessStat::isAlive));
    }
}
