package io.ullage.agent.threads;

import java.time.Duration;
import java.time.Instant;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** The agent's clocks and threads. Tests bring their own, so that a seed decides the order in which things happen. */
public interface AgentRuntime {
    /** A clock that never jumps. Only differences of it mean anything. */
    long nowNs();

    /** The time of day, which can jump. */
    Instant now();

    /** Returns a duty cycle that has not been started. */
    DutyCycle dutyCycle(String name, DutyCycle.Step step, Consumer<Throwable> errors);

    Worker worker(String name);

    /** Blocks the calling thread until the condition holds, and returns false if the limit came first. */
    boolean await(Duration limit, BooleanSupplier condition);

    /** Raises the calling thread's priority, where the agent may. */
    void favourThisThread();
}
