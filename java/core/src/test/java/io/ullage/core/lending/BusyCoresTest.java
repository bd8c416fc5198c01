package io.ullage.core.lending;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.topology.IdSet;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class BusyCoresTest {
    private static final long SECOND_NS = 1_000_000_000;
    private static final IdSet ALL = IdSet.below(8);
    private static final List<IdSet> CORES =
            Stream.of("0,4", "1,5", "2,6", "3,7").map(IdSet::parse).toList();

    private BusyCores cores = BusyCores.NONE;
    private long nowNs;

    private IdSet after(int seconds, List<IdSet> layout, long... load) {
        for (int second = 0; second < seconds; second++) {
            nowNs += SECOND_NS;
            cores = cores.next(layout, ALL, load, nowNs);
        }
        return cores.taken();
    }

    @Test
    void aCoreIsTakenOnceItHasStayedBusyAndIsKeptUntilItIsCalm() {
        assertThat(after(9, CORES, 0, 699)).isEqualTo(IdSet.EMPTY);
        assertThat(after(2, CORES, 0, 700)).isEqualTo(IdSet.EMPTY);
        assertThat(after(1, CORES, 0, 700)).isEqualTo(IdSet.of(1, 5));
        assertThat(cores.ceiling(ALL).millicores()).isEqualTo(6000);
        assertThat(after(9, CORES, 0, 300)).isEqualTo(IdSet.of(1, 5));
        assertThat(after(1, CORES, 0, 299)).isEqualTo(IdSet.EMPTY);
    }

    @Test
    void batchKeepsHalfOfItsCpusAndTheFirstCoreStaysTaken() {
        after(1, CORES, 0, 0, 0, 1000);

        assertThat(after(9, CORES, 1000, 1000, 1000, 1000)).isEqualTo(IdSet.of(0, 4, 3, 7));
    }

    @Test
    void withoutSmtNothingIsTaken() {
        assertThat(after(9, ALL.stream().mapToObj(IdSet::of).toList(), 1000, 1000))
                .isEqualTo(IdSet.EMPTY);
    }
}
