package io.ullage.core.space;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.quantity.Amounts;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.LongFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SpaceWatchTest {
    private static final long MIB = Amounts.MIB;
    private static final long FLOOR = 100 * MIB;
    private static final long HERE = 1;

    /** What a job shows after it has written this much. */
    private static final Map<String, LongFunction<Writes>> JOBS = Map.of(
            "one file", bytes -> new Writes(Map.of(new Writes.FileId(HERE, 1), bytes), bytes, bytes),
            "allocations", bytes -> new Writes(Map.of(new Writes.FileId(HERE, 1), bytes), 0, 0),
            "many files", bytes -> new Writes(Map.of(new Writes.FileId(HERE, bytes), 4096L), 9 * bytes, 9 * bytes),
            "unseen files", bytes -> new Writes(Map.of(), bytes, bytes),
            "another disk", bytes -> new Writes(Map.of(new Writes.FileId(2, 1), bytes), bytes, bytes),
            "a pipe", bytes -> new Writes(Map.of(), bytes, 0),
            "a log", bytes -> new Writes(Map.of(new Writes.FileId(HERE, 1), bytes / 1000), bytes / 1000, bytes / 1000),
            "rewrites", bytes -> new Writes(Map.of(new Writes.FileId(HERE, 1), MIB), 9 * bytes, 9 * bytes));

    /** Lets the filesystem fill at a steady rate, and returns what was free at each verdict, a kill's negated. */
    private static List<Long> fill(Gauge.Unit unit, long start, long floor, long perSecond, LongFunction<Writes> job) {
        var watch = new SpaceWatch(new Gauge("/data", HERE, false, unit));
        List<Long> verdicts = new ArrayList<>();
        for (long nowNs = 0; ; nowNs += watch.sleepNs()) {
            long taken = (long) (perSecond * (nowNs / 1e9));
            long free = start - taken;
            if (free <= 0 || verdicts.size() == 2) {
                return verdicts;
            }
            watch.next(free, floor, nowNs, () -> Map.of("job", job.apply(taken)))
                    .forEach(verdict -> verdicts.add(verdict.kill() ? -free : free));
        }
    }

    @ParameterizedTest
    @CsvSource({
        "one file, 1",
        "one file, 200",
        "allocations, 20",
        "many files, 20",
        "unseen files, 1",
        "unseen files, 200"
    })
    void aWriterIsToldToEndAtTheFloorAndKilledWhenHalfOfThatHasGone(String job, long mibPerSecond) {
        List<Long> verdicts = fill(Gauge.Unit.BYTES, 20 * FLOOR, FLOOR, mibPerSecond * MIB, JOBS.get(job));

        assertThat(verdicts).hasSize(2);
        assertThat(verdicts.get(0)).isBetween(FLOOR * 9 / 10, FLOOR * 5 / 4);
        assertThat(-verdicts.get(1)).isBetween(FLOOR * 4 / 10, FLOOR * 3 / 4);
    }

    @ParameterizedTest
    @ValueSource(strings = {"another disk", "a pipe", "a log", "rewrites"})
    void aJobIsNotEndedForWhatAServiceTakes(String job) {
        assertThat(fill(Gauge.Unit.BYTES, 20 * FLOOR, FLOOR, 20 * MIB, JOBS.get(job)))
                .allMatch(free -> Math.abs(free) < FLOOR / 20);
    }

    @Test
    void aWriterThatStartsBelowTheFloorHasItsGraceToo() {
        assertThat(fill(Gauge.Unit.BYTES, FLOOR / 4, FLOOR, MIB, JOBS.get("one file"))
                        .get(0))
                .isGreaterThan(FLOOR / 5);
    }

    @Test
    void inodesRunOutToo() {
        assertThat(fill(Gauge.Unit.INODES, 100_000, 10_000, 1000, JOBS.get("many files"))
                        .get(0))
                .isBetween(9000L, 11_000L);
        assertThat(fill(Gauge.Unit.INODES, 100_000, 10_000, 1000, JOBS.get("one file")))
                .isEmpty();
    }

    @Test
    void aFloorOfZeroEndsNobody() {
        assertThat(fill(Gauge.Unit.BYTES, FLOOR, 0, MIB, JOBS.get("one file"))).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"1000000, 5000", "12000, 3100", "200, 1000", "1, 1000"})
    void whileNothingIsTakenItSleepsAsTheSlackAllowsAndLooksAtNoJob(long freeMib, long sleepMs) {
        var watch = new SpaceWatch(new Gauge("/data", HERE, false, Gauge.Unit.BYTES));
        for (long second = 0; second < 3; second++) {
            watch.next(freeMib * MIB, FLOOR, second * 1_000_000_000, () -> {
                throw new AssertionError("it looked at the jobs");
            });
        }

        assertThat(watch.sleepNs() / 1_000_000).isBetween(sleepMs, sleepMs + 50);
    }
}
