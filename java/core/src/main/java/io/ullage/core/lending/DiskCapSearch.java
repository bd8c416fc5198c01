package io.ullage.core.lending;

import io.ullage.core.quantity.DiskRate;
import java.util.concurrent.TimeUnit;

/**
 * Finds by feedback the highest cap on batch that leaves protected work its p99 on one disk.
 *
 * <p>A request is late if it takes 1.5 times the p99 of those that batch was not in the way of. Batch may make a small
 * share of all requests late. Each late one lowers the cap and each other one raises it, in just the proportion that
 * settles at that share.
 *
 * @param alone the recent requests that batch was not in the way of
 * @param credit the logarithm of the factor by which the cap has yet to move
 */
public record DiskCapSearch(DiskRate cap, DiskLatencies alone, double credit) {
    private static final double LATE_OVER_P99 = 1.5;

    /** A p99 allows one request in a hundred to be late. Batch gets this much of what the disk leaves of that. */
    private static final double BATCHS_PART = 0.75;

    /** So that a disk whose own tail lies just beyond its p99 does not starve batch. */
    private static final double LEAST_LATE_SHARE = 0.0025;

    /** With no request late, the logarithm of the cap grows by this in a second, or in two late requests' time. */
    private static final double GAIN = 0.3;

    /** Each write of a cap gives batch a fresh allowance, so the cap moves in steps of a fifth or more. */
    private static final double LEAST_STEP = Math.log(1.2);

    private static final double LARGEST_STEP = Math.log(8);

    /** Fewer have no p99. */
    private static final int LEAST_ALONE = 200;

    /** Beyond this many, older requests lose their weight, so the p99 follows the disk and the service's load. */
    private static final int PLENTY_ALONE = 2000;

    private static final double ALONE_LIFE_NS = (double) TimeUnit.SECONDS.toNanos(10);

    /** The kernel gives batch its allowance in bursts, so one tick can see it use several times its cap. */
    private static final double MOST_USE = 4;

    static DiskCapSearch from(DiskRate cap) {
        return new DiskCapSearch(cap.atLeast(DiskLending.FLOOR), DiskLatencies.NONE, 0);
    }

    /**
     * @param batch what batch did in the tick. A cap of which it uses under half has not been tried, and so does not
     *     grow
     * @param tick the requests that ended in it
     */
    DiskCapSearch next(DiskRate batch, DiskLatencies.Split tick, long elapsedNs) {
        double kept = alone.count() > PLENTY_ALONE ? Math.exp((double) -elapsedNs / ALONE_LIFE_NS) : 1;
        DiskLatencies nextAlone = tick.alone().plus(alone, kept);
        if (nextAlone.count() < LEAST_ALONE) {
            // Nothing can be told until batch leaves the disk alone for some of the time.
            boolean isMostlyThere =
                    tick.besideBatch().count() > Math.max(2, tick.alone().count());
            return moved(nextAlone, isMostlyThere ? credit - GAIN : credit);
        }
        double lateUsec = LATE_OVER_P99 * (double) nextAlone.quantileUsec(0.99);
        double lateShareAlone = nextAlone.countFrom(lateUsec) / nextAlone.count();
        double late = tick.besideBatch().countFrom(lateUsec)
                - lateShareAlone * tick.besideBatch().count();
        double allowed = Math.max(LEAST_LATE_SHARE, BATCHS_PART * (0.01 - lateShareAlone)) * tick.count();
        double allowedInASecond = allowed * 1e9 / (double) Math.max(1, elapsedNs);
        return moved(nextAlone, credit + GAIN * (allowed * useOfCap(batch) - late) / Math.max(2, allowedInASecond));
    }

    private double useOfCap(DiskRate batch) {
        double use = Math.max(
                (double) batch.bytes() / (double) cap.bytes(), (double) batch.operations() / (double) cap.operations());
        return use < 0.5 ? 0 : Math.min(MOST_USE, use);
    }

    private DiskCapSearch moved(DiskLatencies nextAlone, double nextCredit) {
        if (Math.abs(nextCredit) < LEAST_STEP) {
            return new DiskCapSearch(cap, nextAlone, nextCredit);
        }
        double step = Math.max(-LARGEST_STEP, Math.min(LEAST_STEP * 2, nextCredit));
        return new DiskCapSearch(cap.times(Math.exp(step)).atLeast(DiskLending.FLOOR), nextAlone, 0);
    }
}
