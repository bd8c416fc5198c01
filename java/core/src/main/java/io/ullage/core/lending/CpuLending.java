package io.ullage.core.lending;

import io.ullage.core.quantity.Amounts;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Decides, once a tick, how much CPU time batch may borrow. It shrinks the loan at once and grows it by steps. A
 * squeeze for a stall is a trial, and is undone if the stall does not fall.
 */
public record CpuLending(Capacity capacity, long maxFreezeNs) {
    /** Enough for a job to leave a critical section. */
    public static final long FLOOR_MILLICORES = 50;

    /** The calm that must follow a squeeze before the loan grows. */
    static final long HOLD_NS = TimeUnit.MILLISECONDS.toNanos(100);
    /** How long the floor, and then a freeze, get to end a stall. */
    static final long ESCALATION_NS = TimeUnit.MILLISECONDS.toNanos(300);

    static final long FREEZE_SPACING_NS = TimeUnit.SECONDS.toNanos(10);
    static final long IGNORE_NS = TimeUnit.SECONDS.toNanos(30);

    /** A protected cgroup or thread that waited for a CPU for too much of the last tick. */
    public record Stall(String source, long permille) {}

    /**
     * @param millicores smoothed over a few ticks
     * @param lastMillicores since the last tick
     * @param waits whether it wants a CPU that protected work keeps busy
     */
    public record BatchUse(long millicores, long lastMillicores, boolean waits) {}

    /**
     * @param stalls the worst first, and none that the kernel deals with itself
     * @param polled whether a stall would show only at a tick, and wake nobody
     * @param latencies the latest figure for each objective, by its service
     */
    public record Reading(
            long protectedMillicores,
            BatchUse batch,
            List<Stall> stalls,
            boolean polled,
            Map<String, LatencyFigure> latencies) {
        public Reading(long protectedMillicores, long batchMillicores, List<Stall> stalls) {
            this(protectedMillicores, new BatchUse(batchMillicores, batchMillicores, false), stalls, true, Map.of());
        }
    }

    /** The most that another policy leaves batch. */
    public record Ceiling(long millicores, String cause) {
        public static final Ceiling NONE = new Ceiling(Long.MAX_VALUE, "");

        public Ceiling lower(Ceiling other) {
            return other.millicores < millicores ? other : this;
        }
    }

    /**
     * The loan, and what the next decision needs to remember.
     *
     * @param sinceNs when the amount or the freeze last changed
     * @param troubleNs when there was last a reason not to grow
     * @param ignoredUntilNs the sources whose stall outlasted a full squeeze, and so is not batch's doing
     * @param firstStallPermille the stall that began the present squeeze, or 0
     * @param cause why the amount or the freeze last changed
     */
    public record Loan(
            long millicores,
            boolean frozen,
            long sinceNs,
            long troubleNs,
            long mayFreezeNs,
            Map<String, Long> ignoredUntilNs,
            long firstStallPermille,
            String cause) {
        private Loan changed(long newMillicores, boolean newFrozen, long nowNs, String why) {
            long nextFreezeNs = frozen && !newFrozen ? nowNs + FREEZE_SPACING_NS : mayFreezeNs;
            return new Loan(
                    newMillicores, newFrozen, nowNs, troubleNs, nextFreezeNs, ignoredUntilNs, firstStallPermille, why);
        }

        private Loan troubled(long nowNs) {
            return new Loan(millicores, frozen, sinceNs, nowNs, mayFreezeNs, ignoredUntilNs, firstStallPermille, cause);
        }

        private Loan judgedAgainst(long permille) {
            return new Loan(millicores, frozen, sinceNs, troubleNs, mayFreezeNs, ignoredUntilNs, permille, cause);
        }

        private Loan ignoring(Stall stall, long nowNs) {
            Map<String, Long> ignored = new HashMap<>(ignoredUntilNs);
            ignored.values().removeIf(untilNs -> nowNs - untilNs >= 0);
            ignored.put(stall.source(), nowNs + IGNORE_NS);
            return new Loan(millicores, frozen, sinceNs, troubleNs, mayFreezeNs, Map.copyOf(ignored), 0, cause);
        }

        private @Nullable Stall worstNotIgnored(List<Stall> stalls, long nowNs) {
            for (Stall stall : stalls) {
                if (nowNs - ignoredUntilNs.getOrDefault(stall.source(), nowNs) >= 0) {
                    return stall;
                }
            }
            return null;
        }
    }

    /** Everything there is: the kernel's idle class keeps batch out of the way until a reading says otherwise. */
    public Loan opening(long nowNs) {
        return new Loan(
                capacity.millicores(), false, nowNs, nowNs - HOLD_NS, nowNs, Map.of(), 0, "nothing is squeezed");
    }

    /** All of a new budget. The last freeze and the ignored stalls are remembered. */
    public Loan reopened(Loan loan, long nowNs) {
        return loan.changed(capacity.millicores(), false, nowNs, "its budget changed");
    }

    /** @param reading null when the samples are missing */
    public Loan next(Loan loan, @Nullable Reading reading, Ceiling ceiling, long nowNs) {
        if (reading == null) {
            boolean settled = loan.millicores() == FLOOR_MILLICORES && !loan.frozen();
            return (settled ? loan : loan.changed(FLOOR_MILLICORES, false, nowNs, "CPU use could not be read"))
                    .troubled(nowNs);
        }
        Stall stall = loan.worstNotIgnored(reading.stalls(), nowNs);
        Ceiling most = ration(reading.protectedMillicores()).lower(ceiling);
        if (loan.frozen()) {
            return whileFrozen(stall == null ? loan : loan.troubled(nowNs), stall, nowNs);
        }
        if (stall != null) {
            return onStall(loan.troubled(nowNs), reading, stall, most.millicores(), nowNs);
        }
        return whileCalm(loan, most, nowNs);
    }

    private Loan whileCalm(Loan loan, Ceiling most, long nowNs) {
        if (most.millicores() < loan.millicores()) {
            return loan.changed(most.millicores(), false, nowNs, most.cause()).troubled(nowNs);
        }
        if (most.millicores() == loan.millicores()) {
            return most.millicores() < capacity.millicores() ? loan.troubled(nowNs) : loan;
        }
        return nowNs - loan.troubleNs() < HOLD_NS
                ? loan
                : loan.judgedAgainst(0)
                        .changed(
                                Math.min(most.millicores(), stepUp(loan.millicores())),
                                false,
                                nowNs,
                                "protected work is calm");
    }

    private Loan onStall(Loan loan, Reading reading, Stall stall, long most, long nowNs) {
        String cause = stall.source() + " waited for a CPU " + stall.permille() / 10 + "% of the time";
        if (loan.millicores() > FLOOR_MILLICORES) {
            return (loan.firstStallPermille() == 0 ? loan.judgedAgainst(stall.permille()) : loan)
                    .changed(Math.min(most, stepDown(loan.millicores())), false, nowNs, cause);
        }
        if (nowNs - loan.sinceNs() < ESCALATION_NS) {
            return loan;
        }
        if (stall.permille() > loan.firstStallPermille() * 3 / 4) {
            return loan.ignoring(stall, nowNs)
                    .changed(most, false, nowNs, "the squeeze did not help " + stall.source());
        }
        // A job that gets no CPU anyway is in nobody's way, and could not even reach the freezer.
        boolean freezeMayHelp = reading.batch().millicores() >= FLOOR_MILLICORES / 2;
        return maxFreezeNs > 0 && freezeMayHelp && nowNs - loan.mayFreezeNs() >= 0
                ? loan.changed(FLOOR_MILLICORES, true, nowNs, cause)
                : loan.ignoring(stall, nowNs);
    }

    private Loan whileFrozen(Loan loan, @Nullable Stall stall, long nowNs) {
        long frozenNs = nowNs - loan.sinceNs();
        if (stall != null && frozenNs >= ESCALATION_NS) {
            return loan.ignoring(stall, nowNs)
                    .changed(
                            FLOOR_MILLICORES, false, nowNs, "the stall of " + stall.source() + " outlasted the freeze");
        }
        if (frozenNs >= maxFreezeNs) {
            return loan.changed(FLOOR_MILLICORES, false, nowNs, "the freeze reached guard.maxFreeze");
        }
        return nowNs - loan.troubleNs() < HOLD_NS
                ? loan
                : loan.changed(FLOOR_MILLICORES, false, nowNs, "the stall ended");
    }

    /** Under a quota batch draws on the same time, whatever its priority. A tenth is kept in hand, in twentieths. */
    private Ceiling ration(long protectedMillicores) {
        if (!capacity.isQuotaLimited()) {
            return new Ceiling(capacity.millicores(), "its budget changed");
        }
        long step = Math.max(1, capacity.millicores() / 20);
        return new Ceiling(
                Math.max(FLOOR_MILLICORES, (capacity.millicores() - protectedMillicores) / step * step - 2 * step),
                "protected work uses " + Amounts.cpu(protectedMillicores) + " of " + Amounts.cpu(capacity.millicores())
                        + " CPUs");
    }

    /** Above one CPU a step is whole CPUs, so that it can be taken where there is no quota. */
    private static long stepDown(long millicores) {
        return millicores >= 2000 ? millicores / 2000 * 1000 : Math.max(FLOOR_MILLICORES, millicores / 2);
    }

    private long stepUp(long millicores) {
        return millicores < 1000
                ? Math.min(1000, millicores * 2)
                : millicores + Math.max(1, capacity.millicores() / 8000) * 1000;
    }
}
