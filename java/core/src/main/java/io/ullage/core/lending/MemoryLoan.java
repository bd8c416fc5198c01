package io.ullage.core.lending;

import io.ullage.core.memory.GrowthTrend;
import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.quantity.Amounts;

/**
 * What batch may hold, and the figures that led there.
 *
 * @param neededBytes what protected work needs
 * @param excessBytes how much batch certainly holds beyond the loan; negative while there is room
 * @param shortageBytes that excess, once it has shown in two readings running; otherwise zero
 * @param doubtfulBytes how much of it may vanish when the kernel is asked
 * @param swapFreeBytes zero on a machine without swap
 * @param known false if this tick's reading was missing, so that the other figures are old
 */
public record MemoryLoan(
        long bytes,
        MemoryLimits limits,
        long reserveBytes,
        long neededBytes,
        MemoryAccount batch,
        long excessBytes,
        long shortageBytes,
        long doubtfulBytes,
        GrowthTrend servicesTrend,
        GrowthTrend batchTrend,
        long swapFreeBytes,
        boolean known) {
    /** About how long it takes from the decision to kill until the memory is back. */
    private static final double KILL_SECONDS = 0.15;

    /** Returns a loan that rests on no reading. */
    public static MemoryLoan unread(long bytes, long reserveBytes) {
        return unread(bytes, MemoryLimits.capOf(bytes), reserveBytes, 0, MemoryAccount.NONE);
    }

    /** The same, with the figures of an earlier reading. */
    static MemoryLoan unread(long bytes, MemoryLimits limits, long reserveBytes, long needed, MemoryAccount batch) {
        return new MemoryLoan(
                bytes, limits, reserveBytes, needed, batch, 0, 0, 0, GrowthTrend.FLAT, GrowthTrend.FLAT, 0, false);
    }

    /** What batch holds in memory and cannot give back. */
    public long borrowedBytes() {
        return batch.held();
    }

    /** The excess once the services have grown as they are expected to. */
    public long expectedExcessBytes() {
        return excessBytes + servicesTrend.expectedBytes();
    }

    public String describe() {
        return "batch holds " + Amounts.bytes(borrowedBytes()) + " and may hold " + Amounts.bytes(bytes)
                + ", as protected work needs " + Amounts.bytes(neededBytes);
    }

    /** Whether memory should move to swap. That is slow, so it begins before the shortage does. */
    public boolean callsForSwap() {
        return swapFreeBytes > reserveBytes && (shortageBytes > 0 || expectedExcessBytes() > reserveBytes / 8);
    }

    /** Whether the shortage has used up most of the reserve. */
    public boolean isReserveSpent() {
        return shortageBytes > reserveBytes * 3 / 4;
    }

    /** Whether a victim can be given no more time: the reserve is about to run out, or batch to meet its cap. */
    public boolean isUrgent() {
        long batchGrowth = batchTrend.bytesWithin(KILL_SECONDS);
        return shortageBytes > 0
                && (shortageBytes + servicesTrend.bytesWithin(KILL_SECONDS) + batchGrowth > reserveBytes * 3 / 4
                        || batchGrowth > Math.max(reserveBytes / 8, limits.maxBytes() - borrowedBytes()));
    }
}
