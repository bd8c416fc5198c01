package io.ullage.core.lending;

import io.ullage.core.sampling.Field;
import java.util.concurrent.TimeUnit;

/**
 * A cgroup's memory.stat can stand still until the kernel's next flush, every 2 s, while its usage is always exact.
 * This tells how much protected work has grown meanwhile. For one thread.
 */
public final class UnsortedGrowth {
    private static final long FLUSH_NS = TimeUnit.MILLISECONDS.toNanos(2500);

    private MemoryUse services = MemoryUse.NONE;
    private long sorted = Field.UNKNOWN;
    private long usageThen;
    private long ageNs;

    /**
     * Batch's own growth is left out, or its cap would close in on it for using its loan.
     *
     * @param sortedBytes a sum from the whole's memory.stat, by which a move is told
     * @param usageBytes that of the whole less batch's; may be unknown
     */
    public MemoryLending.Reading next(
            MemoryUse all, MemoryUse batch, long sortedBytes, long usageBytes, long refaultedBytes, long elapsedNs) {
        ageNs += elapsedNs;
        if (sortedBytes != sorted || usageBytes == Field.UNKNOWN || ageNs > FLUSH_NS) {
            services = all.minus(batch);
            sorted = sortedBytes;
            usageThen = usageBytes;
            ageNs = 0;
        }
        return new MemoryLending.Reading(
                services.plus(batch), batch, Math.max(0, usageBytes - usageThen), refaultedBytes, elapsedNs);
    }
}
