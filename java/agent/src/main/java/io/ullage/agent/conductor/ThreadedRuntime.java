package io.ullage.agent.conductor;

import static java.util.Objects.requireNonNull;

import io.ullage.agent.threads.DutyCycle;
import io.ullage.agent.threads.Worker;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/** The machine's clock, and two threads. */
public final class ThreadedRuntime implements ConductorRuntime {
    private final Worker actuating = new Worker("actuator");

    private final DutyCycle thread;
    private volatile DutyCycle.@Nullable Step step;

    public ThreadedRuntime(Consumer<Throwable> errors) {
        thread = new DutyCycle("conductor", nowNs -> requireNonNull(step).run(nowNs), errors);
    }

    @Override
    public long nowNs() {
        return System.nanoTime();
    }

    @Override
    public void start(DutyCycle.Step conductor) {
        step = conductor;
        thread.start();
    }

    @Override
    public void wake() {
        thread.wake();
    }

    @Override
    public Executor actuating() {
        return actuating;
    }

    @Override
    public void close() {
        CloseHelper.closeAll(thread, actuating);
    }
}
