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
    private long nowNs;

    private void play(int ticks, DiskRate wanted, boolean sameDisk, long stall) {
        for (int i = 0; i < ticks; i++) {
            nowNs += TICK_NS;
            loan = lending.next(loan, new DiskLending.Reading(wanted.atMost(loan.cap()), sameDisk, "db", stall), nowNs);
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
    void aServiceThatStallsByItselfDoesNotStarveBatch() {
        play(400, FULL, true, 400);
        assertThat(loan.isCapped()).isFalse();
        play(1, FULL, true, 600);
        assertThat(loan.isCapped()).isTrue();
    }
}
