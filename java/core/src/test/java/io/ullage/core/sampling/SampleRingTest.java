package io.ullage.core.sampling;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SampleRingTest {
    private static SampleRing ringOf(long... values) {
        var ring = new SampleRing(4, 2);
        ring.reset(1, 15);
        for (long value : values) {
            ring.advance();
            ring.put(1, value);
        }
        return ring;
    }

    @Test
    void summarisesOnlyKnownValuesInTheWindow() {
        SampleRing ring = ringOf(1000, 1000, 10, Field.UNKNOWN, 20);
        ring.summarise(3);
        assertThat(ring.mean(1)).isEqualTo(15);
        assertThat(ring.countAbove(1)).isEqualTo(1);
        assertThat(ring.mean(0)).isEqualTo(Field.UNKNOWN);
    }

    @Test
    void keepsHistoryWhenWidenedAndDropsItOnReset() {
        SampleRing ring = ringOf(10, 30).widenedTo(9);
        ring.summarise(4);
        assertThat(ring.mean(1)).isEqualTo(20);
        assertThat(ring.countAbove(1)).isEqualTo(1);
        ring.reset(1, 0);
        ring.summarise(4);
        assertThat(ring.mean(1)).isEqualTo(Field.UNKNOWN);
    }

    @ParameterizedTest
    @CsvSource({"5, 8, 3", "5, 5, 0", "5, 4, -1", "-1, 4, -1", "4, -1, -1"})
    void aCounterThatRestartsOrIsMissingHasUnknownGrowth(long before, long after, long growth) {
        assertThat(Field.growth(before, after)).isEqualTo(growth);
    }
}
