package io.ullage.core.lending;

import java.util.Arrays;

/** How long requests to a disk took, as counts in buckets: eight to each doubling of the microseconds, up to 8 s. */
public final class DiskLatencies {
    public static final int BUCKETS = 168;
    static final DiskLatencies NONE = new DiskLatencies(new double[BUCKETS]);

    /** The requests that protected work waited for, by whether batch used the disk meanwhile. */
    public record Split(DiskLatencies alone, DiskLatencies besideBatch) {
        /** @param counts the buckets of those alone, and then of the others */
        public static Split of(long[] counts) {
            return new Split(DiskLatencies.of(counts, 0), DiskLatencies.of(counts, BUCKETS));
        }

        public Split minus(Split earlier) {
            return new Split(alone.plus(earlier.alone, -1), besideBatch.plus(earlier.besideBatch, -1));
        }

        public double count() {
            return alone.count() + besideBatch.count();
        }
    }

    /** They are fractions once older requests have been given less weight. */
    private final double[] counts;

    private DiskLatencies(double[] counts) {
        this.counts = counts;
    }

    private static DiskLatencies of(long[] counts, int from) {
        return new DiskLatencies(
                Arrays.stream(counts, from, from + BUCKETS).asDoubleStream().toArray());
    }

    /** The least latency in a bucket. */
    private static long usecAt(int bucket) {
        return bucket < 8 ? bucket : (8L + bucket % 8) << (bucket / 8 - 1);
    }

    DiskLatencies plus(DiskLatencies other, double weight) {
        double[] sums = new double[BUCKETS];
        Arrays.setAll(sums, bucket -> counts[bucket] + weight * other.counts[bucket]);
        return new DiskLatencies(sums);
    }

    public double count() {
        return countFrom(0);
    }

    /** Leaves out a bucket that begins below that latency. */
    double countFrom(double usec) {
        double sum = 0;
        for (int bucket = BUCKETS - 1; bucket >= 0 && (double) usecAt(bucket) >= usec; bucket--) {
            sum += counts[bucket];
        }
        return sum;
    }

    /** The least latency in the bucket that has that quantile. */
    public long quantileUsec(double quantile) {
        double slower = (1 - quantile) * count();
        int bucket = BUCKETS - 1;
        for (; bucket > 0 && counts[bucket] <= slower; bucket--) {
            slower -= counts[bucket];
        }
        return usecAt(bucket);
    }
}
