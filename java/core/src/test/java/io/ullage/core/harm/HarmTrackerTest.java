package io.ullage.core.harm;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.nodesample.ServiceSample;
import io.ullage.core.nodesample.ServiceTimes;
import io.ullage.core.nodesample.ServiceUsage;
import io.ullage.core.workload.PendingEvent;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HarmTrackerTest {
    private static final long SPAN_MS = 5000;
    private static final ServiceTimes CALM = new ServiceTimes(1000, 0, 0, 0, 0, 0);
    private static final ServiceTimes BEHIND = new ServiceTimes(1000, 0, 500, 0, 0, 400);

    private final HarmTracker tracker = new HarmTracker();

    private static ServiceUsage service(String name, ServiceTimes times) {
        return new ServiceUsage(name, false, 0, 0, times, 0);
    }

    private List<String> next(int samples, ServiceTimes times, boolean batchRan) {
        return IntStream.range(0, samples)
                .mapToObj(i -> tracker.next(new ServiceSample(0, SPAN_MS, List.of(service("db", times)), 0), batchRan))
                .flatMap(List::stream)
                .map(event -> event.kind().label() + ": " + event.reason())
                .toList();
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
        # behaviour,                       cpu,  throttled, stall, memory, io,  behind, batch, kind
        a short wait is no harm,           100,  0,         45,    0,      0,   45,     true,
        one of a hundredth is,             100,  0,         50,    0,      0,   50,     true,  hurt
        but not beside much more running,  9000, 0,         800,   0,      0,   850,    true,
        unless it adds a tenth to that,    9000, 0,         800,   0,      0,   900,    true,  hurt
        a job too short to be seen counts, 100,  0,         50,    0,      0,   50,     false, hurt
        the probe clears batch,            100,  0,         3000,  0,      0,   0,      true,
        without it batch is suspected,     100,  0,         500,   0,      0,   -1,     true,  stalled
        but not for a little stall,        100,  0,         490,   0,      0,   -1,     true,
        nor for the service's own limit,   100,  2900,      3000,  0,      0,   -1,     true,
        nor when there is none,            100,  0,         3000,  0,      0,   -1,     false,
        memory stall counts,               100,  0,         0,     500,    0,   0,      true,  stalled
        and so does I/O,                   100,  0,         0,     0,      500, 0,      true,  stalled
        unknown is no harm,                -1,   -1,        -1,    -1,     -1,  -1,     true,
        """, quoteCharacter = '"')
    void beginsAnEpisode(
            String behaviour,
            long cpu,
            long throttled,
            long stall,
            long memory,
            long io,
            long behind,
            boolean batch,
            String kind) {
        assertThat(next(1, new ServiceTimes(cpu, throttled, stall, memory, io, behind), batch))
                .map(event -> event.split(":", -1)[0])
                .isEqualTo(Stream.ofNullable(kind).toList());
    }

    @Test
    void harmThatComesAndGoesIsOneEpisode() {
        assertThat(next(2, BEHIND, true))
                .containsExactly("hurt: it waited 400 ms behind batch in the last 5.0 s, and ran for 1.0 s");
        assertThat(next(5, CALM, true)).isEmpty();
        assertThat(next(1, new ServiceTimes(1000, 0, 900, 0, 0, 700), true)).isEmpty();
        assertThat(next(5, CALM, true)).isEmpty();
        assertThat(next(1, CALM, true))
                .containsExactly("relieved: in all it waited 1.5 s behind batch over 40.0 s, at worst 140 ms a second");
        assertThat(tracker.finish()).isEmpty();
    }

    @Test
    void theStallThatAServiceHasWithoutBatchIsNotLaidToBatch() {
        next(3, new ServiceTimes(100, 0, 0, 0, 2000, 0), false);

        assertThat(next(3, new ServiceTimes(100, 0, 0, 0, 2400, 0), true)).isEmpty();
        assertThat(next(1, new ServiceTimes(100, 0, 0, 0, 2500, 0), true))
                .containsExactly(
                        "stalled: it waited 2.5 s for I/O in the last 5.0 s while batch ran; without batch it waits 2.0 s");
    }

    @Test
    void aLastingStallDoesNotHideAWaitBehindBatch() {
        assertThat(next(20, new ServiceTimes(100, 0, 0, 0, 2000, 0), true)).hasSize(1);

        assertThat(next(1, BEHIND, true)).singleElement().asString().startsWith("hurt");
        assertThat(tracker.finish())
                .map(PendingEvent::reason)
                .containsExactly(
                        "in all it waited 400 ms behind batch over 5.0 s, at worst 80 ms a second, until the agent stopped");
    }

    @Test
    void aWholeNodeInTroubleDoesNotFloodTheLog() {
        List<ServiceUsage> services = IntStream.range(0, 500)
                .mapToObj(i -> service("pod-" + i, BEHIND))
                .toList();

        assertThat(tracker.next(new ServiceSample(0, SPAN_MS, services, 0), true))
                .hasSize(HarmTracker.MAX_BURST);
        assertThat(tracker.next(new ServiceSample(0, HarmTracker.QUIET_MS, services, 0), true))
                .hasSize(1);
    }
}
