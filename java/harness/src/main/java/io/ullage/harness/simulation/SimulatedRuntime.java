package io.ullage.harness.simulation;

import io.ullage.agent.conductor.ConductorRuntime;
import io.ullage.agent.threads.DutyCycle;
import java.util.concurrent.Executor;
import java.util.function.LongSupplier;

/** No threads: work is done where it is handed over, and the conductor runs when it is told to. */
final class SimulatedRuntime implements ConductorRuntime {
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
    public void start(DutyCycle.Step step) {
        conductor = step;
    }

    @Override
    public void wake() {
        woken = true;
    }

    @Override
    public Executor actuating() {
        return Runnable::run;
    }

    @Override
    public void close() {}
}
