package io.ullage.agent.state;

import io.ullage.core.workload.Event;
import io.ullage.core.workload.PendingEvent;
import io.ullage.core.workload.Pod;
import org.jspecify.annotations.Nullable;

/** Takes the decisions and failures that are to be logged. No call blocks. */
public interface EventSink {
    void add(PendingEvent event);

    /** Logs an error that no caller is waiting for. */
    void addFailure(Throwable error);

    default void add(Event.Kind kind, @Nullable Pod pod, String reason) {
        add(new PendingEvent(kind, pod == null ? null : pod.fullName(), reason));
    }

    /** Runs a step whose failure must not hold up the others. Logs the failure, and returns whether there was none. */
    default boolean attempt(Runnable step) {
        try {
            step.run();
            return true;
        } catch (RuntimeException | Error e) {
            addFailure(e);
            return false;
        }
    }
}
