package io.ullage.harness;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.harness.simulation.Simulation;
import java.io.IOException;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class SimulationTest {
    @Test
    void theInvariantsHoldThroughStormsThatDoEvict() throws IOException {
        try (var rig = new Simulation.Rig()) {
            assertThat(LongStream.range(0, 300).mapToInt(rig::run).sum()).isGreaterThan(100);
        }
    }
}
