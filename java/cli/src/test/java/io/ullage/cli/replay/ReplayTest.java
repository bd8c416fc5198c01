package io.ullage.cli.replay;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.nodesample.ServiceSample;
import io.ullage.core.nodesample.ServiceTimes;
import io.ullage.core.nodesample.ServiceUsage;
import io.ullage.core.sampling.Field;
import io.ullage.core.settings.Settings;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.PendingEvent;
import io.ullage.formats.state.RecordingFormat;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ReplayTest {
    private final Replay replay = new Replay(Settings.DEFAULTS);

    private void log(Event.Kind kind, String workload, boolean forMemory) {
        replay.take(new RecordingFormat.RecordedEvent(
                new PendingEvent(kind, workload, "why").at(Instant.EPOCH), forMemory));
    }

    @Test
    void countsEachKillForMemoryAndAnObserversVictimOnce() {
        replay.take(ServiceSample.NONE);
        log(Event.Kind.EVICTED, "a/nightly", true);
        log(Event.Kind.EVICTED, "a/nightly", true);
        log(Event.Kind.SPARED, "a/observed", true);
        log(Event.Kind.SPARED, "a/observed", true);
        log(Event.Kind.EVICTED, "a/for-load", false);

        assertThat(replay.summary(0).inWords())
                .contains("3 workloads would have been evicted, 3 of them for memory, as recorded.");
    }

    @Test
    void anOlderRecordingDoesNotPassForOneWithoutKills() {
        assertThat(replay.summary(0).memoryKills()).isNull();
        assertThat(replay.summary(0).inWords()).anyMatch(line -> line.contains("too old"));
    }

    @Test
    void aDayKeepsItsOneSpikeInABoundedNumberOfPoints() {
        int samples = 17_280;
        for (int i = 1; i <= samples; i++) {
            var times = new ServiceTimes(1000, 0, 0, 0, Field.UNKNOWN, i == 1001 ? 2500 : 0);
            replay.take(new ServiceSample(5000L * i, 5000, List.of(new ServiceUsage("db", false, 0, i, times, 0)), 0));
        }

        Map<String, double[]> series = replay.services().series("db");
        assertThat(replay.services().times())
                .hasSizeBetween(ServiceTimeline.MAX_POINTS / 2, ServiceTimeline.MAX_POINTS)
                .isSorted()
                .endsWith(86_400);
        assertThat(series.get("behindBatch")).containsOnlyOnce(50.0).containsOnly(0.0, 50.0);
        assertThat(series.get("ioStall")).containsOnly(-1);
        assertThat(replay.summary(0).services())
                .containsExactly(
                        new ServiceTimeline.Totals("db", 1000L * samples, (long) samples, 0L, 0L, null, 2500L));
    }
}
