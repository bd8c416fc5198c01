package io.ullage.core.workload;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ullage.core.topology.IdSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AdmissionTest {
    private static final List<Pod> ADMITTED =
            List.of(pod("db", Level.SHARED, "3", "6Gi"), pod("encode", Level.RECLAIMED, "1", "1Gi"));

    private static Pod pod(String name, Level level, String cpu, String memory) {
        return Pods.pod(name, level, 0, Map.of("cpu", cpu, "memory", memory), Map.of());
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
        # behaviour,                 name, level,     cpu,   memory, maxPods, borrowedGi, reason
        fills the machine,           web,  SHARED,    1,     2Gi,    3,       0,
        one millicore too many,      web,  SHARED,    1001m, 2Gi,    3,       0,          OutOfcpu
        too much memory,             web,  SHARED,    1,     2049Mi, 3,       0,          OutOfmemory
        no place,                    web,  SHARED,    0,     0,      2,       0,          OutOfpods
        name taken,                  db,   RECLAIMED, 0,     0,      3,       0,          AlreadyExists
        borrows what others booked,  job,  RECLAIMED, 3,     3Gi,    3,       1,
        counts use above requests,   job,  RECLAIMED, 0,     3Gi,    3,       2,          OutOfullage.io/reclaimed-memory
        waits out a shortage,        job,  RECLAIMED, 0,     0,      3,       4,          OutOfullage.io/reclaimed-memory
        """)
    void admitsWhatFits(
            String behaviour,
            String name,
            Level level,
            String cpu,
            String memory,
            int maxPods,
            long borrowedGi,
            String reason) {
        var room = new Admission.Room(
                new Capacity(IdSet.parse("0-3"), 4000, 8L << 30), maxPods, 4L << 30, borrowedGi << 30);
        assertThat(Admission.refusal(pod(name, level, cpu, memory), ADMITTED, room)
                        .map(Admission.Refusal::reason))
                .isEqualTo(Optional.ofNullable(reason));
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "../x", "a/b", "A", "a b", "a\n", "-a", "a_b"})
    void namesCannotChooseAPath(String name) {
        assertThatThrownBy(() -> pod(name, Level.SHARED, "0", "0")).hasMessageContaining("is not valid");
    }

    @Test
    void aRequestCannotExceedItsLimit() {
        assertThatThrownBy(() -> Pods.pod("a", Level.SHARED, 0, Map.of("cpu", "2"), Map.of("cpu", "1")))
                .hasMessageContaining("cpu request of 2 is above its limit of 1");
    }
}
