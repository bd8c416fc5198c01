package io.ullage.core.lending;

import io.ullage.core.lending.DiskCapSearch.Window;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.quantity.DiskRate;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Decides, once a tick, how much of one disk batch may use. As with CPU, the loan shrinks at once, grows by steps after
 * a calm, and comes back if the stall outlasts the floor. But all I/O is a stall, so what outlasts the floor is not
 * ignored: it becomes the level that further stall is judged by.
 *
 * @param busyShare the most of its rate that batch gets back while the work that it hurt goes on; null to have
 *     {@link DiskCapSearch} find that
 */
public record DiskLending(long stallPermille, @Nullable Double busyShare) {
    /** Enough for a job to finish a write that a service may be waiting behind. */
    public static final DiskRate FLOOR = new DiskRate(4 * Amounts.MIB, 40);

    /** Each step up is tried on a working service, so it comes seldom. */
    static final long BUSY_HOLD_NS = TimeUnit.SECONDS.toNanos(1);

    /** About this share of the services' requests then lands behind batch's. It holds where nobody counts them. */
    private static final double USUAL_SHARE = 0.01;

    /** For this long the requests that batch made under the last cap may still be in the way. */
    private static final long DRAIN_NS = TimeUnit.MILLISECONDS.toNanos(100);

    private static final long WINDOW_NS = DRAIN_NS + TimeUnit.MILLISECONDS.toNanos(400);
    private static final int WINDOW_REQUESTS = 50;
    private static final int STEP_DOWN = 8;

    /**
     * @param stallPermille the worst of any protected cgroup, on whichever disk
     * @param waitUsec how long protected work has waited since the last reading
     * @param requests how many it has made of this disk meanwhile; zero if the kernel does not count them
     */
    public record Reading(
            DiskRate batch, boolean protectedUsesIt, String source, long stallPermille, long waitUsec, long requests) {}

    /**
     * The loan, and what the next decision needs to remember.
     *
     * @param peak what batch did before it was capped. A cap beyond that is lifted
     * @param sinceNs when the cap last changed, or there was a reason not to raise it
     * @param usedNs when protected work last used the disk
     * @param ownStall the stall that protected work had with batch at the floor, which counts until {@code ownUntilNs}
     */
    public record Loan(
            DiskRate cap,
            DiskRate peak,
            long sinceNs,
            long usedNs,
            long ownStall,
            long ownUntilNs,
            DiskCapSearch search,
            Window window) {
        /** @param search what has been learnt of the disk, which outlasts a lull */
        public static Loan opening(DiskCapSearch search, long nowNs) {
            return new Loan(DiskRate.UNLIMITED, DiskRate.NONE, nowNs, nowNs, 0, nowNs, search, Window.EMPTY);
        }

        public boolean isCapped() {
            return !cap.equals(DiskRate.UNLIMITED);
        }

        private Loan capped(DiskRate next, DiskCapSearch found, long nowNs) {
            return new Loan(next, peak, nowNs, usedNs, ownStall, ownUntilNs, found, Window.EMPTY);
        }

        private Loan raised(DiskRate next, DiskCapSearch found, long nowNs) {
            return capped(next.atLeast(peak).equals(next) ? DiskRate.UNLIMITED : next, found, nowNs);
        }
    }

    public Loan next(Loan before, Reading reading, long nowNs) {
        var loan = new Loan(
                before.cap(),
                before.isCapped() ? before.peak().atLeast(reading.batch()) : reading.batch(),
                before.sinceNs(),
                reading.protectedUsesIt() ? nowNs : before.usedNs(),
                nowNs - before.ownUntilNs() < 0 ? before.ownStall() : 0,
                before.ownUntilNs(),
                before.search(),
                nowNs - before.sinceNs() > DRAIN_NS ? before.window().plus(windowOf(reading, before)) : Window.EMPTY);
        boolean searches = busyShare == null && (reading.requests() > 0 || !reading.protectedUsesIt());
        if (stalls(loan, reading) && !(searches && isHiccup(loan))) {
            return onStall(loan, reading, nowNs);
        }
        if (!loan.isCapped()) {
            return loan;
        }
        if (nowNs - loan.usedNs() >= CpuLending.HOLD_NS) {
            return loan.raised(loan.cap().times(STEP_DOWN), loan.search(), nowNs);
        }
        return searches ? bySearch(loan, nowNs) : byShare(loan, nowNs);
    }

    private boolean stalls(Loan loan, Reading reading) {
        return reading.protectedUsesIt() && reading.stallPermille() >= Math.max(stallPermille, loan.ownStall() * 3 / 2);
    }

    /**
     * One slow request is a stall of its tick, and a shared disk has those by itself. Under a cap they are left to the
     * search, until they add up to a stall of its whole window.
     */
    private boolean isHiccup(Loan loan) {
        long windowUsec = TimeUnit.NANOSECONDS.toMicros(WINDOW_NS - DRAIN_NS);
        return loan.isCapped() && loan.window().waitUsec() * 1000 < stallPermille * windowUsec;
    }

    private static Window windowOf(Reading reading, Loan loan) {
        boolean pressed = !reading.batch().atMost(loan.cap().times(0.5)).equals(reading.batch());
        return new Window(reading.waitUsec(), reading.requests(), pressed);
    }

    private static Loan bySearch(Loan loan, long nowNs) {
        if (nowNs - loan.sinceNs() < WINDOW_NS || loan.window().requests() < WINDOW_REQUESTS) {
            return loan;
        }
        DiskCapSearch search = loan.search().after(loan.window(), loan.cap());
        return loan.raised(search.next(), search, nowNs);
    }

    private Loan byShare(Loan loan, long nowNs) {
        boolean hasItsShare = loan.ownStall() == 0
                && share() < 1
                && loan.cap().times(2).bytes() > loan.peak().times(share()).bytes();
        return hasItsShare || nowNs - loan.sinceNs() < BUSY_HOLD_NS
                ? loan
                : loan.raised(loan.cap().times(2), loan.search(), nowNs);
    }

    private double share() {
        return Objects.requireNonNullElse(busyShare, USUAL_SHARE);
    }

    private Loan onStall(Loan loan, Reading reading, long nowNs) {
        if (!loan.isCapped() && reading.batch().atLeast(FLOOR).equals(FLOOR)) {
            return loan; // Batch is in nobody's way.
        }
        if (!loan.cap().equals(FLOOR)) {
            DiskRate first = loan.peak().times(share() / 2);
            DiskRate lower = loan.cap().atMost(loan.peak()).times(1.0 / STEP_DOWN);
            return loan.capped(
                    lower.atMost(first).atLeast(FLOOR),
                    loan.search().afterStall(loan.cap(), loan.peak(), first),
                    nowNs);
        }
        if (nowNs - loan.sinceNs() < CpuLending.ESCALATION_NS) {
            return loan;
        }
        long untilNs = nowNs + CpuLending.IGNORE_NS;
        return new Loan(
                FLOOR,
                loan.peak(),
                nowNs,
                loan.usedNs(),
                reading.stallPermille(),
                untilNs,
                loan.search(),
                Window.EMPTY);
    }
}
