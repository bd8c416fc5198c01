package io.ullage.core.lending;

import io.ullage.core.quantity.Amounts;
import io.ullage.core.quantity.DiskRate;
import java.util.concurrent.TimeUnit;

/**
 * Decides, once a tick, how much of one disk batch may use. As with CPU, the loan shrinks at once, grows by steps after
 * a calm, and comes back if the stall outlasts the floor. But all I/O is a stall, so what outlasts the floor is not
 * ignored: it becomes the level that further stall is judged by.
 *
 * @param busyShare the most of its rate that batch gets back while the work that it hurt goes on. A request that lands
 *     behind batch's shows in the tail long before it shows in the stall
 */
public record DiskLending(long stallPermille, double busyShare) {
    /** Enough for a job to finish a write that a service may be waiting behind. */
    public static final DiskRate FLOOR = new DiskRate(4 * Amounts.MIB, 40);

    /** Each step up is tried on a working service, so it comes seldom. */
    static final long BUSY_HOLD_NS = TimeUnit.SECONDS.toNanos(1);

    private static final int STEP_DOWN = 8;

    /** @param stallPermille the worst of any protected cgroup, on whichever disk */
    public record Reading(DiskRate batch, boolean protectedUsesIt, String source, long stallPermille) {}

    /**
     * The loan, and what the next decision needs to remember.
     *
     * @param peak what batch did before it was capped. A cap beyond that is lifted
     * @param sinceNs when the cap last changed, or there was a reason not to raise it
     * @param usedNs when protected work last used the disk
     * @param ownStall the stall that protected work had with batch at the floor, which counts until {@code ownUntilNs}
     */
    public record Loan(DiskRate cap, DiskRate peak, long sinceNs, long usedNs, long ownStall, long ownUntilNs) {
        public static Loan opening(long nowNs) {
            return new Loan(DiskRate.UNLIMITED, DiskRate.NONE, nowNs, nowNs, 0, nowNs);
        }

        public boolean isCapped() {
            return !cap.equals(DiskRate.UNLIMITED);
        }

        private Loan capped(DiskRate next, long nowNs) {
            return new Loan(next, peak, nowNs, usedNs, ownStall, ownUntilNs);
        }
    }

    public Loan next(Loan before, Reading reading, long nowNs) {
        var loan = new Loan(
                before.cap(),
                before.isCapped() ? before.peak().atLeast(reading.batch()) : reading.batch(),
                before.sinceNs(),
                reading.protectedUsesIt() ? nowNs : before.usedNs(),
                nowNs - before.ownUntilNs() < 0 ? before.ownStall() : 0,
                before.ownUntilNs());
        if (reading.protectedUsesIt() && reading.stallPermille() >= Math.max(stallPermille, loan.ownStall() * 3 / 2)) {
            return onStall(loan, reading, nowNs);
        }
        if (!loan.isCapped()) {
            return loan;
        }
        if (nowNs - loan.usedNs() >= CpuLending.HOLD_NS) {
            return raised(loan, STEP_DOWN, nowNs);
        }
        boolean hasItsShare = loan.ownStall() == 0
                && busyShare < 1
                && loan.cap().times(2).bytes() > loan.peak().times(busyShare).bytes();
        return hasItsShare || nowNs - loan.sinceNs() < BUSY_HOLD_NS ? loan : raised(loan, 2, nowNs);
    }

    private Loan onStall(Loan loan, Reading reading, long nowNs) {
        if (!loan.isCapped() && reading.batch().atLeast(FLOOR).equals(FLOOR)) {
            return loan; // Batch is in nobody's way.
        }
        if (!loan.cap().equals(FLOOR)) {
            DiskRate lower = loan.cap().atMost(loan.peak()).times(1.0 / STEP_DOWN);
            return loan.capped(lower.atMost(loan.peak().times(busyShare / 2)).atLeast(FLOOR), nowNs);
        }
        if (nowNs - loan.sinceNs() < CpuLending.ESCALATION_NS) {
            return loan;
        }
        return new Loan(
                FLOOR, loan.peak(), nowNs, loan.usedNs(), reading.stallPermille(), nowNs + CpuLending.IGNORE_NS);
    }

    private static Loan raised(Loan loan, int factor, long nowNs) {
        DiskRate next = loan.cap().times(factor);
        return loan.capped(next.atLeast(loan.peak()).equals(next) ? DiskRate.UNLIMITED : next, nowNs);
    }
}
