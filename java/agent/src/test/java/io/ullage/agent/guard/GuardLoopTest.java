package io.ullage.agent.guard;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.agent.simulation.FakeHost;
import io.ullage.agent.simulation.SimulatedAgent;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class GuardLoopTest {
    private static final class Recorder implements ResourceGuard<Long, Long> {
        final List<Long> elapsedMs = new ArrayList<>();
        long periodMs;
        Runnable tickNow;

        Recorder(long periodMs) {
            this.periodMs = periodMs;
        }

        @Override
        public void wakeWith(Runnable tickNow) {
            this.tickNow = tickNow;
        }

        @Override
        public Long open(Tick tick) {
            return 0L;
        }

        @Override
        public Long read(Tick tick) {
            return 0L;
        }

        @Override
        public Long decide(Long loan, Long reading, Tick tick) {
            elapsedMs.add(Math.round(tick.elapsedNs() / 1e6));
            return loan;
        }

        @Override
        public void apply(Long before, Long after, Tick tick) {}

        @Override
        public void describe(Long before, Long after, Tick tick) {}

        @Override
        public long periodNs(Long loan, Budget budget) {
            return TimeUnit.MILLISECONDS.toNanos(periodMs);
        }

        @Override
        public Long stop(Long loan, Tick tick) {
            return loan;
        }
    }

    private final FakeHost host = new FakeHost(new SplittableRandom(0), 8);
    private final SimulatedAgent agent = new SimulatedAgent(host);

    private void start(Recorder... guards) {
        var loop = new GuardLoop("test", host.runtime, agent.guard::budget, change -> {}, agent);
        List.of(guards).forEach(loop::add);
        loop.start();
    }

    private void pass(long millis) {
        host.runtime.runFor(Duration.ofMillis(millis));
    }

    @Test
    void guardsOnOneThreadTickTogetherAtTheSoonestPeriod() {
        var slow = new Recorder(60_000);
        var quick = new Recorder(100);
        start(slow, quick);
        pass(150);
        quick.periodMs = 60_000;
        pass(1000);
        assertThat(slow.elapsedMs).containsExactly(100L, 1000L).isEqualTo(quick.elapsedMs);
    }

    @Test
    void aSignalBringsOneTickForwardAndASecondWaitsALittle() {
        var guard = new Recorder(1000);
        start(guard);
        pass(300);
        guard.tickNow.run();
        pass(1);
        guard.tickNow.run();
        pass(900);
        assertThat(guard.elapsedMs).containsExactly(300L, 5L);
    }
}
