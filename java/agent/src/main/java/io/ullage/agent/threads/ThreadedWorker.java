package io.ullage.agent.threads;

import io.ullage.linux.kernel.Polling;
import java.time.Duration;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Runs a worker on a thread of its own. */
final class ThreadedWorker implements Worker {
    private final ThreadPoolExecutor executor;

    ThreadedWorker(String name) {
        executor = new ThreadPoolExecutor(1, 1, 0, TimeUnit.SECONDS, new LinkedBlockingQueue<>(QUEUE_LENGTH), task -> {
            Thread thread = daemon(task);
            thread.setName(name);
            return thread;
        });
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

    @Override
    public void runUnlessBusy(Runnable task) {
        if (executor.getQueue().remainingCapacity() > 0 && !executor.isShutdown()) {
            executor.execute(task);
        }
    }

    @Override
    public void closeWithin(Duration timeout) {
        executor.shutdown();
        Polling.until(timeout, executor::isTerminated);
    }
}
