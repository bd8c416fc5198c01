package io.ullage.core.lending;

import static io.ullage.core.quantity.Amounts.MIB;
import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.memory.MemoryEstimator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MemoryLendingTest {
    private static final MemoryLending HARD = new MemoryLending(1000 * MIB, 40 * MIB, false);
    private static final MemoryLending THROTTLING = new MemoryLending(1000 * MIB, 40 * MIB, true);
    private static final long TICK_NS = 20_000_000;

    private static MemoryAccount account(long held, long unsorted, long swapped, long cache, long dirty) {
        return new MemoryAccount(
                (held + unsorted + cache) * MIB,
                held * MIB,
                unsorted * MIB,
                0,
                0,
                held * MIB,
                swapped * MIB,
                cache * MIB,
                0,
                0,
                dirty * MIB);
    }

    private static MemoryAccount heap(long mib) {
        return MemoryAccount.ofHeap(mib * MIB);
    }

    private static MemoryLending.Reading reading(MemoryAccount services, long hot, MemoryAccount batch) {
        return new MemoryLending.Reading(new MemoryEstimator.Estimate(services, hot * MIB, batch), 0, 0, TICK_NS);
    }

    private static MemoryLending.Reading heaps(long services, long batch) {
        return reading(heap(services), 0, heap(batch));
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
        # behaviour (MiB),                     held, unsorted, swapped, cache, hot, batch, loan, shortage
        lends cold cache,                      200,  0,        0,       500,   0,   300,   760,  0
        keeps cache that is in use,            200,  0,        0,       500,   300, 300,   460,  0
        keeps room for cache that was lost,    200,  0,        0,       100,   500, 300,   260,  40
        keeps room for a swapped service,      200,  0,        500,     0,     0,   300,   260,  40
        reports growth into the loan,          700,  0,        0,       0,     0,   300,   260,  40
        kills nobody for unsorted growth,      200,  300,      0,       0,     0,   500,   460,  0
        kills nobody for what has been freed,  700,  -100,     0,       0,     0,   300,   360,  0
        spares tiny jobs,                      990,  0,        0,       0,     0,   10,    16,   0
        """)
    void lendsOnlySpareMemory(
            String behaviour,
            long held,
            long unsorted,
            long swapped,
            long cache,
            long hot,
            long batch,
            long lent,
            long shortage) {
        var reading = reading(account(held, unsorted, swapped, cache, 0), hot, heap(batch));
        MemoryLoan first = HARD.opening(reading);
        assertThat(first.shortageBytes()).as("one reading never kills").isZero();
        MemoryLoan second = HARD.next(first, reading);
        assertThat(second.bytes()).isEqualTo(lent * MIB);
        assertThat(second.shortageBytes()).isEqualTo(shortage * MIB);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource({"an unused floor is kept, 0, 400", "a used one counts once, 300, 400", "use beyond it counts, 500, 500"
    })
    void neverLendsAFloor(String behaviour, long usedMib, long neededMib) {
        assertThat(HARD.opening(heaps(usedMib, 0).keeping(400 * MIB, heap(usedMib)))
                        .neededBytes())
                .isEqualTo(neededMib * MIB);
    }

    @Test
    void aFigureThatStillCountsADeadJobIsNoShortage() {
        var stale = reading(heap(600), 0, account(410, -400, 0, 0, 0));
        assertThat(HARD.next(HARD.opening(stale), stale).shortageBytes()).isZero();
    }

    @Test
    void theCapStopsAboveHeldMemoryAndDoesNotFollowItUp() {
        MemoryLoan loan = HARD.opening(heaps(800, 190));
        assertThat(loan.limits().maxBytes()).isEqualTo(200 * MIB);
        assertThat(HARD.next(loan, heaps(800, 199)).limits().maxBytes()).isEqualTo(200 * MIB);
    }

    @Test
    void aCapThatKillsStopsAboveDirtyPagesToo() {
        var writing = reading(heap(800), 0, account(1, 0, 0, 225, 225));
        assertThat(THROTTLING.opening(writing).limits()).isEqualTo(new MemoryLimits(236 * MIB, 170 * MIB));
        assertThat(HARD.opening(writing).limits().maxBytes()).isEqualTo(180 * MIB);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
        # behaviour (MiB),                                    servicesCache, batchCache, high
        a stream may fill what is free,                       400,           300,        480
        it gets little of what the services' cache fills,     850,           60,         130
        a job with no cache to give up has its whole loan,    850,           10,         880
        """)
    void batchsCacheDoesNotDisplaceThatOfServices(String behaviour, long servicesCache, long batchCache, long high) {
        var reading = reading(account(100, 0, 0, servicesCache, 0), 0, account(50, 0, 0, batchCache, 0));
        assertThat(HARD.opening(reading).limits()).isEqualTo(new MemoryLimits(880 * MIB, high * MIB));
    }

    @Test
    void aJobGrowsIntoTheServicesCacheAtAPace() {
        MemoryAccount services = account(100, 0, 0, 850, 0);
        MemoryLoan loan = THROTTLING.opening(reading(services, 0, heap(20)));
        assertThat(loan.limits().highBytes()).isEqualTo(60 * MIB);
        for (int tick = 0; tick < 300; tick++) {
            loan = THROTTLING.next(
                    loan,
                    reading(services, 0, MemoryAccount.ofHeap(loan.limits().highBytes())));
        }
        assertThat(loan.limits().highBytes())
                .as("a tenth of capacity in six seconds")
                .isBetween(159 * MIB, 160 * MIB);
        assertThat(loan.limits().maxBytes()).isEqualTo(880 * MIB);
    }

    @Test
    void growsByStepsAndNotAtAllWithoutSamples() {
        MemoryLoan loan = HARD.opening(heaps(700, 300));
        assertThat(HARD.next(loan, heaps(0, 0)).bytes()).isEqualTo(270 * MIB);
        assertThat(HARD.next(loan, null))
                .extracting(MemoryLoan::bytes, MemoryLoan::shortageBytes, MemoryLoan::known)
                .containsExactly(260 * MIB, 0L, false);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
        # behaviour,                           mibPerTick, ticks, urgent
        slow growth leaves time,               1,          70,    false
        until the reserve is nearly spent,     1,          85,    true
        fast growth leaves none,               8,          9,     true
        """)
    void aVictimHasTimeWhileTheReserveLasts(String behaviour, long mibPerTick, int ticks, boolean urgent) {
        MemoryLoan loan = HARD.opening(heaps(600, 300));
        for (int tick = 1; tick <= ticks; tick++) {
            loan = HARD.next(loan, heaps(600 + tick * mibPerTick, 300));
        }
        assertThat(loan.shortageBytes()).isPositive();
        assertThat(loan.isUrgent()).isEqualTo(urgent);
    }
}
