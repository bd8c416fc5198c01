package io.ullage.agent.guard;

import io.ullage.core.lending.MemoryLoan;
import io.ullage.core.workload.Event;

/** What the guard tells the conductor. */
public sealed interface Report {
    /** A decision for the event log. */
    record Note(Event.Kind kind, String reason) implements Report {}

    /** Batch holds memory that only a kill can bring back, as read at {@code atNs}. */
    record Shortage(long atNs, MemoryLoan loan) implements Report {}
}
