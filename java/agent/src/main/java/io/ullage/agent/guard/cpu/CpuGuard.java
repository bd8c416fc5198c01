package io.ullage.agent.guard.cpu;

import io.ullage.agent.guard.Budget;
import io.ullage.agent.guard.EventBackoff;
import io.ullage.agent.guard.GuardContext;
import io.ullage.agent.guard.Loans;
import io.ullage.agent.guard.ResourceGuard;
import io.ullage.agent.guard.Sensor;
import io.ullage.agent.guard.Tick;
import io.ullage.core.lending.BatchCpuSelector;
import io.ullage.core.lending.Capacity;
import io.ullage.core.lending.CpuBoost;
import io.ullage.core.lending.CpuLending;
import io.ullage.core.lending.CpuLimits;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Event;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Squeezes batch's CPUs while the services need them. Its writes are quick, so it makes them on the guard's thread. */
public final class CpuGuard implements ResourceGuard<CpuLending.Reading, CpuGuard.State> {
    /** How long the loan stands while there is no reading. */
    private static final long MAX_AGE_NS = TimeUnit.SECONDS.toNanos(1);

    /** How long a loan must stand before its growth is logged. */
    private static final long SETTLED_NS = TimeUnit.MILLISECONDS.toNanos(250);

    /** @param enforced the part of the latest budget that is known to be in force */
    public record State(CpuLending.Loan loan, CpuLimits limits, Capacity enforced, CpuBoost boost) {}

    private final GuardContext context;
    private final Sensor<CpuLending.Reading> sensor;
    private final AtomicBoolean expectsDrift = new AtomicBoolean();
    private final EventBackoff squeezes = new EventBackoff(Duration.ofMinutes(1));
    private BatchCpuSelector selector = new BatchCpuSelector(List.of());
    private long readNs;
    private long verifiedNs;
    private long loggedMillicores = Long.MAX_VALUE;
    private int unloggedSqueezes;

    public CpuGuard(GuardContext context, Sensor<CpuLending.Reading> sensor) {
        this.context = context;
        this.sensor = sensor;
    }

    private static CpuLending policy(Budget budget) {
        // The thaw comes at a tick, and must not come late.
        return new CpuLending(
                budget.capacity(),
                budget.settings().maxFreeze().toNanos()
                        - budget.settings().interval().toNanos());
    }

    private CpuLimits limitsFor(CpuLending.Loan loan, Budget budget) {
        return selector.limits(loan, budget.capacity().cpus(), budget.protectedMillicoresByCpu());
    }

    @Override
    public State open(Tick tick) {
        selector = new BatchCpuSelector(tick.budget().cores());
        readNs = tick.nowNs();
        verifiedNs = tick.nowNs();
        CpuLending.Loan loan = policy(tick.budget()).opening(tick.nowNs());
        return new State(loan, limitsFor(loan, tick.budget()), tick.budget().capacity(), CpuBoost.NONE);
    }

    @Override
    public void start(State state, Tick tick) {
        // This warms up, so that the first real squeeze does not wait for its classes to load.
        var stalled = new CpuLending.Reading(0, 0, List.of(new CpuLending.Stall("", 0)));
        limitsFor(policy(tick.budget()).next(state.loan(), stalled, tick.nowNs()), tick.budget());
        context.controls().limitCpu(state.limits(), state.boost());
        sensor.start();
    }

    /**
     * The new owner of a CPU, or a victim that needs one to exit, may be waiting. A squeeze stays as tight as it is.
     */
    @Override
    public State follow(State state, Budget budget, long nowNs) {
        boolean resized = !budget.capacity().equals(state.enforced());
        if (!resized && budget.boost() == state.boost()) {
            return state;
        }
        CpuLending.Loan loan = state.loan();
        if (resized) {
            selector = new BatchCpuSelector(budget.cores());
            boolean squeezed = loan.millicores()
                    < Math.min(state.enforced().millicores(), budget.capacity().millicores());
            loan = squeezed ? loan : policy(budget).reopened(loan, nowNs);
        }
        var next =
                new State(loan, resized ? limitsFor(loan, budget) : state.limits(), budget.capacity(), budget.boost());
        expectsDrift.set(true);
        context.controls().limitCpu(next.limits(), next.boost());
        return next;
    }

    /** The average over a long pause says nothing about now. */
    @Override
    public CpuLending.@Nullable Reading read(Tick tick) {
        if (!tick.budget().batchRuns()) {
            readNs = tick.nowNs();
            return null;
        }
        long spanNs = context.runtime().nowNs() - tick.sinceNs();
        CpuLending.Reading reading = spanNs >= IDLE_PERIOD_NS ? null : sensor.read(tick);
        // A pause of the agent itself does not make the files stale: they get a second from its end.
        readNs = reading != null || spanNs >= MAX_AGE_NS ? tick.nowNs() : readNs;
        return reading;
    }

    @Override
    public State decide(State state, CpuLending.@Nullable Reading reading, Tick tick) {
        CpuLending.Loan before = state.loan();
        CpuLending.Loan loan;
        if (!tick.budget().batchRuns()) {
            boolean whole = before.millicores() == tick.budget().capacity().millicores() && !before.frozen();
            loan = whole ? before : policy(tick.budget()).opening(tick.nowNs());
        } else {
            boolean canWait = reading == null && tick.nowNs() - readNs < MAX_AGE_NS && !before.frozen();
            loan = canWait ? before : policy(tick.budget()).next(before, reading, tick.nowNs());
        }
        return new State(
                loan,
                differ(before, loan) ? limitsFor(loan, tick.budget()) : state.limits(),
                state.enforced(),
                state.boost());
    }

    private static boolean differ(CpuLending.Loan one, CpuLending.Loan other) {
        return one.millicores() != other.millicores() || one.frozen() != other.frozen();
    }

    @Override
    public void apply(State before, State after, Tick tick) {
        boolean expected = expectsDrift.getAndSet(false) || differ(before.loan(), after.loan());
        if (!expected && tick.nowNs() - verifiedNs < VERIFY_NS) {
            return;
        }
        verifiedNs = tick.nowNs() - VERIFY_NS; // If the write fails, the next tick tries again.
        boolean wrote = context.controls().limitCpu(after.limits(), after.boost());
        verifiedNs = tick.nowNs();
        if (after.loan().millicores() < before.loan().millicores()) {
            context.reactions().squeezed("cpu", context.runtime().nowNs() - tick.sinceNs());
        } else if (wrote && !expected) {
            context.log(
                    Event.Kind.REPAIRED,
                    "something else changed batch's CPU limits; they are as the guard set them again");
        }
    }

    /** The loan can change fifty times a second, so only some of its steps are logged. */
    @Override
    public void describe(State before, State after, Tick tick) {
        CpuLending.Loan loan = after.loan();
        if (before.loan().frozen() != loan.frozen()) {
            context.log(
                    loan.frozen() ? Event.Kind.SQUEEZED : Event.Kind.RELAXED,
                    "batch is " + (loan.frozen() ? "frozen: " : "thawed: ") + loan.cause());
        } else if (loan.millicores() < before.loan().millicores()) {
            describeSqueeze(after, tick.nowNs());
        } else if (loan.millicores() > loggedMillicores && tick.nowNs() - loan.sinceNs() > SETTLED_NS) {
            context.log(Event.Kind.RELAXED, inWords(after));
            loggedMillicores = Long.MAX_VALUE;
        }
    }

    private void describeSqueeze(State state, long nowNs) {
        if (squeezes.tryAcquire(nowNs)) {
            context.log(
                    Event.Kind.SQUEEZED,
                    inWords(state) + (unloggedSqueezes == 0 ? "" : " (after " + unloggedSqueezes + " more squeezes)"));
            loggedMillicores = state.loan().millicores();
            unloggedSqueezes = 0;
        } else {
            unloggedSqueezes++;
        }
    }

    private static String inWords(State state) {
        IdSet cpus = state.limits().cpus();
        return "batch may use " + Amounts.cpu(Math.min(state.loan().millicores(), cpus.size() * 1000L)) + " CPU, on "
                + cpus + ": " + state.loan().cause();
    }

    @Override
    public Loans publish(State state, Loans all) {
        return all.withCpu(state.loan(), state.limits(), state.enforced().cpus());
    }

    @Override
    public void expectDrift() {
        expectsDrift.set(true);
    }

    /** Batch keeps the lowest priority, but is neither frozen nor squeezed. */
    @Override
    public State stop(State state, Tick tick) {
        sensor.close();
        Capacity all = tick.budget().unadvised();
        CpuLending.Loan loan = new CpuLending(all, 0).opening(tick.nowNs());
        var relaxed = new State(loan, selector.limits(loan, all.cpus(), new long[0]), all, CpuBoost.NONE);
        context.controls().limitCpu(relaxed.limits(), relaxed.boost());
        return relaxed;
    }
}
