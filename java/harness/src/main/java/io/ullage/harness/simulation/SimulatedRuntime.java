package io.ullage.harness.simulation;

import io.ullage.agent.threads.AgentRuntime;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.agent.threads.Worker;
import java.time.Duration;
import java.time.Instant;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/** No threads: work is done where it is handed over, and the conductor runs when it is told to. */
final class SimulatedRuntime implements AgentRuntime {
    private final LongSupplier clockNs;
    private DutyCycle.Step conductor = nowNs -> nowNs;
    private boolean woken;

    SimulatedRuntime(LongSupplier clockNs) {
        this.clockNs = clockNs;
    }

    /** Until the conductor has nothing left to do. */
    void run() {
        do {
            woken = false;
            conductor.run(nowNs());
        } while (woken);
    }

    @Override
    public long nowNs() {
        return clockNs.getAsLong();
    }

    @Override
    public Instant now() {
        return Instant.EPOCH;
    }

    @Override
    public DutyCycle dutyCycle(String name, DutyCycle.Step step, Consumer<Throwable> errors) {
        conductor = step;
        return new DutyCycle() {
            @Override
            public void start() {}

            @Override
            public void wake() {
                woken = true;
            }

            @Override
            public void close() {}
        };
    }

    @Override
    public Worker worker(String name) {
        return new Worker() {
            @Override
            public void execute(Runnable task) {
                task.run();
            }

            @Override
            public void runUnlessBusy(Runnable task) {
                task.run();
            }

            @Override
            public void closeWithin(Duration timeout) {}
        };
    }

    @Override
    public boolean await(Duration limit, BooleanSupplier condition) {
        return condition.getAsBoolean();
    }

    @Override
    public void favourThisThread() {}
}
