package io.ullage.cli.explain;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.cli.output.EventView;
import io.ullage.core.nodesample.ServiceSample;
import io.ullage.core.nodesample.ServiceTimes;
import io.ullage.core.nodesample.ServiceUsage;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.PendingEvent;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class HarmReportTest {
    private static final ServiceSample CALM = sample(new ServiceTimes(100, 0, 0, 0, 0, 0));

    private static ServiceSample sample(ServiceTimes times) {
        return new ServiceSample(0, 1000, List.of(new ServiceUsage("db", false, 0, 0, times, 0)), 0);
    }

    private static EventView at(int second, Event.Kind kind, String workload) {
        return EventView.of(new PendingEvent(kind, workload, "at " + second).at(Instant.ofEpochSecond(second)));
    }

    @Test
    void givesEachEpisodeWithWhatWasDoneDuringIt() {
        List<EventView> log = List.of(
                at(10, Event.Kind.SQUEEZED, null),
                at(97, Event.Kind.SQUEEZED, null),
                at(100, Event.Kind.HURT, "db"),
                at(101, Event.Kind.HURT, "other"),
                at(110, Event.Kind.EVICTED, "default/job"),
                at(150, Event.Kind.RELIEVED, "db"),
                at(160, Event.Kind.SQUEEZED, null),
                at(300, Event.Kind.HURT, "db"));

        HarmReport report = HarmReport.of("db", log, ServiceSample.NONE);

        assertThat(report.episodes())
                .containsExactly(
                        new HarmReport.Episode(true, log.get(2), log.get(5), List.of(log.get(1), log.get(4))),
                        new HarmReport.Episode(true, log.get(7), null, List.of()));
        assertThat(report.text("db"))
                .startsWith("Batch hurt db 2 times since 1970-01-01T00:00:10.000Z.")
                .containsSubsequence("at 97", "at 100", "at 110", "at 150", "at 300", "no squeeze or eviction");
    }

    @Test
    void clearsBatchOnlyOfAServiceThatIsMeasured() {
        assertThat(HarmReport.of("db", List.of(), CALM).hurt()).isFalse();
        assertThat(HarmReport.of("db", List.of(), ServiceSample.NONE).hurt()).isNull();
        assertThat(HarmReport.of("db", List.of(), sample(ServiceTimes.UNKNOWN)).hurt())
                .isNull();
        assertThat(HarmReport.of("db", List.of(), sample(new ServiceTimes(100, 0, 50, 0, 0, 50)))
                        .hurt())
                .isTrue();
    }

    @Test
    void aStallBesideBatchIsOnlyASuspicion() {
        HarmReport report = HarmReport.of("db", List.of(at(1, Event.Kind.STALLED, "db")), CALM);

        assertThat(report.hurt()).isNull();
        assertThat(report.text("db")).startsWith("Batch may have hurt db");
    }

    @Test
    void anEpisodeCountsThoughTheLogHasLostItsStart() {
        HarmReport report = HarmReport.of("db", List.of(at(1, Event.Kind.RELIEVED, "db")), CALM);

        assertThat(report.text("db")).startsWith("Batch may have hurt db").contains("at 1");
    }
}
