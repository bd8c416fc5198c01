package io.ullage.core.lending;

import io.ullage.core.quantity.DiskRate;

/**
 * Finds the cap at which batch adds little to the time that the services wait for each request. The kernel gives no
 * percentile, but the few requests that land behind batch's wait so long that they show in the mean.
 *
 * @param cap the best so far; none before the first stall
 * @param usualWaitUsec the mean wait with batch at its floor; zero until that has been measured
 * @param steps how often the cap has moved since then
 */
public record DiskCapSearch(DiskRate cap, double usualWaitUsec, int steps) {
    public static final DiskCapSearch NONE = new DiskCapSearch(DiskRate.NONE, 0, 0);

    private static final double TOLERATED_WAIT = 4.0 / 3;
    private static final double GAIN = 0.5;
    private static final double STEEPEST_FALL = 0.6;
    private static final double STEEPEST_RISE = 1.2;

    /** The services' requests change, so their usual wait is measured again after this many steps. */
    private static final int STEPS_PER_MEASUREMENT = 16;

    /**
     * What the services have waited under one cap.
     *
     * @param pressed whether batch came near that cap, without which a short wait says nothing of it
     */
    public record Window(long waitUsec, long requests, boolean pressed) {
        public static final Window EMPTY = new Window(0, 0, false);

        Window plus(Window other) {
            return new Window(waitUsec + other.waitUsec, requests + other.requests, pressed || other.pressed);
        }

        double meanWaitUsec() {
            return Math.max(1, (double) waitUsec / (double) Math.max(1, requests));
        }
    }

    /** Returns the cap to try next. */
    DiskRate next() {
        return usualWaitUsec == 0 || steps >= STEPS_PER_MEASUREMENT ? DiskLending.FLOOR : cap;
    }

    DiskCapSearch after(Window window, DiskRate tried) {
        double waitUsec = window.meanWaitUsec();
        DiskCapSearch search = this;
        if (tried.equals(DiskLending.FLOOR)) {
            // One slow moment must not pass for the usual, since that would let batch do harm.
            double usual = usualWaitUsec == 0
                    ? waitUsec
                    : usualWaitUsec + (Math.min(waitUsec, 2 * usualWaitUsec) - usualWaitUsec) / 4;
            search = new DiskCapSearch(cap, usual, 0);
        }
        if (!tried.equals(cap) || search.usualWaitUsec == 0) {
            return search;
        }
        double factor = 1 + GAIN * (TOLERATED_WAIT - waitUsec / search.usualWaitUsec);
        return search.moved(Math.max(STEEPEST_FALL, Math.min(window.pressed() ? STEEPEST_RISE : 1, factor)));
    }

    /** @param first where to begin if nothing is known yet */
    DiskCapSearch afterStall(DiskRate tried, DiskRate peak, DiskRate first) {
        if (cap.equals(DiskRate.NONE)) {
            return new DiskCapSearch(first.atLeast(DiskLending.FLOOR), usualWaitUsec, steps);
        }
        return tried.equals(cap) || cap.atLeast(peak).equals(cap) ? moved(STEEPEST_FALL) : this;
    }

    private DiskCapSearch moved(double factor) {
        return new DiskCapSearch(cap.times(factor).atLeast(DiskLending.FLOOR), usualWaitUsec, steps + 1);
    }
}
