package io.ullage.core.cgroup;

/** Between millicores and the kernel's units for CPU. */
public final class CpuUnits {
    public static final long DEFAULT_PERIOD_USEC = 100_000;
    public static final long MIN_SHARES = 2;

    private static final long MAX_SHARES = 262_144;
    private static final long MAX_WEIGHT = 10_000;
    private static final long MIN_QUOTA_USEC = 1000;

    private CpuUnits() {}

    public static long shares(long millicores) {
        return Math.max(MIN_SHARES, Math.min(MAX_SHARES, millicores * 1024 / 1000));
    }

    /** 0 for no limit. */
    public static long quotaUsec(long millicores, long periodUsec) {
        return millicores == 0 ? 0 : Math.max(MIN_QUOTA_USEC, millicores * periodUsec / 1000);
    }

    public static long millicoresOfQuota(long quotaUsec, long periodUsec) {
        return quotaUsec * 1000 / periodUsec;
    }

    /** In hundredths of a CPU, rounded up. */
    public static long hundredthsOfQuota(long quotaUsec, long periodUsec) {
        return (quotaUsec * 100 + periodUsec - 1) / periodUsec;
    }

    /** The kubelet's v2 weight. It keeps the proportions among pods, but takes the default of 1024 shares to 39. */
    public static long linearWeight(long shares) {
        return 1
                + (Math.max(MIN_SHARES, Math.min(MAX_SHARES, shares)) - MIN_SHARES)
                        * (MAX_WEIGHT - 1)
                        / (MAX_SHARES - MIN_SHARES);
    }

    public static long sharesOfLinearWeight(long weight) {
        return MIN_SHARES + (weight - 1) * (MAX_SHARES - MIN_SHARES) / (MAX_WEIGHT - 1);
    }

    /** The runtimes' v2 weight, on the curve through both ends and both defaults: 1024 shares weigh 100. */
    public static long curvedWeight(long shares) {
        if (shares == 0) {
            return 0;
        }
        double log = Math.log((double) Math.max(MIN_SHARES, Math.min(MAX_SHARES, shares))) / Math.log(2);
        // The margin keeps a rounding error from lifting an exact result to the next integer.
        return (long) Math.ceil(Math.pow(10, (log * log + 125 * log) / 612 - 7.0 / 34) - 1e-9);
    }
}
