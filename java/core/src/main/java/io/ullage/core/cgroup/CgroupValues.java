package io.ullage.core.cgroup;

import io.ullage.core.workload.Container;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Resources;
import org.jspecify.annotations.Nullable;

/**
 * The values of one cgroup, in the units of v1.
 *
 * @param cpuQuotaUsec in each {@link #PERIOD_USEC}; null for no cap
 * @param memoryLimitBytes null for no cap
 */
public record CgroupValues(
        long cpuShares,
        @Nullable Long cpuQuotaUsec,
        @Nullable Long memoryLimitBytes) {
    public static final long PERIOD_USEC = 100_000;
    public static final long MIN_SHARES = 2;
    private static final long MAX_SHARES = 262_144;
    private static final long MIN_QUOTA_USEC = 1000;

    public static CgroupValues of(Pod pod) {
        return of(
                pod.request(Resources::cpuMillis), pod.limit(Resources::cpuMillis), pod.limit(Resources::memoryBytes));
    }

    public static CgroupValues of(Container container) {
        return of(
                container.requests().cpuMillis(),
                container.limits().cpuMillis(),
                container.limits().memoryBytes());
    }

    private static CgroupValues of(long cpuRequest, long cpuLimit, long memoryLimit) {
        return new CgroupValues(
                shares(cpuRequest), cpuLimit > 0 ? quotaUsec(cpuLimit) : null, memoryLimit > 0 ? memoryLimit : null);
    }

    public static CgroupValues weighing(long cpuMillis) {
        return of(cpuMillis, 0, 0);
    }

    private static long shares(long cpuMillis) {
        return Math.max(MIN_SHARES, Math.min(MAX_SHARES, cpuMillis * 1024 / 1000));
    }

    public static long quotaUsec(long cpuMillis) {
        return Math.max(MIN_QUOTA_USEC, cpuMillis * PERIOD_USEC / 1000);
    }

    /**
     * The shares as a v2 weight, on the curve through both ends and both defaults: 2 to 1, 1024 to 100, 262144 to
     * 10000. A straight line would make the default 39, and services would lose to everything else on the machine.
     */
    public long cpuWeight() {
        double log = Math.log((double) cpuShares) / Math.log(2);
        // The margin keeps a rounding error from lifting an exact result to the next integer.
        return (long) Math.ceil(Math.pow(10, (log * log + 125 * log) / 612 - 7.0 / 34) - 1e-9);
    }
}
