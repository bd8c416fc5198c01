package io.ullage.formats.state;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ullage.core.nodesample.NodeInventory;
import io.ullage.core.nodesample.NodeResources;
import io.ullage.core.nodesample.NodeSample;
import io.ullage.core.nodesample.ServiceSample;
import io.ullage.core.nodesample.ServiceTimes;
import io.ullage.core.nodesample.ServiceUsage;
import io.ullage.core.nodesample.WorkloadInfo;
import io.ullage.core.nodesample.WorkloadUsage;
import io.ullage.core.sampling.Field;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.ColocationOptions;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Ranking;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

class RecordingsTest {
    private static final IdSet ALL = IdSet.below(4);
    private static final NodeSample SAMPLE = new NodeSample(
            11,
            12,
            new NodeInventory(
                    new NodeResources(
                            ALL,
                            IdSet.below(3),
                            IdSet.of(0),
                            4000,
                            8192,
                            List.of(IdSet.of(0, 1), IdSet.of(2, 3)),
                            new TreeMap<>(Map.of(8, ALL))),
                    List.of(new WorkloadInfo(
                            5,
                            "u",
                            "shop/job",
                            Level.RECLAIMED,
                            -1,
                            200,
                            new ColocationOptions("data", true, 1.5),
                            100,
                            300,
                            64))),
            List.of(new WorkloadUsage(1, 2, 3, 4, 5, Field.UNKNOWN)),
            13,
            new TreeMap<>(Map.of(8, new NodeSample.NodeUse(21, 22, 23))),
            new NodeSample.Lent(14, 15, Long.MAX_VALUE));

    private final List<NodeSample> samples = new ArrayList<>();

    private long read(String text) throws IOException {
        return Recordings.read("f", new BufferedReader(new StringReader(text)), samples::add);
    }

    private static String fixture() throws IOException {
        return fixture(1);
    }

    private static String fixture(int version) throws IOException {
        try (InputStream bytes = RecordingsTest.class.getResourceAsStream("/version-" + version + "/recording.log")) {
            return new String(bytes.readAllBytes(), UTF_8);
        }
    }

    @Test
    void opensWhatEachReleaseWroteAndWhatThisOneWrites() throws IOException {
        assertThat(read(fixture().replace("\n", "\r\n") + Recordings.writer().apply(SAMPLE)))
                .isZero();
        assertThat(samples).containsExactly(SAMPLE, SAMPLE);
    }

    @Test
    void keepsTheCapOnBatchsDisks() throws IOException {
        assertThat(read(fixture(2))).isZero();
        assertThat(read(new RecordingFormat().header("boot")
                        + Recordings.writer().apply(samples.get(0))))
                .isZero();

        assertThat(samples)
                .map(NodeSample::lent)
                .containsExactly(new NodeSample.Lent(14, 15, 16), new NodeSample.Lent(14, 15, 16));
    }

    private static List<Object> readAll(String text) throws IOException {
        List<Object> all = new ArrayList<>();
        all.add(Recordings.read("f", new BufferedReader(new StringReader(text)), new Recordings.Listener() {
            @Override
            public void take(NodeSample sample) {
                all.add(sample);
            }

            @Override
            public void take(ServiceSample sample) {
                all.add(sample);
            }

            @Override
            public void take(RecordingFormat.RecordedEvent event) {
                all.add(event);
            }
        }));
        return all;
    }

    @Test
    void keepsTheServicesAndTheKills() throws IOException {
        var services = new ServiceSample(
                31,
                32,
                List.of(
                        new ServiceUsage("db.service", false, 1, 2, new ServiceTimes(3, 4, 5, 6, 7, 8), 9),
                        new ServiceUsage("shop/web", true, 10, Field.UNKNOWN, ServiceTimes.UNKNOWN, Field.UNKNOWN)),
                33);
        var kill = new RecordingFormat.RecordedEvent(
                new Event(Instant.ofEpochMilli(34), Event.Kind.EVICTED, "shop/job", "to free 1Gi", Ranking.NONE, false),
                true);
        Function<ServiceSample, String> writer = Recordings.serviceWriter();
        String written = Recordings.FORMAT.header("boot")
                + writer.apply(services)
                + Recordings.writer().apply(SAMPLE)
                + writer.apply(services)
                + Recordings.FORMAT.line(kill);

        assertThat(readAll(fixture(3)))
                .containsExactly(services, SAMPLE, kill, 0L)
                .isEqualTo(readAll(written));
        // Figures whose names are lost are not read against earlier ones.
        String renamed = Recordings.serviceWriter()
                .apply(new ServiceSample(41, 42, services.services(), 0))
                .replace("db.", "bd.");
        assertThat(readAll(written + renamed)).containsExactly(services, SAMPLE, kill, 2L);
    }

    @Test
    void aFrameWhoseInventoryIsLostIsNotReadAgainstAnEarlierOne() throws IOException {
        assertThat(read(fixture() + Recordings.writer().apply(SAMPLE).replace("shop", "shoe")))
                .isEqualTo(2);
        assertThat(samples).containsExactly(SAMPLE);
    }

    @Test
    void aFrameThatDoesNotMatchItsInventoryIsLost() throws IOException {
        var empty = new RecordingFormat.InventoryEntry(1, new NodeInventory(SAMPLE.resources(), List.of()));
        assertThat(read(Recordings.FORMAT.text("boot", List.of(empty, RecordingFormat.Frame.of(1, SAMPLE)))))
                .isOne();
    }

    @Test
    void anotherLogIsRefused() {
        assertThatThrownBy(() -> read(new EventFormat().header("boot"))).hasMessageStartingWith("f is not a recording");
    }
}
