package io.ullage.core.workload;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** A decision on its way to the log. */
public record PendingEvent(Event.Kind kind, @Nullable String workload, String reason, Ranking ranking, boolean batch) {
    public PendingEvent(Event.Kind kind, @Nullable String workload, String reason) {
        this(kind, workload, reason, Ranking.NONE, false);
    }

    /** @param lead the words that go before the description of what it holds */
    public static PendingEvent admitted(Allocation allocation, String lead) {
        return new PendingEvent(
                Event.Kind.ADMITTED,
                allocation.pod().fullName(),
                lead + allocation.describe(),
                Ranking.NONE,
                allocation.isBatch());
    }

    public static PendingEvent recovered(Allocation allocation) {
        return new PendingEvent(
                Event.Kind.REPAIRED,
                allocation.pod().fullName(),
                "its record was lost, and has been rebuilt from what is running");
    }

    public PendingEvent with(Ranking candidates) {
        return new PendingEvent(kind, workload, reason, candidates, batch);
    }

    public Event at(Instant time) {
        return new Event(time, kind, workload, reason, ranking, batch);
    }

    /** As an agent that only observes logs it, since it squeezes nothing. */
    public PendingEvent unapplied() {
        return kind == Event.Kind.SQUEEZED || kind == Event.Kind.RELAXED
                ? new PendingEvent(Event.Kind.ADVISED, workload, "if the agent were lending: " + reason)
                : this;
    }
}
