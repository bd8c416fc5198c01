package io.ullage.core.lending;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.quantity.Amounts;
import io.ullage.core.quantity.DiskRate;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Plays the search through {@link DiskLending}, on a disk where the wait grows in step with batch's rate. */
class DiskCapSearchTest {
    private static final int TICKS_A_SECOND = 25;
    private static final int REQUESTS_A_TICK = 16;
    private static final DiskRate FULL = new DiskRate(4096 * Amounts.MIB, 65_536);

    private final DiskLending lending = new DiskLending(200, null);
    private DiskLending.Loan loan = DiskLending.Loan.opening(DiskCapSearch.NONE, 0);
    private long nowNs;
    private long hiccupUsec;

    /** Returns batch's mean rate in MiB. */
    private double play(int seconds, DiskRate wanted, double usualUsec, double mibThatDoublesTheWait) {
        double sum = 0;
        for (int i = 0; i < seconds * TICKS_A_SECOND; i++) {
            nowNs += TimeUnit.SECONDS.toNanos(1) / TICKS_A_SECOND;
            DiskRate batch = wanted.atMost(loan.cap());
            double mib = (double) batch.bytes() / Amounts.MIB;
            long waitUsec = (long) (REQUESTS_A_TICK * usualUsec * (1 + mib / mibThatDoublesTheWait));
            waitUsec += i % 7 == 0 ? hiccupUsec : 0;
            long stall = Math.min(1000, waitUsec * TICKS_A_SECOND / 1000);
            loan = lending.next(
                    loan, new DiskLending.Reading(batch, true, "db", stall, waitUsec, REQUESTS_A_TICK), nowNs);
            sum += mib;
        }
        return sum / seconds / TICKS_A_SECOND;
    }

    @ParameterizedTest
    @ValueSource(ints = {40, 200, 800})
    void settlesWhereTheWaitIsAThirdLonger(int doubling) {
        play(60, FULL, 100, doubling);
        double thirdLonger = 4.0 / 3 * (doubling + 4) - doubling;
        assertThat(play(60, FULL, 100, doubling)).isBetween(0.9 * thirdLonger, 1.02 * thirdLonger);
    }

    @Test
    void givesWayWhenTheDiskBecomesSlower() {
        play(60, FULL, 100, 800);
        play(5, FULL, 100, 100);
        assertThat(play(10, FULL, 100, 100)).isBetween(28.0, 42.0);
    }

    @Test
    void comesBackWhenTheServicesRequestsHaveBecomeSlowerByThemselves() {
        play(60, FULL, 100, 200);
        play(60, FULL, 300, 200);
        assertThat(play(10, FULL, 300, 200)).isBetween(55.0, 80.0);
    }

    @Test
    void doesNotBlameBatchForADisksOwnHiccups() {
        hiccupUsec = 9000;
        play(60, FULL, 100, 200);
        assertThat(play(60, FULL, 100, 200)).isBetween(60.0, 140.0);
    }

    @Test
    void cutsHardWithoutWaitingForTheMeanWhenAStallLasts() {
        play(60, FULL, 100, 800);
        play(1, FULL, 100, 2);
        assertThat(loan.cap().bytes()).isLessThan(21 * Amounts.MIB);
    }

    @Test
    void doesNotRaiseACapThatBatchLeavesUnused() {
        play(60, FULL, 100, 200);
        play(60, new DiskRate(8 * Amounts.MIB, 8), 100, 200);
        assertThat(loan.search().cap().bytes()).isLessThan(90 * Amounts.MIB);
    }
}
