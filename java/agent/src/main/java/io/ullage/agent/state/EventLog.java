package io.ullage.agent.state;

import io.ullage.agent.threads.AgentRuntime;
import io.ullage.agent.threads.Listeners;
import io.ullage.agent.threads.Worker;
import io.ullage.core.failure.Failure;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.PendingEvent;
import io.ullage.formats.state.EventFormat;
import io.ullage.formats.state.LogFormat;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** The latest decisions, kept in memory, in a file and on the agent's standard error. Thread-safe, and never blocks. */
public final class EventLog implements EventSink, AutoCloseable {
    public static final int KEPT = 2000;
    /** With the number that is kept, this bounds the log in bytes. */
    static final int MAX_REASON_CHARS = 2048;

    private static final String FILE_NAME = "events.log";
    private static final Duration ECHO_WAIT = Duration.ofSeconds(1);
    private static final long REPEAT_NS = TimeUnit.MINUTES.toNanos(1);

    private final StateStore.Log<Event> file;
    private final Consumer<Event> echo;
    private final AgentRuntime runtime;
    private final Worker writer;
    private final Worker echoer;
    private final Listeners<Event> feed = new Listeners<>();
    private final Deque<Event> recent = new ArrayDeque<>();
    /** The writer's own copy, which is behind by what it has yet to write. */
    private final Deque<Event> written = new ArrayDeque<>();

    private final Map<String, Long> failuresReportedNs = new HashMap<>();
    private final Map<Event.Kind, Long> counts = new EnumMap<>(Event.Kind.class);

    /** @param echo gets each event on a thread of its own. It may block, and then misses events */
    public EventLog(AgentRuntime runtime, Path directory, Consumer<Event> echo) {
        this.runtime = runtime;
        this.echo = echo;
        writer = runtime.worker("events");
        echoer = runtime.worker("event-echo");
        file = fileIn(directory);
        LogFormat.Contents<Event> contents = file.read();
        contents.records().forEach(event -> keep(recent, event));
        written.addAll(recent);
        if (contents.damaged()) {
            add(Event.Kind.REPAIRED, null, file.setAside());
        }
    }

    public static StateStore.Log<Event> fileIn(Path directory) {
        return new RecordFile<>(directory.resolve(FILE_NAME), new EventFormat(), false);
    }

    /** The log itself stays. */
    public static void removeLeftovers(Path directory) throws IOException {
        Files.deleteIfExists(RecordFile.draftOf(directory.resolve(FILE_NAME)));
    }

    @Override
    public synchronized void add(PendingEvent note) {
        var event = new Event(
                runtime.now().truncatedTo(ChronoUnit.MILLIS),
                note.kind(),
                note.workload(),
                cut(note.reason()),
                note.ranking(),
                note.batch());
        counts.merge(note.kind(), 1L, Long::sum);
        keep(recent, event);
        feed.publish(event);
        writer.runUnlessBusy(() -> write(event));
        echoer.runUnlessBusy(() -> echo.accept(event));
    }

    private static String cut(String reason) {
        return reason.length() <= MAX_REASON_CHARS ? reason : reason.substring(0, MAX_REASON_CHARS) + "...";
    }

    /** The same error is logged once a minute at most. */
    @Override
    public synchronized void addFailure(Throwable error) {
        long nowNs = runtime.nowNs();
        String message = Failure.describe(error);
        failuresReportedNs.values().removeIf(reportedNs -> nowNs - reportedNs > REPEAT_NS);
        if (failuresReportedNs.size() < 100 && failuresReportedNs.putIfAbsent(message, nowNs) == null) {
            add(Event.Kind.FAILED, null, message);
        }
    }

    private void write(Event event) {
        keep(written, event);
        attempt(() -> file.append(List.of(event), () -> written));
    }

    /** Evictions stay while they fill no more than half of the log, so that routine events cannot push them out. */
    private static void keep(Deque<Event> events, Event event) {
        if (events.size() == KEPT) {
            events.remove(events.stream()
                    .limit(KEPT / 2)
                    .filter(old -> !old.kind().isKeptLong())
                    .findFirst()
                    .orElse(events.getFirst()));
        }
        events.addLast(event);
    }

    public synchronized List<Event> recent() {
        return List.copyOf(recent);
    }

    /** Gives a listener the events so far and then each new one, with no gap. Returns what unsubscribes it. */
    public synchronized Runnable replayAndSubscribe(Consumer<Event> listener) {
        recent.forEach(listener);
        return feed.subscribe(listener);
    }

    /** Returns what unsubscribes the listener. */
    public Runnable subscribe(Consumer<Event> listener) {
        return feed.subscribe(listener);
    }

    /** Returns how many events of a kind there have been since the agent started. */
    public synchronized long count(Event.Kind kind) {
        return counts.getOrDefault(kind, 0L);
    }

    @Override
    public void close() {
        writer.close();
        echoer.closeWithin(ECHO_WAIT);
    }
}
