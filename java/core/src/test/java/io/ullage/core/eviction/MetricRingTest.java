package io.ullage.core.eviction;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class MetricRingTest {
    @Test
    void countsEachSampleAgainstItsOwnBounds() {
        var ring = new MetricRing(4);
        ring.push(99, 1, 2, 1); // Overwritten.
        ring.push(10, 10, 18, 2);
        ring.push(18, 10, 18, 3);
        ring.push(99, 1, 2, 3); // The same moment again.
        ring.push(99, 0, 2, 4);
        ring.push(9, 4, 8, 5);
        assertThat(List.of(ring.aboveLower(), ring.aboveUpper())).containsExactly(2, 1);
    }
}
