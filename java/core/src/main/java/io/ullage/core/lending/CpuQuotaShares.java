package io.ullage.core.lending;

import java.util.Arrays;
import java.util.Comparator;
import java.util.stream.IntStream;

/** Divides one quota among jobs that each need their own, so that what one leaves unused goes to the others. */
public final class CpuQuotaShares {
    /** The kernel takes no smaller quota, so many jobs together may get more than there is to divide. */
    public static final long LEAST_MILLICORES = 10;

    /** The demand of a job that would use whatever it got. */
    public static final long UNBOUNDED = Long.MAX_VALUE;

    private CpuQuotaShares() {}

    /** Returns the max-min fair shares, in the order of the demands. What nobody demands is spread evenly. */
    public static long[] divide(long millicores, long[] demands) {
        int[] smallestFirst = IntStream.range(0, demands.length)
                .boxed()
                .sorted(Comparator.comparingLong(job -> demands[job]))
                .mapToInt(Integer::intValue)
                .toArray();
        long[] shares = new long[demands.length];
        long left = millicores;
        int waiting = demands.length;
        for (int job : smallestFirst) {
            shares[job] = Math.max(LEAST_MILLICORES, Math.min(demands[job], left / waiting--));
            left -= shares[job];
        }
        long extra = Math.max(0, left) / Math.max(1, demands.length);
        return Arrays.stream(shares).map(share -> share + extra).toArray();
    }
}
