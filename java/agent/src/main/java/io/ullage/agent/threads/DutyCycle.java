package io.ullage.agent.threads;

import java.util.concurrent.TimeUnit;

/** Work that sleeps until it is next due or is woken. A failure costs one step, and never the thread. */
public interface DutyCycle extends AutoCloseable {
    /** How long after a failed step the next one is due. */
    long RETRY_NS = TimeUnit.MILLISECONDS.toNanos(100);

    /** One round of work. It may be called early. */
    interface Step {
        /** Returns when the next is due. */
        long run(long nowNs);
    }

    void start();

    void wake();

    @Override
    void close();
}
