package io.ullage.agent.advisor;

import io.ullage.agent.state.EventLog;
import io.ullage.core.nodesample.NodeSample;
import io.ullage.core.nodesample.ServiceSample;
import io.ullage.core.workload.Event;
import io.ullage.formats.state.RecordingFormat;
import io.ullage.formats.state.Recordings;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Function;

/**
 * Makes the lines of one recording: each sample of the node, with the services' figures and the events since the one
 * before.
 */
public final class Recorder {
    /** What a replay cannot work out, since it does not run the guard. */
    private static final Set<Event.Kind> RECORDED = Set.of(
            Event.Kind.EVICTED,
            Event.Kind.SPARED,
            Event.Kind.SWAPPED,
            Event.Kind.HURT,
            Event.Kind.STALLED,
            Event.Kind.RELIEVED);

    private final Function<NodeSample, String> samples = Recordings.writer();
    private final Function<ServiceSample, String> services = Recordings.serviceWriter();
    private final Queue<Event> events = new LinkedBlockingQueue<>(EventLog.KEPT);

    /** For any thread. Events are dropped while the reader is that far behind. */
    public void note(Event event) {
        if (RECORDED.contains(event.kind())) {
            events.offer(event);
        }
    }

    /** For one thread at a time. */
    public String linesOf(NodeSample sample, ServiceSample latest) {
        var text = new StringBuilder(services.apply(latest)).append(samples.apply(sample));
        for (Event event = events.poll(); event != null; event = events.poll()) {
            text.append(Recordings.FORMAT.line(new RecordingFormat.RecordedEvent(event, isForMemory(event))));
        }
        return text.toString();
    }

    /**
     * An event has its cause only in words. A recording keeps the answer, so the words are free to change with this.
     */
    static boolean isForMemory(Event event) {
        String reason = event.reason();
        boolean ends = event.kind() == Event.Kind.EVICTED || reason.startsWith("it would be evicted");
        return ends && (reason.contains("to free ") || reason.contains("ran out of memory"));
    }
}
