package io.ullage.agent.state;

import io.ullage.agent.eviction.EvictionCoordinator;
import io.ullage.agent.threads.Feed;
import io.ullage.agent.threads.ThreadedRuntime;
import io.ullage.agent.threads.Worker;
import io.ullage.core.failure.Failure;
import io.ullage.core.nodesample.PendingEvent;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Pod;
import io.ullage.formats.state.EventFormat;
import io.ullage.formats.state.LogFormat;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The latest decisions, kept in memory, in a file and on the agent's standard error. Thread-safe, and never blocks. */
public final class EventLog implements EvictionCoordinator.Log, AutoCloseable {
    public static final int KEPT = 2000;
    /** With the number that is kept, this bounds the log in bytes. */
    static final int MAX_REASON_CHARS = 2048;

    private static final String FILE_NAME = "events.log";
    private static final Duration ECHO_WAIT = Duration.ofSeconds(1);
    private static final long REPEAT_NS = TimeUnit.MINUTES.toNanos(1);

    private final RecordLog<Event> file;
    private final Consumer<Event> echo;
    private final Worker writer = ThreadedRuntime.INSTANCE.worker("events");
    private final Worker echoer = ThreadedRuntime.INSTANCE.worker("event-echo");
    private final Feed<Event> feed = new Feed<>();
    private final Deque<Event> recent = new ArrayDeque<>();
    /** The writer's own copy, which is behind by what it has yet to write. */
    private final Deque<Event> written = new ArrayDeque<>();

    private final Map<String, Long> failuresReportedNs = new HashMap<>();
    private final Map<Event.Kind, Long> counts = new EnumMap<>(Event.Kind.class);

    /** @param echo is told each event on a thread of its own, so it may block. It then misses events */
    public EventLog(Path folder, Consumer<Event> echo) {
        this.echo = echo;
        file = new RecordLog<>(folder.resolve(FILE_NAME), new EventFormat(), false);
        LogFormat.Contents<Event> contents = file.read();
        contents.records().forEach(event -> keep(recent, event));
        written.addAll(recent);
        if (contents.damaged()) {
            add(Event.Kind.REPAIRED, null, file.setAside());
        }
    }

    /** The log itself stays. */
    public static void removeLeftovers(Path folder) throws IOException {
        Files.deleteIfExists(RecordLog.draftOf(folder.resolve(FILE_NAME)));
    }

    public void add(Event.Kind kind, @Nullable Pod pod, String reason) {
        add(new PendingEvent(kind, pod == null ? null : pod.fullName(), reason));
    }

    @Override
    public synchronized void add(PendingEvent note) {
        var event = new Event(
                Instant.now().truncatedTo(ChronoUnit.MILLIS),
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

    /** Logs an error that nobody is waiting to hear of. The same one is logged once a minute at most. */
    @Override
    public synchronized void addFailure(Throwable error) {
        long nowNs = System.nanoTime();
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

    /** How many there have been since the agent started. */
    public synchronized long count(Event.Kind kind) {
        return counts.getOrDefault(kind, 0L);
    }

    @Override
    public void close() {
        writer.close();
        echoer.closeWithin(ECHO_WAIT);
    }

    /** For a step whose failure must not hold up the others. */
    public void attempt(Runnable step) {
        try {
            step.run();
        } catch (RuntimeException | Error e) {
            addFailure(e);
        }
    }
}
