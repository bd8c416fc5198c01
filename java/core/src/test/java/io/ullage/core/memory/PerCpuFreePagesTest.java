package io.ullage.core.memory;

import static io.ullage.core.quantity.Amounts.MIB;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class PerCpuFreePagesTest {
    private final PerCpuFreePages pages = new PerCpuFreePages();

    private long held(long usageMib, long listedMib) {
        return pages.discount(MemoryAccount.ofHeap(usageMib * MIB), listedMib * MIB, 1_000_000_000)
                        .held()
                / MIB;
    }

    /** These figures were recorded a second apart, as a process freed 600 MiB. */
    @Test
    void pagesThatWereFreedAreNotHeld() {
        assertThat(List.of(held(1218, 680), held(873, 34), held(828, 53), held(819, 97), held(771, 99)))
                .containsExactly(1218L, 572L, 591L, 635L, 637L);
    }

    @Test
    void pipesAre() {
        held(600, 100);
        assertThat(held(900, 100)).isEqualTo(900);
    }
}
