package io.ullage.core.lending;

import java.util.concurrent.TimeUnit;

/**
 * Keeps batch from starving. Beside busy services the idle class gets a few thousandths of a CPU, so a job could hold a
 * lock that a service needs for many seconds. While that lasts, batch is given the weight that wins it its floor.
 *
 * @param weightMillicores as in {@link CpuLimits}
 * @param spanNs how long the readings since the last decision cover
 * @param usedNs batch's CPU time in that span
 */
public record CpuFloor(long weightMillicores, long spanNs, long usedNs) {
    public static final CpuFloor UNNEEDED = new CpuFloor(0, 0, 0);

    /** A starving job is found within two of these. */
    public static final long PERIOD_NS = TimeUnit.MILLISECONDS.toNanos(500);

    /** This wins about the floor from two ordinary threads on each CPU. */
    private static final long FIRST_WEIGHT = 128;

    private static final long LEAST_WEIGHT = 16;
    private static final long GREATEST_WEIGHT = 4096;
    private static final long FLOOR = CpuLending.FLOOR_MILLICORES;

    public CpuFloor next(CpuLending.Reading reading, long elapsedNs) {
        long span = spanNs + elapsedNs;
        long used = usedNs + reading.batch().lastMillicores() * elapsedNs / 1000;
        if (span < PERIOD_NS * 9 / 10) {
            return new CpuFloor(weightMillicores, span, used);
        }
        return new CpuFloor(reading.batch().waits() ? weightAfter(used * 1000 / span) : 0, 0, 0);
    }

    private long weightAfter(long usedMillicores) {
        if (usedMillicores < FLOOR * 3 / 4) {
            return weightMillicores == 0 ? FIRST_WEIGHT : Math.min(GREATEST_WEIGHT, 2 * weightMillicores);
        }
        if (usedMillicores > 10 * FLOOR) {
            return 0; // No weight of this size wins so much, so there are idle CPUs again.
        }
        long lower = weightMillicores > LEAST_WEIGHT ? weightMillicores / 2 : 0;
        return usedMillicores > 3 * FLOOR ? lower : weightMillicores;
    }

    /** A weight that grew under a tight quota would win far too much once the quota is raised. */
    public CpuFloor underLargerLoan() {
        return new CpuFloor(Math.min(weightMillicores, FIRST_WEIGHT), spanNs, usedNs);
    }
}
