package io.ullage.agent.advisor;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.workload.Event;
import io.ullage.core.workload.PendingEvent;
import java.time.Instant;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RecorderTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        EVICTED | told to end, to free 157Mi: batch holds 471Mi                 | true
        EVICTED | it ran out of memory, and the kernel killed a process of it | true
        SPARED  | it would be evicted: to free 157Mi: batch holds 471Mi         | true
        SPARED  | its disruption budget forbids it: to free 157Mi               | false
        EVICTED | the load of pool share is 9                                   | false
        """)
    void tellsAKillForMemoryFromOtherEvents(Event.Kind kind, String reason, boolean expected) {
        assertThat(Recorder.isForMemory(new PendingEvent(kind, "a/b", reason).at(Instant.EPOCH)))
                .isEqualTo(expected);
    }
}
