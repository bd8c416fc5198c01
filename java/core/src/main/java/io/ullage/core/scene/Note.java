package io.ullage.core.scene;

import io.ullage.core.workload.Event;
import org.jspecify.annotations.Nullable;

/** A decision on its way to the log. */
public record Note(Event.Kind kind, @Nullable String workload, String reason) {
    /** As an agent that only observes logs it, since it squeezes nothing. */
    public Note unapplied() {
        return kind == Event.Kind.SQUEEZED || kind == Event.Kind.RELAXED
                ? new Note(Event.Kind.ADVISED, workload, "if the agent were lending: " + reason)
                : this;
    }
}
