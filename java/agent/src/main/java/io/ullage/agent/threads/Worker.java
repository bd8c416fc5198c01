package io.ullage.agent.threads;

import java.time.Duration;
import java.util.concurrent.Executor;

/** One thread for things that block, taken in order from a bounded queue. */
public interface Worker extends Executor, AutoCloseable {
    int QUEUE_LENGTH = 4096;

    /** For a single task that needs no queue. */
    static Thread startDaemon(Runnable task) {
        Thread thread = ThreadedWorker.daemon(task);
        thread.start();
        return thread;
    }

    /** Drops the task if the queue is full or the worker has been closed. */
    void runUnlessBusy(Runnable task);

    /** Lets what is queued finish, for this long at most. */
    void closeWithin(Duration timeout);

    @Override
    default void close() {
        closeWithin(Duration.ofSeconds(10));
    }
}
