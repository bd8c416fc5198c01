package io.ullage.harness;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class SimulationTest {
    @Test
    void theInvariantsHoldThroughStormsThatDoEvict() {
        assertThat(LongStream.range(0, 300).mapToInt(Simulation::run).sum()).isGreaterThan(100);
    }
}
