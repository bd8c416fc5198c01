package io.ullage.formats.state;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ullage.core.sampling.Field;
import io.ullage.core.scene.Cast;
import io.ullage.core.scene.Ground;
import io.ullage.core.scene.Scene;
import io.ullage.core.scene.Tenant;
import io.ullage.core.scene.Use;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Colocation;
import io.ullage.core.workload.Level;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

class RecordingsTest {
    private static final IdSet ALL = IdSet.below(4);
    private static final Scene SCENE = new Scene(
            11,
            12,
            new Cast(
                    new Ground(
                            ALL,
                            IdSet.below(3),
                            IdSet.of(0),
                            4000,
                            8192,
                            List.of(IdSet.of(0, 1), IdSet.of(2, 3)),
                            new TreeMap<>(Map.of(8, ALL))),
                    List.of(new Tenant(
                            5,
                            "u",
                            "shop/job",
                            Level.RECLAIMED,
                            -1,
                            200,
                            new Colocation("data", true, 1.5),
                            100,
                            300,
                            64))),
            List.of(new Use(1, 2, 3, 4, 5, Field.UNKNOWN)),
            13,
            new TreeMap<>(Map.of(8, new Scene.NodeUse(21, 22, 23))),
            new Scene.Lent(14, 15));

    private final List<Scene> scenes = new ArrayList<>();

    private long read(String text) throws IOException {
        return Recordings.read("f", new BufferedReader(new StringReader(text)), scenes::add);
    }

    private static String fixture() throws IOException {
        try (InputStream bytes = RecordingsTest.class.getResourceAsStream("/version-1/recording.log")) {
            return new String(bytes.readAllBytes(), UTF_8);
        }
    }

    @Test
    void opensWhatEachReleaseWroteAndWhatThisOneWrites() throws IOException {
        assertThat(read(fixture().replace("\n", "\r\n") + Recordings.writer().apply(SCENE)))
                .isZero();
        assertThat(scenes).containsExactly(SCENE, SCENE);
    }

    @Test
    void aFrameWhoseCastIsLostIsNotReadAgainstAnEarlierOne() throws IOException {
        assertThat(read(fixture() + Recordings.writer().apply(SCENE).replace("shop", "shoe")))
                .isEqualTo(2);
        assertThat(scenes).containsExactly(SCENE);
    }

    @Test
    void aFrameThatDoesNotMatchItsCastIsLost() throws IOException {
        var empty = new RecordingFormat.CastEntry(1, new Cast(SCENE.ground(), List.of()));
        assertThat(read(Recordings.FORMAT.text("boot", List.of(empty, RecordingFormat.Frame.of(1, SCENE)))))
                .isOne();
    }

    @Test
    void anotherLogIsRefused() {
        assertThatThrownBy(() -> read(new EventFormat().header("boot"))).hasMessageStartingWith("f is not a recording");
    }
}
