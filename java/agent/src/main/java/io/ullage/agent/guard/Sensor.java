package io.ullage.agent.guard;

import org.jspecify.annotations.Nullable;

/**
 * Reads one resource for its guard. The simulator brings its own.
 *
 * @param <R> the reading
 */
public interface Sensor<R> extends AutoCloseable {
    /** Takes what any thread may run when the kernel signals a change, to have it read at once. */
    default void wakeWith(Runnable tickNow) {}

    /** Starts the threads that it needs, if any. */
    default void start() {}

    /** Returns null if the figures are missing or cannot be true. */
    @Nullable
    R read(Tick tick);

    @Override
    default void close() {}
}
