package io.ullage.core.lending;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.settings.LatencyObjective;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.LongUnaryOperator;
import org.junit.jupiter.api.Test;

class LatencyLendingTest {
    private static final long UNCUT = LatencyLending.UNCUT;
    private static final LatencyObjective OBJECTIVE = new LatencyObjective(
            Duration.ofNanos(1000),
            99,
            Duration.ofSeconds(1),
            500,
            new LatencyObjective.TcpLine("db", 1, "PING", Duration.ZERO));

    private final LatencyLending lending = new LatencyLending(OBJECTIVE, 8000);
    private LatencyLending.Cut cut = LatencyLending.Cut.NONE;

    /** The cut after each window, where the latency follows from what batch gets. A negative one is unknown. */
    private List<Long> play(int windows, long batchWants, LongUnaryOperator latencyNs) {
        List<Long> cuts = new ArrayList<>();
        for (int window = 0; window < windows; window++) {
            long batch = Math.min(batchWants, cut.millicores());
            long ns = latencyNs.applyAsLong(batch);
            cut = lending.next(
                    cut,
                    ns < 0 ? new LatencyFigure.Unknown(window, "") : new LatencyFigure.Measured(window, ns, 1),
                    batch);
            cuts.add(cut.millicores());
        }
        return cuts;
    }

    @Test
    void aBoundThatIsMetCostsBatchNothing() {
        assertThat(play(9, 8000, batch -> 1000)).containsOnly(UNCUT);
    }

    @Test
    void batchIsHalvedUntilTheBoundIsMetAndSeldomMissesItAfterThat() {
        assertThat(play(3, 8000, batch -> batch / 2)).containsExactly(4000L, 2000L, 2000L);

        List<Long> later = play(500, 8000, batch -> batch / 2);

        assertThat(later).filteredOn(millicores -> millicores > 2000).hasSizeBetween(1, 25);
        assertThat(Collections.min(later)).isGreaterThanOrEqualTo(1000);
    }

    @Test
    void stepsThatDoNotHelpAreUndoneAndTriedAgainOnlyAfterARest() {
        List<Long> cuts = play(34, 8000, batch -> 5000);

        assertThat(cuts).startsWith(4000L, 2000L).endsWith(4000L);
        assertThat(cuts.subList(2, 33)).containsOnly(UNCUT);
    }

    @Test
    void onlyTheStepsThatHelpedAreKept() {
        assertThat(play(5, 8000, batch -> Math.max(4000, batch))).containsExactly(4000L, 2000L, 1000L, 4000L, 4000L);
    }

    @Test
    void itStopsAtTheFloorAndLetsGoOnceThatNoLongerHelps() {
        assertThat(play(6, 8000, batch -> 10 * batch)).containsExactly(4000L, 2000L, 1000L, 500L, 500L, 500L);
        assertThat(play(70, 8000, batch -> 5000)).endsWith(UNCUT);
    }

    @Test
    void batchThatHardlyRunsIsNotCut() {
        assertThat(play(3, 500, batch -> 5000)).containsOnly(UNCUT);
    }

    @Test
    void anUnknownFigureCutsNothingAndGivesBack() {
        assertThat(play(2, 8000, batch -> -1)).containsOnly(UNCUT);
        play(2, 8000, batch -> batch / 2);

        assertThat(play(2, 8000, batch -> -1)).containsExactly(4000L, UNCUT);
    }
}
