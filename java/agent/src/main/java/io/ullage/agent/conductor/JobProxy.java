package io.ullage.agent.conductor;

import io.ullage.agent.queue.JobControl;
import io.ullage.agent.queue.JobQueue;
import io.ullage.agent.queue.QueueSummary;
import io.ullage.agent.state.EventSink;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Reaches the queue from any thread. It has an inbox of its own, so that ten thousand launchers who come at once delay
 * no eviction. Each connection bounds what it puts there.
 */
public final class JobProxy {
    private static final int MAX_PER_STEP = 128;

    private final Queue<Runnable> inbox = new ConcurrentLinkedQueue<>();
    private final JobQueue queue;
    private final Runnable wake;

    JobProxy(JobQueue queue, Runnable wake) {
        this.queue = queue;
        this.wake = wake;
    }

    public void post(Consumer<JobQueue> command) {
        execute(() -> command.accept(queue));
    }

    public <T> CompletableFuture<T> ask(Function<JobControl, T> question) {
        return CompletableFuture.supplyAsync(() -> question.apply(queue.control()), this::execute);
    }

    public <T> CompletableFuture<T> change(Function<JobControl, CompletableFuture<T>> change) {
        return CompletableFuture.completedFuture(queue)
                .thenComposeAsync(same -> change.apply(queue.control()), this::execute);
    }

    public QueueSummary summary() {
        return queue.summary();
    }

    private void execute(Runnable command) {
        inbox.add(command);
        wake.run();
    }

    /** Called only on the conductor's thread. Returns how long it is until the next step is due. */
    long step(long nowNs, EventSink events) {
        Stream.generate(inbox::poll)
                .limit(MAX_PER_STEP)
                .takeWhile(Objects::nonNull)
                .forEach(events::attempt);
        long waitNs = queue.step(nowNs);
        return inbox.isEmpty() ? waitNs : 0;
    }
}
