package io.ullage.agent.threads;

import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/** What a reader has yet to take. When it is full the oldest item goes, so a slow reader slows nobody. Thread-safe. */
public final class DropOldestQueue<T> {
    /** @param dropped how many items were lost just before this one */
    public record Next<T>(T item, long dropped) {}

    private final int capacity;
    private final Deque<T> items = new ArrayDeque<>();
    private long dropped;
    private boolean finished;

    public DropOldestQueue(int capacity) {
        this.capacity = capacity;
    }

    public synchronized void add(T item) {
        if (items.size() == capacity) {
            items.removeFirst();
            dropped++;
        }
        items.addLast(item);
        notifyAll();
    }

    /** Says that nothing more will be added. */
    public synchronized void finish() {
        finished = true;
        notifyAll();
    }

    public synchronized boolean isDrained() {
        return finished && items.isEmpty();
    }

    public synchronized @Nullable Next<T> poll() {
        if (items.isEmpty()) {
            return null;
        }
        var next = new Next<>(items.removeFirst(), dropped);
        dropped = 0;
        return next;
    }

    /** Waits for an item; null once it is drained. */
    public synchronized @Nullable Next<T> take() throws InterruptedException {
        while (items.isEmpty() && !finished) {
            wait();
        }
        return poll();
    }
}
