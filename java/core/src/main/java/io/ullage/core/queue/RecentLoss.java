package io.ullage.core.queue;

/** The CPU time of the last few dozen attempts, and how much of it evictions have thrown away. */
public record RecentLoss(long usedUsec, long lostUsec) {
    public static final RecentLoss NONE = new RecentLoss(0, 0);

    private static final int FADE = 16;
    private static final int TOLERATED_PERCENT = 6;

    public RecentLoss and(long cpuUsec, boolean wasEvicted) {
        return new RecentLoss(
                usedUsec - usedUsec / FADE + cpuUsec, lostUsec - lostUsec / FADE + (wasEvicted ? cpuUsec : 0));
    }

    /** Returns whether overbooking has been worth its cost. */
    public boolean isTolerable() {
        return lostUsec * 100 <= usedUsec * TOLERATED_PERCENT;
    }
}
