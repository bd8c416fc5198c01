package io.ullage.core.lending;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.lending.CpuLending.Loan;
import io.ullage.core.lending.CpuLending.Reading;
import io.ullage.core.lending.CpuLending.Stall;
import io.ullage.core.topology.IdSet;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CpuLendingTest {
    private static final long TICK_NS = 20_000_000;
    private static final List<Stall> STALL = List.of(new Stall("web", 600));
    private static final List<IdSet> CORES =
            Stream.of("0,4", "1,5", "2,6", "3,7").map(IdSet::parse).toList();
    private static final Reading CALM = new Reading(0, 1000, List.of());

    private static CpuLending lending(long millicores, long maxFreezeMs) {
        return new CpuLending(new Capacity(IdSet.parse("0-7"), millicores, 0), maxFreezeMs * 1_000_000);
    }

    /** The loan after each tick. The clock starts just before it wraps. */
    private static List<Loan> run(CpuLending lending, int ticks, BiFunction<Integer, Loan, Reading> readings) {
        List<Loan> loans = new ArrayList<>();
        long nowNs = Long.MAX_VALUE - 10 * TICK_NS;
        Loan loan = lending.opening(nowNs);
        for (int tick = 0; tick < ticks; tick++) {
            nowNs += TICK_NS;
            loan = lending.next(loan, readings.apply(tick, loan), CpuLending.Ceiling.NONE, nowNs);
            loans.add(loan);
        }
        return loans;
    }

    @Test
    void aNewBudgetEndsAFreezeButNotTheWaitForTheNext() {
        Loan reopened = lending(4000, 1000).reopened(new Loan(50, true, 0, 0, 0, Map.of(), 0, ""), TICK_NS);
        assertThat(List.of(reopened.millicores(), reopened.mayFreezeNs()))
                .containsExactly(4000L, TICK_NS + CpuLending.FREEZE_SPACING_NS);
        assertThat(reopened.frozen()).isFalse();
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
        # behaviour,                      capacity, use,  stalled, loan
        leaves busy CPUs to the kernel,   8000,     7900, false,   8000
        halves on a stall,                8000,     0,    true,    4000
        takes the larger of both cuts,    4000,     3000, true,    600
            never goes below the floor,       4000,     9000, false,   50
        keeps part of a ration in hand,   2000,     500,  false,   1300
        """)
    void shrinksAtOnce(String behaviour, long capacity, long use, boolean stalled, long expected) {
        var reading = new Reading(use, 0, stalled ? STALL : List.of());
        assertThat(run(lending(capacity, 0), 1, (tick, loan) -> reading).get(0).millicores())
                .isEqualTo(expected);
    }

    @Test
    void stopsLendingWithoutSamplesThenGivesBackByStepsAfterAHold() {
        assertThat(run(lending(8000, 0), 12, (tick, loan) -> tick == 0 ? null : CALM))
                .extracting(Loan::millicores)
                .containsExactly(50L, 50L, 50L, 50L, 50L, 100L, 200L, 400L, 800L, 1000L, 2000L, 3000L);
    }

    @ParameterizedTest
    @ValueSource(longs = {0, 100, 1000})
    void aSqueezeThatDoesNotHelpIsUndoneWithNoFreeze(long maxFreezeMs) {
        List<Loan> loans = run(
                lending(8000, maxFreezeMs),
                5000,
                (tick, loan) -> new Reading(500, loan.millicores(), tick % 5 < 2 ? STALL : List.of()));
        assertThat(loans.stream().mapToLong(Loan::millicores).average().orElseThrow())
                .isGreaterThan(0.9 * 8000);
        assertThat(loans).noneMatch(Loan::frozen);
        assertThat(loans)
                .anyMatch(loan -> loan.millicores() == 8000 && loan.cause().equals("the squeeze did not help web"));
    }

    @Test
    void aSqueezeThatHelpsButNotEnoughGoesOnToAFreeze() {
        List<Loan> loans = run(
                lending(8000, 1000),
                30,
                (tick, loan) -> new Reading(0, 50, tick == 0 ? STALL : List.of(new Stall("web", 450))));

        assertThat(loans.get(29).frozen()).isTrue();
    }

    @Test
    void anotherPolicysCeilingHoldsAtOnce() {
        CpuLending lending = lending(8000, 0);

        Loan loan = lending.next(lending.opening(0), CALM, new CpuLending.Ceiling(700, "db is slow"), TICK_NS);

        assertThat(List.of(loan.millicores(), loan.cause())).containsExactly(700L, "db is slow");
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
            # behaviour                        | cpuset | taken | loan | cpus    | quota
            keeps every CPU at the floor       | true   |       | 50   | 0-7     | 50
            keeps every CPU at half            | true   |       | 4000 | 0-7     | 4000
            leaves a busy core                 | true   | 0,4   | 6000 | 1-3,5-7 |
            or gives up as much time for it    | false  | 0,4   | 6000 | 0-7     | 6000
            """)
    void aQuotaDoesTheSqueezingWhereThereIsOne(
            String behaviour, boolean cpuset, String taken, long millicores, String cpus, Long quota) {
        var selector = new BatchCpuSelector(CORES, new CpuControls(true, true, cpuset, true));
        var busy = new BusyCores(taken == null ? IdSet.EMPTY : IdSet.parse(taken), Map.of());
        var loan = new Loan(millicores, false, 0, 0, 0, Map.of(), 0, "");

        assertThat(selector.limits(loan, IdSet.below(8), busy, new long[0]))
                .isEqualTo(new CpuLimits(IdSet.parse(cpus), quota, false));
    }

    @Test
    void excusingOneSourceDoesNotHideAnother() {
        var both = List.of(STALL.get(0), new Stall("db", 400));
        List<Loan> loans = run(lending(8000, 0), 101, (tick, loan) -> new Reading(0, 0, tick < 100 ? STALL : both));
        assertThat(loans.get(99).millicores()).isEqualTo(8000);
        assertThat(loans.get(100).millicores()).isEqualTo(4000);
        assertThat(loans.get(100).cause()).isEqualTo("db waited for a CPU 40% of the time");
    }

    @Property(seed = "3")
    void loansStayInBoundsAndFreezesEnd(@ForAll long seed) {
        var random = new Random(seed);
        long maxFreezeMs = 20L * random.nextInt(20);
        int frozenTicks = 0;
        for (Loan loan : run(
                lending(8000, maxFreezeMs),
                300,
                (tick, previous) -> new Reading(random.nextInt(9000), 50, random.nextInt(4) > 0 ? STALL : List.of()))) {
            frozenTicks = loan.frozen() ? frozenTicks + 1 : 0;
            assertThat(loan.millicores()).isBetween(CpuLending.FLOOR_MILLICORES, 8000L);
            assertThat(frozenTicks * 20L).isLessThanOrEqualTo(maxFreezeMs);
        }
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
        # behaviour                      | allowed | loan | cpus    | quota
        lends everything                 | 0-7     | 8000 | 0-7     |
        takes the busiest core, whole    | 0-7     | 7000 | 0-1,3-5,7 |
        then the lowest                  | 0-7     | 4000 | 1,3,5,7 |
        stays within the allowed CPUs    | 0-2     | 2000 | 0-1     |
        keeps one CPU, under a quota     | 0-7     | 50   | 3       | 50
        """)
    void withoutAQuotaWholeCoresAreTaken(String behaviour, String allowed, long millicores, String cpus, Long quota) {
        var recall = new BatchCpuSelector(CORES, CpuControls.CPUSET_ONLY);
        var loan = new Loan(millicores, false, 0, 0, 0, Map.of(), 0, "");
        assertThat(recall.limits(loan, IdSet.parse(allowed), BusyCores.NONE, new long[] {0, 0, 0, 0, 0, 0, 900}))
                .isEqualTo(new CpuLimits(IdSet.parse(cpus), quota, false));
    }
}
