package io.ullage.agent.sampling;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.sampling.Field;
import io.ullage.linux.sampling.Meter;
import io.ullage.linux.sampling.SampleFiles;
import io.ullage.linux.sampling.Sampler;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RestScheduleTest {
    private static final long SECOND_NS = 1_000_000_000;

    private final Sampler sampler = new Sampler(4);
    private final Meter meter = new Meter(sampler);
    private final RestSchedule rest = new RestSchedule(meter);
    private final List<Long> stalls = new ArrayList<>();
    private long usedUsec;
    private long stalledUsec;
    private long stall;

    @TempDir
    Path directory;

    @BeforeEach
    void watch() throws IOException {
        meter.watch(SampleFiles.row(List.of(directory.resolve("cpu.stat"), directory.resolve("cpu.pressure"))));
        pass(1, 0, 0);
    }

    @AfterEach
    void close() {
        sampler.close();
    }

    /** Returns the stall that each second's sweep found, or null if it was left unread. */
    private List<Long> pass(int seconds, long millicores, long stallPermille) throws IOException {
        stalls.clear();
        for (int i = 0; i < seconds; i++) {
            usedUsec += millicores * 1000;
            stalledUsec += stallPermille * 1000;
            Files.writeString(directory.resolve("cpu.stat"), "usage_usec " + usedUsec + "\n");
            Files.writeString(directory.resolve("cpu.pressure"), "some total=" + stalledUsec + "\n");
            sampler.sweep(false);
            if (rest.catchUp(SECOND_NS)) {
                stall = rest.permille(Field.CPU_SOME_STALL_USEC, SECOND_NS, stall);
                rest.decide(SECOND_NS, stall, 0, true);
            }
            stalls.add(rest.wasSkipped() ? null : stall);
        }
        return stalls;
    }

    @ParameterizedTest
    @CsvSource({"4, 49, true", "5, 0, false", "0, 50, false"})
    void onlyARowThatHardlyRunsOrWaitsRests(long millicores, long stallPermille, boolean rests) throws IOException {
        pass(6, millicores, stallPermille);
        assertThat(meter.isResting()).isEqualTo(rests);
    }

    @Test
    void aRowThatStarvesAtRestIsFoundWithinTenSecondsAndStaysAwake() throws IOException {
        pass(5, 1, 0);
        assertThat(pass(9, 0, 1000)).containsOnlyNulls();
        assertThat(pass(2, 0, 1000)).containsExactly(1000L, 1000L);
        assertThat(rest.takeExpensiveSpanNs(false)).isZero();
    }

    @Test
    void aRowThatBecomesBusyIsReadInThatSweepWithoutItsEarlierStall() throws IOException {
        pass(5, 1, 40);
        assertThat(pass(7, 1, 40)).containsOnlyNulls();
        assertThat(pass(1, 900, 600)).containsExactly(600L);
        assertThat(rest.takeExpensiveSpanNs(false)).isEqualTo(14 * SECOND_NS);
        assertThat(meter.isResting()).isFalse();
    }
}
