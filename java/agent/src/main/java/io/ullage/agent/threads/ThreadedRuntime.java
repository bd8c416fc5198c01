package io.ullage.agent.threads;

import io.ullage.linux.kernel.Polling;
import io.ullage.linux.process.ProcessPriorities;
import java.time.Duration;
import java.time.Instant;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** The machine's clocks and real threads. */
public enum ThreadedRuntime implements AgentRuntime {
    INSTANCE;

    @Override
    public long nowNs() {
        return System.nanoTime();
    }

    @Override
    public Instant now() {
        return Instant.now();
    }

    @Override
    public DutyCycle dutyCycle(String name, DutyCycle.Step step, Consumer<Throwable> errors) {
        return new ThreadedDutyCycle(name, step, errors);
    }

    @Override
    public Worker worker(String name) {
        return new ThreadedWorker(name);
    }

    @Override
    public boolean await(Duration limit, BooleanSupplier condition) {
        return Polling.until(limit, condition);
    }

    @Override
    public void favourThisThread() {
        ProcessPriorities.favourThisThread();
    }
}
