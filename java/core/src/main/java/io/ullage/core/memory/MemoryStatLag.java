package io.ullage.core.memory;

import io.ullage.core.sampling.Field;
import java.util.concurrent.TimeUnit;

/**
 * A cgroup's memory.stat can stand still until the kernel's next flush, every 2 s, while its usage is always exact. So
 * are the machine's figures. This keeps the last sorted account, and takes the growth since then for held memory as far
 * as the machine's figures bear that out. The rest is unsorted. For one thread.
 */
final class MemoryStatLag {
    private static final long FLUSH_NS = TimeUnit.MILLISECONDS.toNanos(2500);

    private MemoryAccount known = MemoryAccount.NONE;
    private long statistics = Field.UNKNOWN;
    private long lastingUnsorted;
    private long anonymousThen;
    private long cacheThen;
    private long ageNs;

    /**
     * @param statisticsNow a sum of the figures in memory.stat, by which a flush is told
     * @param other what is known to be no part of it, so that its changes are not taken for this one's
     */
    MemoryAccount next(
            MemoryAccount whole, long statisticsNow, MemoryAccount machine, MemoryAccount other, long elapsedNs) {
        MemoryAccount account = whole.minus(whole.doubtfulPart());
        long anonymous = machine.swappable() - other.sorted().held();
        long cache = machine.cache() - other.cache();
        ageNs += elapsedNs;
        if (statisticsNow != statistics || ageNs > FLUSH_NS) {
            // The files are not read at one instant, so a gap between them is believed only when it shows twice.
            lastingUnsorted = Math.min(account.unsorted(), Math.max(0, known.unsorted()));
            known = account;
            statistics = statisticsNow;
            anonymousThen = anonymous;
            cacheThen = cache;
            ageNs = 0;
        }
        long growth = account.usage() - known.usage();
        long held = Math.max(0, Math.min(growth - Math.max(0, cache - cacheThen), anonymous - anonymousThen));
        return known.grownTo(account.usage(), held, lastingUnsorted + growth - held)
                .plus(whole.doubtfulPart());
    }
}
