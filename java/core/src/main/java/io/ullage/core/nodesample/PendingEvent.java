package io.ullage.core.nodesample;

import io.ullage.core.workload.Event;
import org.jspecify.annotations.Nullable;

/** A decision on its way to the log. */
public record PendingEvent(Event.Kind kind, @Nullable String workload, String reason) {
    /** As an agent that only observes logs it, since it squeezes nothing. */
    public PendingEvent unapplied() {
        return kind == Event.Kind.SQUEEZED || kind == Event.Kind.RELAXED
                ? new PendingEvent(Event.Kind.ADVISED, workload, "if the agent were lending: " + reason)
                : this;
    }
}
