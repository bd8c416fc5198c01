package io.ullage.agent.threads;

import io.ullage.core.failure.Failure;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/** Hands each item to every listener, on the publisher's thread. Listeners must not block. */
public final class Listeners<T> {
    private static final int MAX_LISTENERS = 64;

    private final List<Consumer<T>> listeners = new CopyOnWriteArrayList<>();

    /** Returns what unsubscribes the listener. */
    public Runnable subscribe(Consumer<T> listener) {
        if (listeners.size() >= MAX_LISTENERS) {
            throw Failure.failed("this stream has " + MAX_LISTENERS + " readers already; close one");
        }
        listeners.add(listener);
        return () -> listeners.remove(listener);
    }

    public boolean hasListeners() {
        return !listeners.isEmpty();
    }

    public void publish(T item) {
        for (Consumer<T> listener : listeners) {
            listener.accept(item);
        }
    }
}
