package io.ullage.core.queue;

/**
 * The CPU time of the last few dozen attempts, and how much of it evictions have thrown away.
 *
 * @param worstUsec the part of {@code lostUsec} that the costliest eviction stands for
 */
public record RecentLoss(long usedUsec, long lostUsec, long worstUsec) {
    public static final RecentLoss NONE = new RecentLoss(0, 0, 0);

    private static final int FADE = 16;
    private static final int TOLERATED_PERCENT = 6;

    public RecentLoss and(long cpuUsec, boolean wasEvicted) {
        long lost = wasEvicted ? cpuUsec : 0;
        return new RecentLoss(faded(usedUsec) + cpuUsec, faded(lostUsec) + lost, Math.max(faded(worstUsec), lost));
    }

    private static long faded(long usec) {
        return usec - usec / FADE;
    }

    /**
     * Returns whether overbooking has been worth its cost. The worst eviction is left out, since one says nothing of
     * how often they come, and CPUs that stay idle after it cost more than it did.
     */
    public boolean isTolerable() {
        return (lostUsec - worstUsec) * 100 <= usedUsec * TOLERATED_PERCENT;
    }
}
