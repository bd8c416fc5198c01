package io.ullage.cli.demo;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.ToLongFunction;

/**
 * What a capable operator would write in place of a queue. It runs a job in each slot, takes the first that fits under
 * its cap, and runs again one that the kernel has killed.
 */
final class HandMadeRunner implements AutoCloseable {
    private final List<Backlog.Job> waiting;
    private final int slots;
    private final ToLongFunction<Backlog.Job> size;
    private final Function<Backlog.Job, CompletableFuture<Integer>> start;
    private long freeBytes;
    private int running;
    private boolean closed;

    /** @param start gives the job's exit status */
    HandMadeRunner(
            Backlog backlog,
            int slots,
            long capBytes,
            ToLongFunction<Backlog.Job> size,
            Function<Backlog.Job, CompletableFuture<Integer>> start) {
        waiting = new ArrayList<>(backlog.jobs());
        freeBytes = capBytes;
        this.slots = slots;
        this.size = size;
        this.start = start;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // A job tells of its end only through the next fill.
    synchronized void fill() {
        while (!closed && running < slots) {
            Backlog.Job job = waiting.stream()
                    .filter(each -> size.applyAsLong(each) <= freeBytes)
                    .findFirst()
                    .orElse(null);
            if (job == null) {
                return;
            }
            waiting.remove(job);
            running++;
            freeBytes -= size.applyAsLong(job);
            start.apply(job).thenAcceptAsync(status -> ended(job, status));
        }
    }

    private synchronized void ended(Backlog.Job job, int status) {
        running--;
        freeBytes += size.applyAsLong(job);
        if (status != 0) {
            waiting.add(job); // At once it would meet the same shortage.
        }
        fill();
    }

    /** Starts no more. */
    @Override
    public synchronized void close() {
        closed = true;
    }
}
