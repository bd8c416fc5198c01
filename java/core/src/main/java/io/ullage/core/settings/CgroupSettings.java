package io.ullage.core.settings;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * How the values of cgroups are chosen and kept.
 *
 * @param viaSystemd null to use systemd where it owns the tree
 * @param podPidsLimit 0 or less for none
 * @param qosReservedPercent how much of a class's memory requests is kept from the classes below; null for none
 * @param reconcilePeriod the longest that drift goes unnoticed
 */
public record CgroupSettings(
        @Nullable Boolean viaSystemd,
        boolean cpuQuota,
        long cpuPeriodUsec,
        long podPidsLimit,
        @Nullable Integer qosReservedPercent,
        Memory memory,
        Duration reconcilePeriod,
        boolean failSwapOn,
        boolean protectKernelDefaults) {
    public static final CgroupSettings DEFAULTS = new CgroupSettings(
            null, true, 100_000, -1, null, new Memory(false, 0.9, false, false), Duration.ofSeconds(10), true, false);

    /** What only cgroup v2 can do. */
    public record Memory(boolean qos, double throttlingFactor, boolean limitedSwap, boolean singleProcessOomKill) {}

    /** For batch, whose quotas must be able to follow a squeeze down to the floor. */
    public CgroupSettings withDefaultPeriod() {
        return new CgroupSettings(
                viaSystemd,
                cpuQuota,
                DEFAULTS.cpuPeriodUsec,
                podPidsLimit,
                qosReservedPercent,
                memory,
                reconcilePeriod,
                failSwapOn,
                protectKernelDefaults);
    }
}
