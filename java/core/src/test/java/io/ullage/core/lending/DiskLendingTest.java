package io.ullage.core.lending;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.quantity.Amounts;
import io.ullage.core.quantity.DiskRate;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DiskLendingTest {
    private static final long TICK_NS = TimeUnit.MILLISECONDS.toNanos(40);
    private static final DiskRate FULL = new DiskRate(1024 * Amounts.MIB, 8192);

    private final DiskLending lending = new DiskLending(200, 0.25);
    private DiskLending.Loan loan = DiskLending.Loan.opening(0);
    private DiskRate found;
    private double requestsATick;
    private long nowNs;

    private void play(int ticks, DiskRate wanted, boolean sameDisk, long stall) {
        for (int i = 0; i < ticks; i++) {
            nowNs += TICK_NS;
            loan = lending.next(
                    loan,
                    new DiskLending.Reading(wanted.atMost(loan.cap()), sameDisk, "db", stall),
                    found == null ? null : new DiskLending.Feedback(found, requestsATick),
                    nowNs);
        }
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
        # behaviour,                     batchMib, sameDisk, stall, capMib
        shrinks at once,                 1024,     true,     200,   128
        bears a stall below the bound,   1024,     true,     199,   -1
        ignores a stall on another disk, 1024,     false,    900,   -1
        spares batch that does little,   4,        true,     900,   -1
        stops at the floor,              5,        true,     900,   4
        """)
    void capsOnlyBatchThatIsInTheWay(String behaviour, long batchMib, boolean sameDisk, long stall, long capMib) {
        play(1, new DiskRate(batchMib * Amounts.MIB, batchMib), sameDisk, stall);
        assertThat(loan.cap().bytes()).isEqualTo(capMib < 0 ? Long.MAX_VALUE : capMib * Amounts.MIB);
    }

    @Test
    void givesBackSlowlyBesideAWorkingServiceAndQuicklyOnceItRests() {
        play(3, FULL, true, 900);
        assertThat(loan.cap()).isEqualTo(DiskLending.FLOOR);
        play(24, FULL, true, 50);
        assertThat(loan.cap()).isEqualTo(DiskLending.FLOOR);
        play(1, FULL, true, 50);
        assertThat(loan.cap()).isEqualTo(DiskLending.FLOOR.times(2));
        play(1000, FULL, true, 50);
        assertThat(loan.cap().bytes()).isEqualTo(FULL.bytes() / 4);
        play(6, FULL, false, 0);
        assertThat(loan.isCapped()).isFalse();
    }

    @Test
    void followsTheCapThatWasFoundAndLiftsOneThatIsBeyondWhatBatchDid() {
        found = FULL.times(1.0 / 64);
        play(1, FULL, true, 900);
        assertThat(loan.cap()).isEqualTo(found);
        found = FULL.times(1.0 / 128);
        play(1, FULL, true, 50);
        assertThat(loan.cap()).isEqualTo(found);
        found = FULL.times(0.5);
        play(25, FULL, true, 50);
        assertThat(loan.cap()).isEqualTo(FULL.times(1.0 / 64));
        play(200, FULL, true, 50);
        assertThat(loan.cap()).isEqualTo(found);
        found = FULL;
        play(1, FULL, true, 50);
        assertThat(loan.isCapped()).isFalse();
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
        # behaviour,                          ticks, requestsATick, foundMib, stall, capMib
        holds batch for a busy service,       3,     16,            16,       10,    16
        and for a modest one before long,     50,    2,             16,       10,    16
        not for a few requests,               2,     16,            16,       10,    -1
        nor for a trickle,                    1000,  1.5,           16,       10,    -1
        nor where batch does no harm,         1000,  16,            2048,     10,    -1
        but for one that stalls by itself,    400,   16,            16,       400,   16
        """)
    void theCapThatWasFoundNeedsNoStall(
            String behaviour, int ticks, double requestsATick, long foundMib, long stall, long capMib) {
        this.requestsATick = requestsATick;
        found = new DiskRate(foundMib * Amounts.MIB, foundMib * 8);
        play(ticks, FULL, true, stall);
        assertThat(loan.cap().bytes()).isEqualTo(capMib < 0 ? Long.MAX_VALUE : capMib * Amounts.MIB);
    }

    @Test
    void aSearchBeginsWithTheFirstRequestAndLearnsNothingUnderAHigherCap() {
        play(1, FULL, true, 900);
        long[] counts = new long[2 * DiskLatencies.BUCKETS];
        assertThat(lending.search(null, loan, FULL, DiskLatencies.Split.of(counts), TICK_NS))
                .isNull();

        counts[DiskLatencies.BUCKETS] = 100;
        var ended = DiskLatencies.Split.of(counts);
        DiskCapSearch begun = lending.search(null, loan, FULL, ended, TICK_NS);
        assertThat(begun.cap()).isEqualTo(loan.cap());
        DiskCapSearch lowered = lending.search(begun, loan, FULL, ended, TICK_NS);
        assertThat(lowered.cap().bytes()).isLessThan(begun.cap().bytes());
        assertThat(lending.search(lowered, loan, FULL, ended, TICK_NS)).isSameAs(lowered);
    }

    @Test
    void aServiceThatStallsByItselfDoesNotStarveBatch() {
        play(400, FULL, true, 400);
        assertThat(loan.isCapped()).isFalse();
        play(1, FULL, true, 600);
        assertThat(loan.isCapped()).isTrue();
    }
}
