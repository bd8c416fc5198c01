package io.ullage.core.memory;

import io.ullage.core.sampling.Field;
import java.util.concurrent.TimeUnit;

/**
 * A cgroup's memory.stat can stand still until the kernel's next flush, every 2 s, while its usage is always exact.
 * This keeps the services' last sorted account, and shows what has happened to them since as unsorted. For one thread.
 */
final class MemoryStatLag {
    private static final long FLUSH_NS = TimeUnit.MILLISECONDS.toNanos(2500);

    private MemoryAccount known = MemoryAccount.NONE;
    private long statistics = Field.UNKNOWN;
    private long lastingUnsorted;
    private long ageNs;

    /** @param statisticsNow a sum of the figures in memory.stat, by which a flush is told */
    MemoryAccount next(MemoryAccount services, long statisticsNow, long elapsedNs) {
        ageNs += elapsedNs;
        if (statisticsNow != statistics || ageNs > FLUSH_NS) {
            // The files are not read at one instant, so a gap between them is believed only when it shows twice.
            lastingUnsorted = Math.min(services.unsorted(), Math.max(0, known.unsorted()));
            known = services;
            statistics = statisticsNow;
            ageNs = 0;
        }
        return known.with(known.held(), lastingUnsorted + services.usage() - known.usage());
    }
}
