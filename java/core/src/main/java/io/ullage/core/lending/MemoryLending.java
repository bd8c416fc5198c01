package io.ullage.core.lending;

import io.ullage.core.quantity.Amounts;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Decides, once a tick, how much memory batch may borrow: what is left after protected work's pinned memory, its hot
 * page cache and a reserve. The reserve is what a service can grow by while the loan is being taken back.
 */
public record MemoryLending(long capacityBytes, long reserveBytes) {
    /** Killing jobs that hold less than this would relieve nothing. */
    public static final long FLOOR_BYTES = 16 * Amounts.MIB;

    static final long REMEMBER_HOT_NS = TimeUnit.MINUTES.toNanos(5);
    private static final double REFAULT_DECAY_NS = 500e6;
    private static final double LOOK_AHEAD_NS = 60e6;
    private static final double FULL_REGROWTH_NS = 2e9;

    /**
     * @param all batch included
     * @param unsortedBytes growth that is not in {@code all} yet, and may be cache. It shrinks the loan, but kills
     *     nobody
     * @param refaultedBytes the page cache that protected work had to read again during {@code elapsedNs}
     * @param keptBytes the part of the floors that their units do not use
     */
    public record Reading(
            MemoryUse all, MemoryUse batch, long unsortedBytes, long refaultedBytes, long elapsedNs, long keptBytes) {
        public Reading(MemoryUse all, MemoryUse batch, long unsortedBytes, long refaultedBytes, long elapsedNs) {
            this(all, batch, unsortedBytes, refaultedBytes, elapsedNs, 0);
        }

        /** With a floor of a protected unit. What the unit needs already is not counted twice. */
        public Reading keeping(long floorBytes, MemoryUse unit) {
            long unused = Math.max(0, floorBytes - unit.pinned() - Math.min(unit.mapped(), unit.cache()));
            return new Reading(all, batch, unsortedBytes, refaultedBytes, elapsedNs, keptBytes + unused);
        }
    }

    /**
     * The loan, and what the next decision needs to remember.
     *
     * @param limitBytes the kernel's cap. It is above the loan, so that Ullage and not the kernel chooses a victim
     * @param neededBytes what protected work needs
     * @param borrowedBytes what batch has pinned
     * @param shortageBytes how much of that only a kill can bring back
     * @param hotUntilNs until when the active list counts as hot
     */
    public record Loan(
            long bytes,
            long limitBytes,
            long neededBytes,
            long borrowedBytes,
            long shortageBytes,
            long recentRefaultBytes,
            long hotUntilNs) {}

    public static MemoryLending of(long capacityBytes, @Nullable Long reserveBytes) {
        long scaled = Math.max(32 * Amounts.MIB, Math.min(4096 * Amounts.MIB, capacityBytes / 20));
        return new MemoryLending(capacityBytes, reserveBytes == null ? scaled : reserveBytes);
    }

    /** The first loan, which need not be approached by steps. */
    public Loan opening(Reading reading, long nowNs) {
        return next(new Loan(capacityBytes, capacityBytes, 0, 0, 0, 0, nowNs), reading, nowNs);
    }

    /** @param reading null when the samples are missing: the loan stops growing, and nobody is killed */
    public Loan next(Loan loan, @Nullable Reading reading, long nowNs) {
        if (reading == null) {
            return new Loan(
                    loan.bytes(), loan.limitBytes(), loan.neededBytes(), loan.borrowedBytes(), 0, 0, loan.hotUntilNs());
        }
        MemoryUse services = reading.all().minus(reading.batch());
        // While memory is free, refaults are not batch's doing.
        boolean full = reading.all().pinned() + reading.all().cache() > capacityBytes - reserveBytes;
        long refaults = full
                ? reading.refaultedBytes()
                        + (long) (loan.recentRefaultBytes() * Math.exp(-reading.elapsedNs() / REFAULT_DECAY_NS))
                : 0;
        // A long scan refaults too, but never comes back for a page, and so activates none.
        boolean thrashing =
                refaults > reserveBytes / 16 && Math.max(services.mapped(), services.active()) > services.cache() / 4;
        long hotUntilNs = thrashing ? nowNs + REMEMBER_HOT_NS : loan.hotUntilNs();
        // The active list also holds abandoned cache, and misses mapped pages. It is believed only after refaults.
        long hot = nowNs - hotUntilNs < 0 ? Math.max(services.mapped(), services.active()) : services.mapped();
        long needed = services.pinned()
                + reading.keptBytes()
                + (thrashing ? services.cache() : Math.min(hot, services.cache()));

        long spare = Math.max(FLOOR_BYTES, capacityBytes - needed - reserveBytes);
        long borrowed = reading.batch().pinned();
        long bytes =
                approach(loan.bytes(), Math.max(FLOOR_BYTES, spare - reading.unsortedBytes()), reading.elapsedNs());
        // On v2 a cap below pinned memory calls the OOM killer. Stop above it, but never follow it upwards.
        long limit = Math.max(bytes + reserveBytes / 2, Math.min(loan.limitBytes(), borrowed + reserveBytes / 4));
        // The files are not read at one instant, so a shortage must show twice running.
        long shortage = loan.borrowedBytes() > loan.bytes() ? Math.max(0, borrowed - Math.max(bytes, spare)) : 0;
        if (shortage > 0 && reading.elapsedNs() > 0) {
            // Allow for growth that is still going on, or a small job would die only for a large one to follow.
            shortage += (long) (Math.max(0, needed - loan.neededBytes()) * LOOK_AHEAD_NS / reading.elapsedNs());
        }
        return new Loan(bytes, limit, needed, borrowed, shortage, refaults, hotUntilNs);
    }

    private long approach(long bytes, long spare, long elapsedNs) {
        if (Math.abs(spare - bytes) < reserveBytes / 8) {
            return bytes; // Not worth a write.
        }
        return Math.min(spare, bytes + (long) (capacityBytes * Math.min(1, elapsedNs / FULL_REGROWTH_NS)));
    }
}
