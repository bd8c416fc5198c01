package io.ullage.agent.guard.cpu;

import io.ullage.agent.guard.Budget;
import io.ullage.agent.guard.EventBackoff;
import io.ullage.agent.guard.GuardContext;
import io.ullage.agent.guard.Loans;
import io.ullage.agent.guard.ResourceGuard;
import io.ullage.agent.guard.Sensor;
import io.ullage.agent.guard.Tick;
import io.ullage.core.lending.BatchCpuSelector;
import io.ullage.core.lending.BusyCores;
import io.ullage.core.lending.Capacity;
import io.ullage.core.lending.CpuBoost;
import io.ullage.core.lending.CpuControls;
import io.ullage.core.lending.CpuFloor;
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

/**
 * Squeezes batch's CPU where the kernel's idle class is not enough: under a quota, on SMT siblings, for an objective,
 * and where there is no such class. It also keeps batch from starving. Its writes are quick, so it makes them on the
 * guard's thread.
 */
public final class CpuGuard implements ResourceGuard<CpuLending.Reading, CpuGuard.State> {
    /** How long the loan stands while there is no reading. */
    private static final long MAX_AGE_NS = TimeUnit.SECONDS.toNanos(1);

    /** How long a loan must stand before its growth is logged. */
    private static final long SETTLED_NS = TimeUnit.MILLISECONDS.toNanos(250);

    /** Most programs count their CPUs as they start, so a new job sees no squeeze for this long. */
    private static final long ARRIVAL_NS = TimeUnit.SECONDS.toNanos(2);

    /** A stream of short jobs must not keep every squeeze lifted. */
    private static final long ARRIVAL_SPACING_NS = TimeUnit.SECONDS.toNanos(10);

    /** The policies that move in seconds. */
    record Demands(BusyCores cores, CpuFloor floor, Objectives objectives) {
        static final Demands NONE = new Demands(BusyCores.NONE, CpuFloor.UNNEEDED, Objectives.NONE);

        CpuLending.Ceiling ceiling(IdSet allowed) {
            return cores.ceiling(allowed).lower(objectives.ceiling());
        }
    }

    /** @param enforced the part of the latest budget that is known to be in force */
    public record State(
            CpuLending.Loan loan,
            CpuLimits limits,
            Capacity enforced,
            CpuLimits resting,
            CpuBoost boost,
            Demands demands) {}

    private final GuardContext context;
    private final Sensor<CpuLending.Reading> sensor;
    private final AtomicBoolean expectsDrift = new AtomicBoolean();
    private final EventBackoff squeezes = new EventBackoff(Duration.ofMinutes(1));
    private final CpuControls controls;
    private BatchCpuSelector selector;
    private boolean polls;
    private long paceNs = Long.MAX_VALUE;
    private int jobs;
    private long arrivalNs;
    private long readNs;
    private long verifiedNs;
    private long loggedMillicores = Long.MAX_VALUE;
    private int unloggedSqueezes;

    public CpuGuard(GuardContext context, Sensor<CpuLending.Reading> sensor) {
        this.context = context;
        this.sensor = sensor;
        controls = context.controls().cpuControls();
        selector = new BatchCpuSelector(List.of(), controls);
        polls = !controls.idleClass();
    }

    @Override
    public void wakeWith(Runnable tickNow) {
        sensor.wakeWith(tickNow);
    }

    private static CpuLending policy(Budget budget) {
        // The thaw comes at a tick, and must not come late.
        return new CpuLending(
                budget.capacity(),
                budget.settings().maxFreeze().toNanos()
                        - budget.settings().interval().toNanos());
    }

    private CpuLimits limitsFor(CpuLending.Loan loan, Demands demands, Budget budget, long nowNs) {
        CpuLimits limits = nowNs - arrivalNs < ARRIVAL_NS
                ? selector.limits(
                        policy(budget).opening(nowNs), budget.capacity().cpus(), BusyCores.NONE, new long[0])
                : selector.limits(loan, budget.capacity().cpus(), demands.cores(), budget.protectedMillicoresByCpu());
        return limits.weighing(demands.floor().weightMillicores());
    }

    private CpuLimits restingLimits(Budget budget) {
        Capacity all = budget.unadvised();
        return selector.limits(new CpuLending(all, 0).opening(0), all.cpus(), BusyCores.NONE, new long[0]);
    }

    @Override
    public State open(Tick tick) {
        Budget budget = tick.budget();
        selector = new BatchCpuSelector(budget.cores(), controls);
        readNs = tick.nowNs();
        verifiedNs = tick.nowNs();
        arrivalNs = tick.nowNs() - ARRIVAL_SPACING_NS;
        jobs = budget.batchJobs();
        CpuLending.Loan loan = policy(budget).opening(tick.nowNs());
        return new State(
                loan,
                limitsFor(loan, Demands.NONE, budget, tick.nowNs()),
                budget.capacity(),
                restingLimits(budget),
                CpuBoost.NONE,
                Demands.NONE);
    }

    @Override
    public void start(State state, Tick tick) {
        // This warms up, so that the first real squeeze does not wait for its classes to load.
        var stalled = new CpuLending.Reading(0, 0, List.of(new CpuLending.Stall("", 0)));
        limitsFor(
                policy(tick.budget()).next(state.loan(), stalled, CpuLending.Ceiling.NONE, tick.nowNs()),
                Demands.NONE,
                tick.budget(),
                tick.nowNs());
        write(state, tick.nowNs());
        sensor.start();
    }

    /** Returns whether the kernel had other limits. */
    private boolean write(State state, long nowNs) {
        context.failures().attempt(() -> context.controls().restAt(state.resting()));
        boolean wrote = context.controls().limitCpu(state.limits(), state.boost());
        paceNs = context.controls().paceCpu(nowNs);
        return wrote;
    }

    /** The new owner of a CPU, a new job, or a victim that needs a CPU to exit may be waiting. */
    @Override
    public State follow(State state, Budget budget, long nowNs) {
        boolean resized = !budget.capacity().equals(state.enforced());
        boolean lifts = noteArrival(state, budget, nowNs);
        if (!resized && !lifts && budget.boost() == state.boost()) {
            return state;
        }
        CpuLending.Loan loan = state.loan();
        Demands demands = state.demands();
        if (resized) {
            selector = new BatchCpuSelector(budget.cores(), controls);
            // A squeeze stays as tight as it is.
            boolean squeezed = loan.millicores()
                    < Math.min(state.enforced().millicores(), budget.capacity().millicores());
            loan = squeezed ? loan : policy(budget).reopened(loan, nowNs);
            demands = new Demands(
                    nextCores(demands, budget, nowNs), demands.floor().underLargerLoan(), demands.objectives());
        }
        CpuLimits limits = resized || lifts ? limitsFor(loan, demands, budget, nowNs) : state.limits();
        var next = new State(loan, limits, budget.capacity(), restingLimits(budget), budget.boost(), demands);
        expectsDrift.set(true);
        write(next, nowNs);
        return next;
    }

    /** Returns whether a squeeze is to be lifted for a job that has arrived. */
    private boolean noteArrival(State state, Budget budget, long nowNs) {
        boolean lifts = budget.batchJobs() > jobs
                && (state.loan().millicores() < state.enforced().millicores() * 4 / 5
                        || !state.demands().cores().taken().isEmpty())
                && nowNs - arrivalNs >= ARRIVAL_SPACING_NS;
        jobs = budget.batchJobs();
        arrivalNs = lifts ? nowNs : arrivalNs;
        return lifts;
    }

    /** The average over a long pause of the agent says nothing about now. */
    @Override
    public CpuLending.@Nullable Reading read(Tick tick) {
        if (!tick.budget().batchRuns() && tick.budget().settings().objectives().isEmpty()) {
            readNs = tick.nowNs();
            return null;
        }
        boolean wasHeld = context.runtime().nowNs() - tick.sinceNs() >= 2 * RESTING_PERIOD_NS;
        CpuLending.Reading reading = sensor.read(tick);
        // Such a pause does not make the files stale: they get a second from its end.
        readNs = reading != null || wasHeld ? tick.nowNs() : readNs;
        polls = reading == null ? polls : reading.polled();
        return wasHeld ? null : reading;
    }

    @Override
    public State decide(State state, CpuLending.@Nullable Reading reading, Tick tick) {
        Budget budget = tick.budget();
        CpuLending.Loan before = state.loan();
        Demands demands = nextDemands(state.demands(), reading, tick);
        CpuLending.Loan loan = nextLoan(before, reading, demands, tick);
        if (loan.millicores() > before.millicores()) {
            demands = new Demands(demands.cores(), demands.floor().underLargerLoan(), demands.objectives());
        }
        // Where the loan chooses CPUs by their load, it is asked only at a change, so that batch does not wander.
        boolean stands = !controls.quota() && !differ(before, loan) && tick.sinceNs() - arrivalNs >= ARRIVAL_NS;
        CpuLimits limits = stands ? state.limits() : limitsFor(loan, demands, budget, tick.nowNs());
        return new State(loan, limits, state.enforced(), restingLimits(budget), state.boost(), demands);
    }

    private Demands nextDemands(Demands before, CpuLending.@Nullable Reading reading, Tick tick) {
        Budget budget = tick.budget();
        Objectives objectives = reading != null
                ? before.objectives().next(budget, reading)
                : budget.settings().objectives().isEmpty() ? Objectives.NONE : before.objectives();
        if (!budget.batchRuns()) {
            return new Demands(BusyCores.NONE, CpuFloor.UNNEEDED, objectives);
        }
        CpuFloor floor = reading != null && controls.weight()
                ? before.floor().next(reading, tick.elapsedNs())
                : CpuFloor.UNNEEDED;
        return new Demands(nextCores(before, budget, tick.nowNs()), floor, objectives);
    }

    private static BusyCores nextCores(Demands before, Budget budget, long nowNs) {
        return before.cores().next(budget.cores(), budget.capacity().cpus(), budget.protectedMillicoresByCpu(), nowNs);
    }

    private CpuLending.Loan nextLoan(
            CpuLending.Loan before, CpuLending.@Nullable Reading reading, Demands demands, Tick tick) {
        Budget budget = tick.budget();
        if (!budget.batchRuns()) {
            boolean whole = before.millicores() == budget.capacity().millicores() && !before.frozen();
            return whole ? before : policy(budget).opening(tick.nowNs());
        }
        // Where the kernel needs no help, a missing reading is no reason to squeeze.
        boolean canWait =
                reading == null && !before.frozen() && (tick.nowNs() - readNs < MAX_AGE_NS || !needsEveryTick(budget));
        return canWait
                ? before
                : policy(budget)
                        .next(before, reading, demands.ceiling(budget.capacity().cpus()), tick.nowNs());
    }

    private boolean needsEveryTick(Budget budget) {
        return budget.capacity().millicores() > CpuLending.FLOOR_MILLICORES
                && (polls || budget.capacity().isQuotaLimited());
    }

    @Override
    public long periodNs(State state, Budget budget) {
        if (!budget.batchRuns()) {
            return RESTING_PERIOD_NS;
        }
        long due = Math.min(
                budget.capacity().millicores(),
                state.demands().ceiling(budget.capacity().cpus()).millicores());
        boolean moves =
                needsEveryTick(budget) || state.loan().frozen() || state.loan().millicores() != due;
        return Math.min(paceNs, moves ? budget.settings().interval().toNanos() : CpuFloor.PERIOD_NS);
    }

    private static boolean differ(CpuLending.Loan one, CpuLending.Loan other) {
        return one.millicores() != other.millicores() || one.frozen() != other.frozen();
    }

    @Override
    public void apply(State before, State after, Tick tick) {
        boolean expected = expectsDrift.getAndSet(false)
                || !before.limits().equals(after.limits())
                || !before.resting().equals(after.resting());
        if (!expected && tick.nowNs() - verifiedNs < VERIFY_NS * 9 / 10) {
            paceNs = context.controls().paceCpu(tick.nowNs());
            return;
        }
        verifiedNs = tick.nowNs() - VERIFY_NS; // If the write fails, the next tick tries again.
        boolean wrote = write(after, tick.nowNs());
        verifiedNs = tick.nowNs();
        if (after.loan().millicores() < before.loan().millicores()) {
            // A guard that was asleep had nothing to react to before it was woken.
            long sinceNs = needsEveryTick(tick.budget()) ? tick.sinceNs() : tick.nowNs();
            context.reactions().squeezed("cpu", context.runtime().nowNs() - sinceNs);
        } else if (wrote && !expected) {
            context.log(
                    Event.Kind.REPAIRED,
                    "something else changed batch's CPU limits; they are as the guard set them again");
        }
    }

    /** The loan can change fifty times a second, so only some of its steps are logged. */
    @Override
    public void describe(State before, State after, Tick tick) {
        after.demands().objectives().eventsSince(before.demands().objectives()).forEach(context.log());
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
        return all.withCpu(
                state.loan(),
                state.limits(),
                state.enforced().cpus(),
                state.resting(),
                state.demands().objectives().byService());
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
        CpuLimits resting = restingLimits(tick.budget());
        var relaxed = new State(loan, resting, all, resting, CpuBoost.NONE, Demands.NONE);
        context.controls().restAt(resting);
        context.controls().limitCpu(resting, CpuBoost.NONE);

        return relaxed;
    }
}
