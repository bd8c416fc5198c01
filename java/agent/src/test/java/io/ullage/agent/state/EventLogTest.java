package io.ullage.agent.state;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.agent.threads.ThreadedRuntime;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.PendingEvent;
import java.nio.file.Path;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class EventLogTest {
    @Test
    void aLongReasonIsCutInMemoryAndOnDisk(@TempDir Path directory) {
        String longest = "x".repeat(EventLog.MAX_REASON_CHARS);
        try (var log = new EventLog(ThreadedRuntime.INSTANCE, directory, event -> {})) {
            log.add(Event.Kind.REFUSED, null, longest);
            log.add(Event.Kind.REFUSED, null, longest + "y".repeat(1 << 20));

            assertThat(log.recent()).map(Event::reason).containsExactly(longest, longest + "...");
        }
        assertThat(directory.resolve("events.log")).content().hasSizeLessThan(3 * longest.length());
    }

    @Test
    void anEvictionOutlastsRoutineEventsAndARestart(@TempDir Path directory) {
        try (var log = new EventLog(ThreadedRuntime.INSTANCE, directory, event -> {})) {
            log.add(new PendingEvent(Event.Kind.EVICTED, "default/job", "memory"));
            IntStream.range(0, EventLog.KEPT + 10).forEach(i -> log.add(Event.Kind.ADMITTED, null, "routine " + i));
            assertThat(log.recent())
                    .hasSize(EventLog.KEPT)
                    .first()
                    .extracting(Event::kind)
                    .isEqualTo(Event.Kind.EVICTED);
        }
        try (var log = new EventLog(ThreadedRuntime.INSTANCE, directory, event -> {})) {
            assertThat(log.recent().get(0).kind()).isEqualTo(Event.Kind.EVICTED);
        }
    }

    @Test
    void aStuckEchoHoldsUpNeitherTheFileNorTheEnd(@TempDir Path directory) {
        var stuck = new Semaphore(0);
        try (var log = new EventLog(ThreadedRuntime.INSTANCE, directory, event -> stuck.acquireUninterruptibly())) {
            log.add(Event.Kind.ADMITTED, null, "first");
            log.add(Event.Kind.ADMITTED, null, "second");
        }
        try (var log = new EventLog(ThreadedRuntime.INSTANCE, directory, event -> {})) {
            assertThat(log.recent()).map(Event::reason).containsExactly("first", "second");
        } finally {
            stuck.release(2);
        }
    }
}
