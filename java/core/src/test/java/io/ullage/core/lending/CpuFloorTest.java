package io.ullage.core.lending;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CpuFloorTest {
    private static CpuLending.Reading using(long millicores, boolean waits) {
        return new CpuLending.Reading(
                2000, new CpuLending.BatchUse(millicores, millicores, waits), List.of(), false, Map.of());
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
            # behaviour,                     weight, use,  waits, next
            a sleeping job needs nothing,    0,      0,    false, 0
            a starved job gets a weight,     0,      3,    true,  128
            one that has its floor does not, 0,      40,   true,  0
            too little is doubled,           128,    30,   true,  256
            but not without end,             4096,   0,    true,  4096
            enough is kept,                  128,    150,  true,  128
            too much is halved,              128,    151,  true,  64
            idle CPUs end it at once,        1024,   1000, true,  0
            so does a calm,                  1024,   0,    false, 0
            """)
    void weighsBatchOnlyWhileItStarves(String behaviour, long weight, long use, boolean waits, long next) {
        assertThat(new CpuFloor(weight, 0, 0)
                        .next(using(use, waits), CpuFloor.PERIOD_NS)
                        .weightMillicores())
                .isEqualTo(next);
    }

    @Test
    void shortTicksAreJudgedTogether() {
        CpuFloor floor = CpuFloor.UNNEEDED;
        for (int tick = 0; tick < 100; tick++) {
            floor = floor.next(using(tick % 5 == 0 ? 400 : 0, true), 20_000_000);
            assertThat(floor.weightMillicores()).isZero();
        }
    }
}
