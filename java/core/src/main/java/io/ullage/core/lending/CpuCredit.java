package io.ullage.core.lending;

import java.util.concurrent.TimeUnit;

/**
 * The CPU time that batch may still use under a quota that the agent keeps itself, by stopping it.
 *
 * @param creditNs negative while batch has used more than it has earned
 */
public record CpuCredit(long creditNs) {
    public static final CpuCredit NONE = new CpuCredit(0);

    /** How much can be saved up, as time at the quota's rate. */
    private static final long SAVED_NS = TimeUnit.MILLISECONDS.toNanos(200);

    /** A debt that would take longer to repay is forgiven, since a stopped job keeps its locks. */
    private static final long LONGEST_STOP_NS = TimeUnit.MILLISECONDS.toNanos(800);

    public CpuCredit after(long elapsedNs, long usedNs, long millicores) {
        long balance = creditNs + elapsedNs * millicores / 1000 - usedNs;
        return new CpuCredit(
                Math.max(-LONGEST_STOP_NS * millicores / 1000, Math.min(SAVED_NS * millicores / 1000, balance)));
    }

    /** Returns how long batch must stay stopped, which is zero if it may run. */
    public long stopNs(long millicores) {
        return Math.max(0, -creditNs) * 1000 / millicores;
    }
}
