package io.ullage.core.lending;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.quantity.Amounts;
import io.ullage.core.quantity.DiskRate;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DiskCapSearchTest {
    private static final int TICKS_A_SECOND = 25;
    private static final long TICK_NS = TimeUnit.SECONDS.toNanos(1) / TICKS_A_SECOND;
    private static final long DISK_MIB = 4000;
    private static final int QUICK = 40;
    private static final int SLOW = 60;

    private final SplittableRandom random = new SplittableRandom(1);
    private DiskCapSearch search = DiskCapSearch.from(mib(20));
    private int usualBucket = QUICK;
    private long wantedMib = DISK_MIB;

    private record Outcome(double meanMib, double delayedShare) {}

    private static DiskRate mib(long mib) {
        return new DiskRate(mib * Amounts.MIB, mib * 16);
    }

    /** A request meets batch as often as batch keeps the disk busy, and is delayed if batch is beyond the knee. */
    private Outcome play(int seconds, int requestsASecond, long kneeMib) {
        double sumMib = 0;
        double delayed = 0;
        for (int tick = 0; tick < seconds * TICKS_A_SECOND; tick++) {
            long batchMib = Math.min(wantedMib, search.cap().bytes() / Amounts.MIB);
            long[] counts = new long[2 * DiskLatencies.BUCKETS];
            for (int i = 0; i < requestsASecond / TICKS_A_SECOND; i++) {
                boolean meetsBatch = random.nextLong(DISK_MIB) < batchMib;
                boolean isDelayed = meetsBatch && batchMib > kneeMib;
                boolean isSlowAnyway = random.nextInt(300) == 0;
                int bucket = isDelayed || isSlowAnyway ? usualBucket + SLOW - QUICK : usualBucket + random.nextInt(4);
                counts[(meetsBatch ? DiskLatencies.BUCKETS : 0) + bucket]++;
                delayed += isDelayed ? 1 : 0;
            }
            search = search.next(mib(batchMib), DiskLatencies.Split.of(counts), TICK_NS);
            sumMib += batchMib;
        }
        return new Outcome(sumMib / seconds / TICKS_A_SECOND, delayed / seconds / requestsASecond);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
        # disk and service,                   requests, kneeMib, leastMib, mostMib
        'one queue, beside a light service',  400,      0,       14,       30
        'one queue, beside a heavy service',  20000,    0,       14,       30
        'many queues, beside a light service', 400,     1000,    300,      1000
        'many queues, beside a heavy service', 20000,   1000,    300,      1000
        """)
    void settlesWhereUnderOneRequestInAHundredIsDelayed(
            String name, int requests, long kneeMib, double leastMib, double mostMib) {
        play(30, requests, kneeMib);
        Outcome settled = play(120, requests, kneeMib);
        assertThat(settled.meanMib()).isBetween(leastMib, mostMib);
        assertThat(settled.delayedShare()).isLessThan(0.01);
    }

    @Test
    void aDiskThatBatchDoesNotSlowIsLentWhole() {
        play(30, 1000, DISK_MIB);
        assertThat(play(30, 1000, DISK_MIB).meanMib()).isEqualTo(DISK_MIB);
    }

    @Test
    void comesDownWithinASecondOnceBatchHurts() {
        play(14, 1000, DISK_MIB);
        assertThat(search.cap().bytes()).isGreaterThan(500 * Amounts.MIB);
        play(1, 1000, 0);
        assertThat(search.cap().bytes()).isLessThan(100 * Amounts.MIB);
    }

    @Test
    void aCapThatBatchDoesNotUseStaysWhereItIs() {
        wantedMib = 0;
        play(60, 1000, 0);
        assertThat(search.cap()).isEqualTo(mib(20));
    }

    @Test
    void aServiceThatSlowsByItselfDoesNotStarveBatch() {
        play(10, 1000, DISK_MIB);
        usualBucket += 16;
        play(30, 1000, DISK_MIB);
        assertThat(play(5, 1000, DISK_MIB).meanMib()).isGreaterThan(DISK_MIB / 2.0);
    }

    @Test
    void aBatchThatNeverLeavesTheDiskIsCutUntilTheServiceHasBeenSeenAlone() {
        search = DiskCapSearch.from(mib(DISK_MIB));
        play(5, 400, 0);
        assertThat(search.cap().bytes()).isLessThan(100 * Amounts.MIB);
    }
}
