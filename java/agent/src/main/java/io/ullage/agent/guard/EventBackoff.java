package io.ullage.agent.guard;

import java.time.Duration;
import java.util.concurrent.TimeUnit;

/** Spaces out events of one kind. While they keep coming, they are logged less and less often. */
public final class EventBackoff {
    private static final long SHORTEST_NS = TimeUnit.SECONDS.toNanos(1);

    private final long longestNs;
    private long spacingNs;
    private long loggedNs;

    public EventBackoff(Duration longest) {
        longestNs = longest.toNanos();
    }

    /** Returns whether an event may be logged now, and counts it if so. */
    public boolean tryAcquire(long nowNs) {
        if (spacingNs > 0 && nowNs - loggedNs < spacingNs) {
            return false;
        }
        spacingNs =
                spacingNs == 0 || nowNs - loggedNs > 2 * longestNs ? SHORTEST_NS : Math.min(longestNs, 2 * spacingNs);
        loggedNs = nowNs;
        return true;
    }
}
