package io.ullage.scheduler;

import com.google.common.util.concurrent.Uninterruptibles;
import io.ullage.core.workload.Pod;
import io.ullage.core.zones.ZoneFit;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * The pods between their filter and their reservation. The next pod waits for them where they could take its room,
 * since a refused bind costs it a second or more. Safety never depends on this.
 */
final class InFlightPods {
    private static final long OPEN_NS = TimeUnit.MILLISECONDS.toNanos(50);

    private record Open(Map<String, Long> held, long untilNs, CountDownLatch closed) {}

    private final Map<String, Open> pods = new ConcurrentHashMap<>();

    void open(Pod pod) {
        pods.put(pod.uid(), new Open(ZoneFit.heldBy(pod), System.nanoTime() + OPEN_NS, new CountDownLatch(1)));
    }

    void close(String uid) {
        Optional.ofNullable(pods.remove(uid)).ifPresent(open -> open.closed().countDown());
    }

    /** What they could take from any one zone. */
    Map<String, Long> held() {
        pods.values().removeIf(open -> System.nanoTime() - open.untilNs() > 0);
        Map<String, Long> held = new HashMap<>();
        pods.values()
                .forEach(open -> open.held().forEach((resource, amount) -> held.merge(resource, amount, Long::sum)));
        return held;
    }

    void awaitAll() {
        pods.forEach((uid, open) -> {
            if (!Uninterruptibles.awaitUninterruptibly(
                    open.closed(), open.untilNs() - System.nanoTime(), TimeUnit.NANOSECONDS)) {
                pods.remove(uid, open);
            }
        });
    }
}
