package io.ullage.core.lending;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.TimeUnit;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StallRunsTest {
    private static final long TICK_NS = TimeUnit.MILLISECONDS.toNanos(20);

    /** A character is a tick, and a bar a minute. S is a stall that calls for a squeeze, and s one that does not. */
    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
        the first stalls count at once,              S.S.SS
        so do all that last,                         SSSS.SSSSS.SSSS.SSSS.SSSS
        and brief ones among those,                  SSSS.S.S.SSSS.S.S.SSSS
        after three brief ones it has to last,       S.S.SS.s.sss.sssSS
        one that lasts ends a little doubt,          S.S.S.sssS.S
        but not much,                                S.S.S.s.s.s.sssS.s
        and all doubt ends with time,                S.S.S.s.s.s|S
        """)
    void squeezesOnlyForLastingStallsWhereMostAreBrief(String behaviour, String ticks) {
        StallRuns runs = StallRuns.NONE;
        var seen = new StringBuilder();
        long nowNs = 0;
        for (char tick : ticks.toCharArray()) {
            nowNs += tick == '|' ? TimeUnit.MINUTES.toNanos(1) : TICK_NS;
            if (Character.isLetter(tick)) {
                runs = runs.withStall(nowNs, TICK_NS * 3 / 2);
            }
            seen.append(!Character.isLetter(tick) ? tick : runs.callsForSqueeze() ? 'S' : 's');
        }
        assertThat(seen).hasToString(ticks);
    }
}
