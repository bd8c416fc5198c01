package io.ullage.agent.guard;

import io.ullage.agent.state.EventSink;
import io.ullage.agent.threads.AgentRuntime;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.PendingEvent;
import io.ullage.linux.backend.BatchControls;
import java.util.function.Consumer;

/** What each resource's guard is given. */
public record GuardContext(
        AgentRuntime runtime,
        BatchControls controls,
        SqueezeLatencyRecorder reactions,
        Consumer<PendingEvent> log,
        EventSink failures) {
    public void log(Event.Kind kind, String reason) {
        log.accept(new PendingEvent(kind, null, reason));
    }
}
