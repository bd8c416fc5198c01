package io.ullage.core.memory;

import io.ullage.core.sampling.Field;
import java.util.concurrent.TimeUnit;

/**
 * Estimates how much of the services' page cache is in use. For one thread.
 *
 * <p>Cache counts as soon as it is mapped or has been read twice, and counts no less for being pushed out. The kernel
 * does not say when cache is abandoned, so that is found by trial. The estimate sinks slowly, and never far below the
 * cache that is still there: it goes on only once batch has taken what was offered, and the services have not missed
 * it. Their first refaults put it back, and the next trial waits twice as long.
 */
final class HotCacheEstimator {
    static final long FIRST_WAIT_NS = TimeUnit.SECONDS.toNanos(30);
    static final long SINKING_NS = TimeUnit.MINUTES.toNanos(5);
    private static final long LONGEST_WAIT_NS = TimeUnit.HOURS.toNanos(4);
    private static final double REFAULT_DECAY_NS = 500e6;
    private static final double CPU_DECAY_NS = 10e9;
    private static final long IDLE_MILLICORES = 5;

    private long hot;

    /** What the estimate was before it began to sink. */
    private long beforeTrial;

    private long seen;
    private long lastInUse = Long.MAX_VALUE;
    private long lastCache;
    private double refaults;
    private double millicores = 1000;
    private long quietNs;
    private long waitNs = FIRST_WAIT_NS;

    /**
     * What the services did since the last reading.
     *
     * @param inUse their cache that looks to be in use now
     * @param mapped the part of that which is mapped, and is never put on trial
     * @param refaultedBytes the cache that they had to read again. An error in one reading is made up in the next, so
     *     it may be negative
     * @param millicores their CPU use; may be unknown
     * @param full whether memory is so full that cache is being pushed out
     */
    record Activity(
            long inUse, long mapped, long cache, long refaultedBytes, long millicores, boolean full, long elapsedNs) {}

    long next(Activity activity, long reserveBytes) {
        // Their figures are the whole's less batch's, which are not read at one instant. So each must show twice.
        long inUse = Math.min(activity.inUse(), lastInUse);
        lastInUse = activity.inUse();
        quietNs = inUse - seen > reserveBytes / 8 ? 0 : quietNs + activity.elapsedNs();
        hot = Math.min(hot + Math.max(0, inUse - seen), Math.max(hot, inUse));
        seen = inUse;
        if (!activity.full()) {
            // With memory free, cache goes only because its file was deleted or dropped.
            long dropped = Math.max(0, Math.min(lastCache, hot) - activity.cache());
            hot -= dropped;
            beforeTrial -= dropped;
        }
        lastCache = activity.cache();
        answerRefaults(activity, reserveBytes);
        sink(activity, inUse, reserveBytes);
        hot = Math.max(hot, Math.min(inUse, activity.mapped()));
        beforeTrial = Math.max(beforeTrial, hot);
        return hot;
    }

    private void answerRefaults(Activity activity, long reserveBytes) {
        double before = refaults;
        refaults = activity.full()
                ? activity.refaultedBytes() + before * Math.exp(-activity.elapsedNs() / REFAULT_DECAY_NS)
                : 0;
        double lasting = Math.min(before, refaults);
        if (lasting > reserveBytes / 128.0) {
            waitNs = hot < beforeTrial ? Math.min(LONGEST_WAIT_NS, 2 * waitNs) : waitNs;
            hot = Math.max(hot, beforeTrial);
            quietNs = 0;
        }
        // Then all that they have is too little. A long scan refaults too, but never comes back to activate a page.
        if (lasting > reserveBytes / 16.0 && activity.inUse() > activity.cache() / 4) {
            hot = Math.max(hot, activity.cache());
        }
    }

    private void sink(Activity activity, long inUse, long reserveBytes) {
        double weight = 1 - Math.exp(-activity.elapsedNs() / CPU_DECAY_NS);
        millicores += weight * ((activity.millicores() == Field.UNKNOWN ? 1000 : activity.millicores()) - millicores);
        // The reserve is free memory, so a trial must go beyond it to take any cache. Services that do not run use
        // none.
        long floor = millicores < IDLE_MILLICORES ? 0 : Math.max(0, inUse - reserveBytes * 3 / 2);
        if (quietNs > waitNs && hot > floor) {
            hot = Math.max(floor, hot - (long) Math.ceil(beforeTrial * ((double) activity.elapsedNs() / SINKING_NS)));
        }
        // What nobody has missed for this long was abandoned, and a later refault is of something else.
        if (quietNs > waitNs + 2 * SINKING_NS) {
            beforeTrial = Math.max(hot, Math.min(beforeTrial, inUse));
        }
    }
}
