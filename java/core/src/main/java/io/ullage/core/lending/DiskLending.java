package io.ullage.core.lending;

import io.ullage.core.quantity.Amounts;
import io.ullage.core.quantity.DiskRate;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Decides, once a tick, how much of one disk batch may use. As with CPU, the loan shrinks at once, grows by steps after
 * a calm, and comes back if the stall outlasts the floor. But all I/O is a stall, so what outlasts the floor is not
 * ignored: it becomes the level that further stall is judged by.
 *
 * <p>A request that lands behind batch's shows in the tail long before it shows in the stall. So where requests are
 * timed, batch is held to the cap that {@link DiskCapSearch} has found whenever protected work is busy on the disk.
 *
 * @param busyShare the most of its rate that batch gets back after a stall, where requests are not timed
 */
public record DiskLending(long stallPermille, double busyShare) {
    /** Enough for a job to finish a write that a service may be waiting behind. */
    public static final DiskRate FLOOR = new DiskRate(4 * Amounts.MIB, 40);

    /** Each step up is tried on a working service, so it comes seldom. */
    static final long BUSY_HOLD_NS = TimeUnit.SECONDS.toNanos(1);

    private static final int STEP_DOWN = 8;

    /** A machine's own logging makes fewer in a second, and must not cost batch the disk. */
    private static final int BUSY_REQUESTS = 40;

    /** @param stallPermille the worst of any protected cgroup, on whichever disk */
    public record Reading(DiskRate batch, boolean protectedUsesIt, String source, long stallPermille) {}

    /**
     * @param found the cap that the search has come to
     * @param requests how many of protected work's were timed in this tick
     */
    public record Feedback(DiskRate found, double requests) {}

    /**
     * The loan, and what the next decision needs to remember.
     *
     * @param peak what batch did before it was capped. A cap beyond that is lifted
     * @param sinceNs when the cap last changed, or there was a reason not to raise it
     * @param usedNs when protected work last used the disk
     * @param requests how many it had made in about a second by then
     * @param ownStall the stall that protected work had with batch at the floor, which counts until {@code ownUntilNs}
     */
    public record Loan(
            DiskRate cap, DiskRate peak, long sinceNs, long usedNs, double requests, long ownStall, long ownUntilNs) {
        public static Loan opening(long nowNs) {
            return new Loan(DiskRate.UNLIMITED, DiskRate.NONE, nowNs, nowNs, 0, 0, nowNs);
        }

        public boolean isCapped() {
            return !cap.equals(DiskRate.UNLIMITED);
        }

        private Loan capped(DiskRate next, long nowNs) {
            return new Loan(next, peak, nowNs, usedNs, requests, ownStall, ownUntilNs);
        }

        private Loan after(Reading reading, double ended, long nowNs) {
            boolean isUsed = reading.protectedUsesIt();
            return new Loan(
                    cap,
                    isCapped() ? peak.atLeast(reading.batch()) : reading.batch(),
                    sinceNs,
                    isUsed ? nowNs : usedNs,
                    isUsed ? requests * Math.exp((double) (usedNs - nowNs) / 1e9) + ended : requests,
                    nowNs - ownUntilNs < 0 ? ownStall : 0,
                    ownUntilNs);
        }
    }

    /**
     * Takes the requests that ended under a loan into the search, and begins one if there is none.
     *
     * @param batch what batch did meanwhile
     */
    public @Nullable DiskCapSearch search(
            @Nullable DiskCapSearch before, Loan loan, DiskRate batch, DiskLatencies.Split ended, long elapsedNs) {
        if (before == null) {
            return ended.count() > 0 ? DiskCapSearch.from(firstCap(loan.peak().atLeast(batch))) : null;
        }
        // What batch did beyond this cap says nothing against it.
        return (loan.isCapped() ? loan.cap() : batch).isWithin(before.cap())
                ? before.next(batch, ended, elapsedNs)
                : before;
    }

    private DiskRate firstCap(DiskRate peak) {
        return peak.times(busyShare / 2);
    }

    public Loan next(Loan before, Reading reading, @Nullable Feedback feedback, long nowNs) {
        Loan loan = before.after(reading, feedback == null ? 0 : feedback.requests(), nowNs);
        if (reading.protectedUsesIt() && reading.stallPermille() >= Math.max(stallPermille, loan.ownStall() * 3 / 2)) {
            return onStall(loan, reading, feedback == null ? firstCap(loan.peak()) : feedback.found(), nowNs);
        }
        if (!loan.isCapped()) {
            return feedback != null && reading.protectedUsesIt() && loan.requests() >= BUSY_REQUESTS
                    ? moved(loan, feedback.found(), nowNs)
                    : loan;
        }
        if (nowNs - loan.usedNs() >= CpuLending.HOLD_NS) {
            return moved(loan, loan.cap().times(STEP_DOWN), nowNs);
        }
        return feedback == null ? towardsShare(loan, nowNs) : towards(feedback.found(), loan, nowNs);
    }

    private Loan towardsShare(Loan loan, long nowNs) {
        boolean hasItsShare = loan.ownStall() == 0
                && busyShare < 1
                && loan.cap().times(2).bytes() > loan.peak().times(busyShare).bytes();
        return hasItsShare ? loan : doubledIfDue(loan, nowNs);
    }

    private static Loan towards(DiskRate found, Loan loan, long nowNs) {
        if (loan.cap().equals(found)) {
            return loan;
        }
        return loan.cap().times(2).bytes() >= found.bytes() ? moved(loan, found, nowNs) : doubledIfDue(loan, nowNs);
    }

    private static Loan doubledIfDue(Loan loan, long nowNs) {
        return nowNs - loan.sinceNs() < BUSY_HOLD_NS
                ? loan
                : moved(loan, loan.cap().times(2), nowNs);
    }

    private Loan onStall(Loan loan, Reading reading, DiskRate most, long nowNs) {
        if (!loan.isCapped() && reading.batch().isWithin(FLOOR)) {
            return loan; // Batch is in nobody's way.
        }
        if (!loan.cap().equals(FLOOR)) {
            DiskRate lower = loan.cap().atMost(loan.peak()).times(1.0 / STEP_DOWN);
            return loan.capped(lower.atMost(most).atLeast(FLOOR), nowNs);
        }
        if (nowNs - loan.sinceNs() < CpuLending.ESCALATION_NS) {
            return loan;
        }
        return new Loan(
                FLOOR,
                loan.peak(),
                nowNs,
                loan.usedNs(),
                loan.requests(),
                reading.stallPermille(),
                nowNs + CpuLending.IGNORE_NS);
    }

    private static Loan moved(Loan loan, DiskRate next, long nowNs) {
        return loan.capped(loan.peak().isWithin(next) ? DiskRate.UNLIMITED : next, nowNs);
    }
}
