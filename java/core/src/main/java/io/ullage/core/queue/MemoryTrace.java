package io.ullage.core.queue;

import io.ullage.core.quantity.Amounts;
import java.util.concurrent.TimeUnit;

/**
 * One attempt's memory over time.
 *
 * @param markBytes what it held when it was last seen to grow
 */
public record MemoryTrace(long startedNs, long bytes, long peakBytes, long markBytes, long markNs) {
    private static final long SETTLING_NS = TimeUnit.SECONDS.toNanos(1);

    public static MemoryTrace startingAt(long nowNs) {
        return new MemoryTrace(nowNs, 0, 0, 0, nowNs);
    }

    public MemoryTrace next(long nowBytes, long nowNs) {
        boolean grew = nowBytes > markBytes + markBytes / 32 + 2 * Amounts.MIB;
        return new MemoryTrace(
                startedNs, nowBytes, Math.max(peakBytes, nowBytes), grew ? nowBytes : markBytes, grew ? nowNs : markNs);
    }

    /** The longer a job has run, the longer a pause has to be: steady growth gets slow beside the size. */
    public boolean isGrowing(long nowNs) {
        return nowNs - markNs < Math.max(SETTLING_NS, (markNs - startedNs) / 8);
    }
}
