package io.ullage.core.lending;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.quantity.Amounts;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class UnsortedGrowthTest {
    private static final long TICK_NS = 20_000_000;

    private static MemoryUse pinned(long mib) {
        return new MemoryUse(mib * Amounts.MIB, 0, 0, 0);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
        # behaviour,                       batch's stat, services' usage, loan
        batch grows and its stat shows it, 400,          40,              440
        batch grows and no stat shows it,  20,           40,              440
        a service grows,                   20,           240,             240
        both grow,                         200,          140,             340
        """)
    void onlyProtectedGrowthShrinksTheLoanWhileTheStatStandsStill(
            String behaviour, long batch, long usage, long expected) {
        var lending = MemoryLending.of(512 * Amounts.MIB, null);
        var growth = new UnsortedGrowth();
        MemoryLending.Loan loan = lending.opening(growth.next(pinned(60), pinned(20), 60, 40 * Amounts.MIB, 0, 0), 0);

        loan = lending.next(loan, growth.next(pinned(60), pinned(batch), 60, usage * Amounts.MIB, 0, TICK_NS), TICK_NS);

        assertThat(loan.bytes()).isEqualTo(expected * Amounts.MIB);
        assertThat(loan.shortageBytes()).isZero();
    }
}
