package io.ullage.core.lending;

import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.memory.MemoryEstimator;
import io.ullage.core.quantity.Amounts;
import org.jspecify.annotations.Nullable;

/**
 * Decides, once a tick, how much memory batch may borrow: what is left after all that protected work needs, and a
 * reserve. The reserve is what a service can grow by while the loan is being taken back.
 *
 * @param throttles whether the kernel can hold batch at a limit without killing it, as {@code memory.high} does
 */
public record MemoryLending(long capacityBytes, long reserveBytes, boolean throttles) {
    /** Killing jobs that hold less than this would relieve nothing. */
    public static final long FLOOR_BYTES = 16 * Amounts.MIB;

    private static final double FULL_REGROWTH_NS = 2e9;

    /** Batch would take this long to push out a cache that filled all of memory. */
    private static final double FULL_DISPLACEMENT_NS = 60e9;

    /** @param keptBytes the part of the floors that their units do not use, and of capacity that the machine lacks */
    public record Reading(MemoryEstimator.Estimate estimate, long keptBytes, long swapFreeBytes, long elapsedNs) {
        /** With a floor of a protected unit. What the unit needs already is not counted twice. */
        public Reading keeping(long floorBytes, MemoryAccount unit) {
            return new Reading(estimate, keptBytes + Math.max(0, floorBytes - unit.needs()), swapFreeBytes, elapsedNs);
        }
    }

    /** @param configuredBytes null to scale the reserve with capacity */
    public static long reserveOf(long capacityBytes, @Nullable Long configuredBytes) {
        return configuredBytes != null
                ? configuredBytes
                : Math.max(32 * Amounts.MIB, Math.min(4096 * Amounts.MIB, capacityBytes / 20));
    }

    /** The kernel's cap is this far above the loan, so that Ullage and not the kernel chooses a victim. */
    public static long capMarginOf(long reserveBytes) {
        return reserveBytes / 2;
    }

    /** The first loan, which need not be approached by steps. */
    public MemoryLoan opening(Reading reading) {
        return next(MemoryLoan.unread(capacityBytes, reserveBytes), reading);
    }

    /** @param reading null when it is missing or impossible: the loan stops growing, and nobody is killed */
    public MemoryLoan next(MemoryLoan loan, @Nullable Reading reading) {
        if (reading == null) {
            return MemoryLoan.unread(loan.bytes(), loan.limits(), reserveBytes, loan.neededBytes(), loan.batch());
        }
        MemoryAccount services = reading.estimate().services();
        MemoryAccount batch = reading.estimate().batch();
        long besidesHeld = services.swapped() + reading.estimate().hotCacheBytes() + reading.keptBytes();
        // Growth that the statistics do not show yet may be cache. It shrinks the loan, but kills nobody.
        long bytes = approach(loan.bytes(), spareBeside(services.heldAtMost() + besidesHeld), reading.elapsedNs());
        long needed = services.heldAtLeast() + besidesHeld;
        long excess = batch.heldAtLeast() - Math.max(bytes, spareBeside(needed));
        long sinceNs = loan.known() ? reading.elapsedNs() : 0;
        return new MemoryLoan(
                bytes,
                limits(loan.limits(), bytes, reading),
                reserveBytes,
                needed,
                batch,
                excess,
                loan.excessBytes() > 0 ? Math.max(0, excess) : 0,
                batch.doubtful() + services.doubtful(),
                loan.servicesTrend().next(needed - loan.neededBytes(), sinceNs),
                loan.batchTrend().next(batch.heldAtLeast() - loan.batch().heldAtLeast(), sinceNs),
                reading.swapFreeBytes(),
                true);
    }

    private long spareBeside(long neededBytes) {
        return Math.max(FLOOR_BYTES, capacityBytes - neededBytes - reserveBytes);
    }

    private long approach(long bytes, long spare, long elapsedNs) {
        if (Math.abs(spare - bytes) < reserveBytes / 8) {
            return bytes; // Not worth a write.
        }
        return Math.min(spare, bytes + (long) (capacityBytes * Math.min(1, elapsedNs / FULL_REGROWTH_NS)));
    }

    /**
     * Neither limit goes below what batch holds, and neither follows that upwards beyond the loan. Batch's cache may
     * fill the memory that is free. It gets little of what the services' cache fills, since the kernel may push out a
     * page that is in use along with those that are not.
     */
    private MemoryLimits limits(MemoryLimits before, long loanBytes, Reading reading) {
        MemoryAccount batch = reading.estimate().batch();
        long held = batch.heldAtMost();
        long free = capacityBytes - reading.estimate().services().usage() - reserveBytes + capMarginOf(reserveBytes);
        // Cgroup v2 kills when a cap is lowered over pages that it cannot write in time. V1 refuses the cap.
        long stuck = held + (throttles ? batch.dirty() : 0);
        long max =
                Math.max(loanBytes + capMarginOf(reserveBytes), Math.min(before.maxBytes(), stuck + reserveBytes / 4));
        if (!throttles) {
            // This limit kills too, so it is set only while batch has cache to give up when a job grows.
            long high = batch.cache() > reserveBytes ? Math.max(free, held + 2 * reserveBytes) : max;
            return new MemoryLimits(max, Math.min(max, steadied(before.highBytes(), high, max)));
        }
        // A job's growth does push the services' cache out, but at a pace at which their first refaults can stop it.
        long paced = before.highBytes() + (long) (capacityBytes * (reading.elapsedNs() / FULL_DISPLACEMENT_NS));
        long wanted = steadied(before.highBytes(), Math.max(free, held + reserveBytes), max);
        long high = Math.min(loanBytes + reserveBytes / 4, Math.min(wanted, Math.max(free, paced)));
        return new MemoryLimits(
                max, Math.min(max, Math.max(high, Math.min(before.highBytes(), held + reserveBytes / 8))));
    }

    /** A small change is not worth a write. */
    private long steadied(long present, long wanted, long max) {
        return wanted < max && Math.abs(wanted - present) < reserveBytes / 8 ? present : wanted;
    }
}
