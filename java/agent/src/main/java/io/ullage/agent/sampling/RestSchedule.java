package io.ullage.agent.sampling;

import io.ullage.core.quantity.Amounts;
import io.ullage.core.sampling.Field;
import io.ullage.linux.sampling.Meter;
import java.util.concurrent.TimeUnit;

/**
 * Decides when one row may rest. Most workloads of a full node do next to nothing, and a task has to run to take memory
 * or to start I/O. So sweeps read only the CPU time of such a row, until that rises or ten seconds have passed. For the
 * sampler's thread.
 */
final class RestSchedule {
    private static final long LONGEST_REST_NS = TimeUnit.SECONDS.toNanos(10);
    private static final long CALM_BEFORE_REST_NS = TimeUnit.SECONDS.toNanos(5);
    private static final long BUSY_MILLICORES = 5;
    private static final long STALLED_PERMILLE = 50;
    private static final long MOVED_BYTES = Amounts.MIB;

    private final Meter meter;
    /** How long the files have gone unread before the last sweep's own span. */
    private long restedNs;

    private long expensiveAgeNs;
    private long calmNs;
    private long calmBytes;
    private boolean skipped;
    private boolean readWhole;

    RestSchedule(Meter meter) {
        this.meter = meter;
    }

    /** Follows a sweep. Returns whether the row has new figures, and has read them if the sweep did not. */
    boolean catchUp(long elapsedNs) {
        expensiveAgeNs += elapsedNs;
        skipped = meter.isResting() && !isBusy(elapsedNs) && restedNs + elapsedNs < LONGEST_REST_NS;
        readWhole = meter.isResting() && !skipped;
        if (skipped) {
            restedNs += elapsedNs;
        } else if (readWhole) {
            meter.readWhole();
        }
        return !skipped;
    }

    boolean wasSkipped() {
        return skipped;
    }

    private boolean isBusy(long elapsedNs) {
        long millicores = Field.perMille(meter.growth(Field.CPU_USAGE_USEC), elapsedNs);
        return millicores == Field.UNKNOWN || millicores >= BUSY_MILLICORES;
    }

    /**
     * Returns the rate of a counter that rests. If the row has just become busy, so has most likely whatever the
     * counter gained beyond its earlier rate.
     */
    long permille(Field field, long elapsedNs, long earlierPermille) {
        long usec = meter.growth(field);
        if (restedNs == 0 || usec == Field.UNKNOWN || !isBusy(elapsedNs)) {
            return Field.perMille(usec, restedNs + elapsedNs);
        }
        long restedUsec = Math.max(0, earlierPermille) * restedNs / 1_000_000;
        return Math.min(1000, Field.perMille(Math.max(0, usec - restedUsec), elapsedNs));
    }

    /** Returns the time since the expensive files were read before, or 0 if they have not been read now. */
    long takeExpensiveSpanNs(boolean swept) {
        long spanNs = swept || readWhole ? expensiveAgeNs : 0;
        expensiveAgeNs -= spanNs;
        return spanNs;
    }

    /** Takes the row's new figures, and says whether it rests from the next sweep on. */
    void decide(long elapsedNs, long stallPermille, long memoryBytes, boolean allowed) {
        boolean calm = !isBusy(elapsedNs)
                && stallPermille < STALLED_PERMILLE
                && Math.abs(memoryBytes - calmBytes) < MOVED_BYTES;
        calmNs = calm ? calmNs + elapsedNs : 0;
        calmBytes = calm ? calmBytes : memoryBytes;
        restedNs = 0;
        meter.rest(allowed && calmNs >= CALM_BEFORE_REST_NS);
    }
}
