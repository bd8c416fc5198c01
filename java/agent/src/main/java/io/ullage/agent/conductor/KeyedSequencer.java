package io.ullage.agent.conductor;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Keeps work on the same thing in order, without holding up any other. All of it starts and ends on one thread. */
final class KeyedSequencer {
    private final Map<String, CompletableFuture<?>> latest = new HashMap<>();
    private CompletableFuture<?> barrier = CompletableFuture.completedFuture(null);

    /** Starts once all earlier work on any of these keys has ended. */
    <T> CompletableFuture<T> take(List<String> keys, Supplier<CompletableFuture<T>> work) {
        CompletableFuture<T> turn = after(keys.stream().map(key -> latest.getOrDefault(key, barrier)), work);
        keys.forEach(key -> latest.put(key, turn));
        return turn.whenComplete((result, error) -> keys.forEach(key -> latest.remove(key, turn)));
    }

    /** Starts once all earlier work has ended, and holds up all that comes later. */
    <T> CompletableFuture<T> takeAlone(Supplier<CompletableFuture<T>> work) {
        List<CompletableFuture<?>> earlier = new ArrayList<>(latest.values());
        earlier.add(barrier);
        latest.clear();
        CompletableFuture<T> turn = after(earlier.stream(), work);
        barrier = turn;
        return turn;
    }

    private static <T> CompletableFuture<T> after(
            Stream<CompletableFuture<?>> earlier, Supplier<CompletableFuture<T>> work) {
        return CompletableFuture.allOf(earlier.toArray(CompletableFuture<?>[]::new))
                .exceptionally(failed -> null)
                .thenCompose(unused -> work.get());
    }
}
