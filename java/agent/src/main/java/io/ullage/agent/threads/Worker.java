package io.ullage.agent.threads;

import io.ullage.linux.kernel.Polling;
import java.time.Duration;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** One thread for things that block, taken in order from a bounded queue. */
public final class Worker implements Executor, AutoCloseable {
    private final ThreadPoolExecutor executor;

    public Worker(String name) {
        executor = new ThreadPoolExecutor(1, 1, 0, TimeUnit.SECONDS, new LinkedBlockingQueue<>(4096), task -> {
            Thread thread = daemon(task);
            thread.setName(name);
            return thread;
        });
    }

    public static Thread startDaemon(Runnable task) {
        Thread thread = daemon(task);
        thread.start();
        return thread;
    }

    static Thread daemon(Runnable task) {
        var thread = new Thread(task);
        thread.setDaemon(true);
        return thread;
    }

    @Override
    public void execute(Runnable task) {
        executor.execute(task);
    }

    /** Drops the task if the queue is full or the worker has been closed. */
    public void runUnlessBusy(Runnable task) {
        if (executor.getQueue().remainingCapacity() > 0 && !executor.isShutdown()) {
            executor.execute(task);
        }
    }

    /** Lets what is queued finish, for a while. */
    @Override
    public void close() {
        closeWithin(Duration.ofSeconds(10));
    }

    public void closeWithin(Duration timeout) {
        executor.shutdown();
        Polling.until(timeout, executor::isTerminated);
    }
}
