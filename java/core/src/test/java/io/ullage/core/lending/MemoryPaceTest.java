package io.ullage.core.lending;

import static io.ullage.core.quantity.Amounts.MIB;
import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.memory.GrowthTrend;
import io.ullage.core.memory.MemoryAccount;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MemoryPaceTest {
    private static MemoryLoan loan(long loanMib, long highMib, long heldMib, long cacheMib, long mibPerSecond) {
        long held = heldMib * MIB;
        long cache = cacheMib * MIB;
        return new MemoryLoan(
                loanMib * MIB,
                new MemoryLimits((loanMib + 400) * MIB, highMib * MIB),
                800 * MIB,
                0,
                new MemoryAccount(held + cache, held, 0, 0, 0, held, 0, cache, 0, 0, 0),
                held - loanMib * MIB,
                0,
                0,
                new GrowthTrend((double) mibPerSecond * MIB, 0),
                GrowthTrend.FLAT,
                0,
                true);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
        # behaviour,                        CPUs, throttles, loan,  high,  held, cache, MiB/s, signalled, ms
        slack over the fastest growth,      2,    false,     9192,  9592,  1000, 0,     0,     0,         1000
        more CPUs grow faster,              8,    false,     9192,  9592,  1000, 0,     0,     0,         250
        but only up to the memory bus,      256,  false,     9192,  9592,  1000, 0,     0,     0,         62
        no slack,                           2,    false,     1000,  1400,  1000, 0,     0,     9999,      0
        a shortage,                         2,    false,     500,   1400,  1000, 0,     0,     9999,      0
        batch's cache is no slack,          2,    false,     9192,  9592,  1000, 4096,  0,     0,         500
        a limit that kills is near,         2,    false,     9192,  2024,  1000, 0,     0,     0,         125
        a limit that throttles is near,     2,    true,      9192,  2024,  1000, 0,     0,     0,         250
        the kernel signals growth,          2,    false,     2024,  2424,  1000, 0,     0,     9999,      1000
        but not once memory is full,        2,    false,     2024,  2424,  1000, 0,     0,     0,         125
        nor once batch is at its limit,     2,    false,     9192,  2024,  1000, 1024,  0,     9999,      125
        growth is followed by steps,        2,    false,     9192,  9592,  1000, 0,     1000,  9999,      100
        and so is shrinking,                2,    false,     9192,  9592,  1000, 0,     -1000, 9999,      100
        """)
    void sleepsForAsLongAsNothingCanGoWrong(
            String behaviour,
            int cpus,
            boolean throttles,
            long loanMib,
            long highMib,
            long heldMib,
            long cacheMib,
            long mibPerSecond,
            long signalledMib,
            long expectedMs) {
        MemoryLoan loan = loan(loanMib, highMib, heldMib, cacheMib, mibPerSecond);
        assertThat(new MemoryPace(cpus, throttles).periodNs(loan, signalledMib * MIB) / 1_000_000)
                .isEqualTo(expectedMs);
    }

    @Test
    void aLoanThatRestsOnNoReadingHasNoSlack() {
        assertThat(new MemoryPace(1, true).periodNs(MemoryLoan.unread(9000 * MIB, 800 * MIB), 9000 * MIB))
                .isZero();
    }
}
