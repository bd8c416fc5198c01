package io.ullage.agent.guard.memory;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.agent.guard.Guard;
import io.ullage.agent.guard.GuardContext;
import io.ullage.agent.simulation.FakeHost;
import io.ullage.agent.simulation.SimulatedAgent;
import io.ullage.core.lending.MemoryLending;
import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.memory.MemoryEstimator;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.Level;
import io.ullage.linux.backend.BatchControls;
import java.time.Duration;
import java.util.SplittableRandom;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The guard alone, on a kernel that signals nothing. */
class MemoryGuardTest {
    private static final long CAPACITY = FakeHost.MEMORY_BYTES;
    private static final long FASTEST_BYTES_PER_MS = 8 * 4096 * Amounts.MIB / 1000;

    private final FakeHost host = new FakeHost(new SplittableRandom(0), 8);
    private final SimulatedAgent agent = new SimulatedAgent(host);
    private final Guard guard = new Guard(host.runtime, agent.guard.budget(), BatchControls.NONE, agent);
    private long servicesBytes;
    private int readings;

    @BeforeEach
    void start() {
        var context = new GuardContext(host.runtime, BatchControls.NONE, (resource, tookNs) -> {}, event -> {}, agent);
        guard.add("lone-guard", new MemoryGuard(context, tick -> {
            readings++;
            var estimate = new MemoryEstimator.Estimate(
                    MemoryAccount.ofHeap(servicesBytes), 0, MemoryAccount.ofHeap(CAPACITY / 4));
            return new MemoryGuard.Reading(CAPACITY, new MemoryLending.Reading(estimate, 0, 0, tick.elapsedNs()));
        }));
        guard.start();
    }

    private int readingsIn(long millis) {
        readings = 0;
        host.runtime.runFor(Duration.ofMillis(millis));
        return readings;
    }

    private void startBatch() {
        agent.run(FakeHost.pod("job", Level.RECLAIMED, 0));
        guard.allow(agent.guard.budget());
    }

    @Test
    void restsWithNoBatchAndReadsAtOnceWhenAWorkloadEndsOrBatchStarts() {
        assertThat(readingsIn(5500)).isEqualTo(5);
        guard.onExit();
        assertThat(readingsIn(100)).isEqualTo(1);
        startBatch();
        assertThat(readingsIn(1)).isEqualTo(1);
        assertThat(readingsIn(5000)).isBetween(10, 20);
    }

    @ParameterizedTest
    @ValueSource(ints = {1000, 1100, 1200, 1300})
    void seesTheFastestGrowthWithinAnIntervalOfTheSlackRunningOut(int startMs) {
        startBatch();
        readingsIn(startMs);
        long slack = -guard.loans().memory().excessBytes();
        while (guard.loans().memory().excessBytes() <= 0 && servicesBytes < CAPACITY) {
            servicesBytes += FASTEST_BYTES_PER_MS;
            readingsIn(1);
        }
        assertThat((servicesBytes - slack) / FASTEST_BYTES_PER_MS).isBetween(0L, 21L);
    }
}
