package io.ullage.core.lending;

import static io.ullage.core.quantity.Amounts.MIB;
import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.lending.MemoryLending.Loan;
import io.ullage.core.lending.MemoryLending.Reading;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pods;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MemoryLendingTest {
    @ParameterizedTest(name = "{0}")
    @CsvSource({"an unused floor is kept, 0, 400", "a used one counts once, 300, 400", "use beyond it counts, 500, 500"
    })
    void neverLendsAFloor(String behaviour, long usedMib, long neededMib) {
        var unit = new MemoryUse(usedMib << 20, 0, 0, 0);
        var reading = new MemoryLending.Reading(unit, MemoryUse.NONE, 0, 0, 0).keeping(400L << 20, unit);
        assertThat(new MemoryLending(1L << 30, 32L << 20).opening(reading, 0).neededBytes())
                .isEqualTo(neededMib << 20);
    }

    private static final MemoryLending LENDING = new MemoryLending(1000 * MIB, 40 * MIB);
    private static final long TICK_NS = 20_000_000;

    private static Reading reading(long pinned, long cache, long mapped, long active, long refaulted, long batch) {
        var borrowed = new MemoryUse(batch * MIB, 0, 0, 0);
        return new Reading(
                new MemoryUse(pinned * MIB, cache * MIB, mapped * MIB, active * MIB).plus(borrowed),
                borrowed,
                0,
                refaulted * MIB,
                TICK_NS);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
        # behaviour (MiB),                 pinned, cache, mapped, active, refaulted, batch, loan, shortage
        lends cold cache,                  200,    500,   0,      0,      0,         300,   760,  0
        lends abandoned active cache,      200,    500,   0,      500,    0,         300,   760,  0
        keeps mapped cache,                200,    500,   300,    0,      0,         300,   460,  0
        keeps cache that is refaulting,    200,    500,   0,      250,    9,         300,   260,  40
        ignores a scan,                    200,    500,   0,      10,     9,         300,   760,  0
        ignores refaults with memory free, 200,    100,   0,      100,    9,         300,   760,  0
        reports growth into the loan,      700,    0,     0,      0,      0,         300,   260,  40
        spares tiny jobs,                  990,    0,     0,      0,      0,         10,    16,   0
        """)
    void lendsOnlySpareMemory(
            String behaviour,
            long pinned,
            long cache,
            long mapped,
            long active,
            long refaulted,
            long batch,
            long lent,
            long shortage) {
        Reading reading = reading(pinned, cache, mapped, active, refaulted, batch);
        Loan first = LENDING.opening(reading, 0);
        assertThat(first.shortageBytes()).as("one reading never kills").isZero();
        Loan second = LENDING.next(first, reading, TICK_NS);
        assertThat(second.bytes()).isEqualTo(lent * MIB);
        assertThat(second.shortageBytes()).isEqualTo(shortage * MIB);
    }

    @Test
    void theCapStopsAbovePinnedMemoryAndDoesNotFollowItUp() {
        Loan loan = LENDING.opening(reading(800, 0, 0, 0, 0, 190), 0);
        assertThat(loan.limitBytes()).isEqualTo(200 * MIB);
        assertThat(LENDING.next(loan, reading(800, 0, 0, 0, 0, 199), TICK_NS).limitBytes())
                .isEqualTo(200 * MIB);
    }

    @Test
    void aShortageAllowsForGrowthThatIsStillGoingOn() {
        Loan loan = LENDING.opening(reading(670, 0, 0, 0, 0, 300), 0);
        assertThat(LENDING.next(loan, reading(680, 0, 0, 0, 0, 300), TICK_NS).shortageBytes())
                .isEqualTo((20 + 3 * 10) * MIB);
    }

    @Test
    void growthOfUnknownKindShrinksTheLoanAndKillsNobody() {
        Reading known = reading(200, 0, 0, 0, 0, 500);
        var growing = new Reading(known.all(), known.batch(), 300 * MIB, 0, TICK_NS);
        assertThat(LENDING.next(LENDING.opening(growing, 0), growing, TICK_NS))
                .extracting(Loan::bytes, Loan::shortageBytes)
                .containsExactly(460 * MIB, 0L);
    }

    @Test
    void growsByStepsAndNotAtAllWithoutSamples() {
        Loan loan = LENDING.opening(reading(700, 0, 0, 0, 0, 300), 0);
        assertThat(LENDING.next(loan, reading(0, 0, 0, 0, 0, 0), TICK_NS).bytes())
                .isEqualTo(270 * MIB);
        assertThat(LENDING.next(loan, null, TICK_NS))
                .extracting(Loan::bytes, Loan::shortageBytes)
                .containsExactly(260 * MIB, 0L);
    }

    @Test
    void believesTheActiveListForAWhileAfterRefaults() {
        Loan loan = LENDING.opening(reading(200, 500, 0, 250, 9, 300), 0);
        Reading calm = reading(200, 600, 0, 550, 0, 0);
        assertThat(LENDING.next(loan, calm, MemoryLending.REMEMBER_HOT_NS - 1).neededBytes())
                .isEqualTo(750 * MIB);
        assertThat(LENDING.next(loan, calm, MemoryLending.REMEMBER_HOT_NS).neededBytes())
                .isEqualTo(200 * MIB);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
        # behaviour,                            shortage, victim
        the smallest that is enough,            10,       small
        not one that is too small,              11,       large
        two of low priority before one of high, 55,       large
        high priority when nothing else helps,  61,       precious
        the largest when no one is enough,      500,      precious
        """)
    void killsTheJobThatRelievesTheShortage(String behaviour, long shortage, String victim) {
        var jobs = List.of(job("precious", 5, 100), job("large", 0, 50), job("small", 0, 10), job("empty", -1, 0));
        assertThat(Victims.choose(jobs, shortage).orElseThrow().pod().name()).isEqualTo(victim);
    }

    private static Victims.Candidate job(String name, int priority, long bytes) {
        return new Victims.Candidate(Pods.pod(name, Level.RECLAIMED, priority, Map.of(), Map.of()), bytes);
    }
}
