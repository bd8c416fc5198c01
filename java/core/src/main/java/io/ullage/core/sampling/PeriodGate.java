package io.ullage.core.sampling;

import org.jspecify.annotations.Nullable;

/** Picks from a stream of samples one in each period. For one thread. */
public final class PeriodGate {
    private @Nullable Long lastMs;

    /** Samples come a little early or late, and one that is all but due counts. So does one from before the last. */
    public boolean isDue(long nowMs, long periodMs) {
        boolean due = lastMs == null || nowMs < lastMs || nowMs - lastMs >= periodMs - Math.min(periodMs / 10, 200);
        lastMs = due ? Long.valueOf(nowMs) : lastMs;
        return due;
    }
}
