package io.ullage.core.lending;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class CpuQuotaSharesTest {
    private static final long ANY = CpuQuotaShares.UNBOUNDED;

    @Test
    void whatOneJobLeavesGoesToTheOthers() {
        assertThat(CpuQuotaShares.divide(1000, new long[] {ANY, 0, 190, ANY})).containsExactly(400, 10, 190, 400);
    }

    @Test
    void whatNobodyDemandsIsSpread() {
        assertThat(CpuQuotaShares.divide(1000, new long[] {100, 300})).containsExactly(400, 600);
    }

    @Test
    void noShareIsLessThanTheKernelTakes() {
        assertThat(CpuQuotaShares.divide(15, new long[] {ANY, ANY, ANY})).containsExactly(10, 10, 10);
        assertThat(CpuQuotaShares.divide(15, new long[0])).isEmpty();
    }
}
