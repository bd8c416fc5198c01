package io.ullage.agent.guard;

import io.ullage.core.nodesample.PendingEvent;
import io.ullage.core.topology.IdSet;
import java.util.function.Consumer;

/** The guard, as the conductor knows it. */
public interface GuardProxy {
    /** {@code onReport} is run whenever there is a note to drain, and at each tick that calls for memory back. */
    void reportTo(Runnable onReport);

    void allow(Budget next);

    /** Returns once batch is off these CPUs, which the latest budget must have left out. */
    void awaitOff(IdSet cpus);

    Loans loans();

    /** For one thread. */
    void drainNotes(Consumer<PendingEvent> listener);
}
