package io.ullage.agent.guard.memory;

import io.ullage.agent.guard.Budget;
import io.ullage.agent.guard.EventBackoff;
import io.ullage.agent.guard.GuardContext;
import io.ullage.agent.guard.Loans;
import io.ullage.agent.guard.ResourceGuard;
import io.ullage.agent.guard.Sensor;
import io.ullage.agent.guard.Tick;
import io.ullage.core.failure.Failure;
import io.ullage.core.lending.MemoryLending;
import io.ullage.core.lending.MemoryLoan;
import io.ullage.core.lending.MemoryPace;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Event;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/** Lowers batch's memory cap as the services grow. The conductor relieves a shortage that the cap cannot. */
public final class MemoryGuard implements ResourceGuard<MemoryGuard.Reading, MemoryGuard.State> {
    /** How long readings may be missing before that is logged. */
    private static final long UNKNOWN_NS = TimeUnit.SECONDS.toNanos(3);

    /**
     * @param capacityBytes the budget's, or less if the machine has just lost memory
     * @param signalledBytes as for {@link MemoryPace#periodNs}
     */
    public record Reading(long capacityBytes, MemoryLending.Reading figures, long signalledBytes) {
        /** One from a kernel that signals nothing. */
        public Reading(long capacityBytes, MemoryLending.Reading figures) {
            this(capacityBytes, figures, 0);
        }
    }

    /** @param readNs when the tick began that gave this loan */
    public record State(MemoryLoan loan, long capacityBytes, long signalledBytes, long readNs) {}

    private final GuardContext context;
    private final Sensor<Reading> sensor;
    private final MemoryLimiter limiter;
    private final EventBackoff squeezes = new EventBackoff(Duration.ofMinutes(15));
    private int cpus;
    private volatile Runnable tickNow = () -> {};
    private @Nullable Budget readUnder;
    private long loggedBytes;
    private boolean squeezed;
    private long knownNs;
    private boolean loggedUnknown;

    public MemoryGuard(GuardContext context, Sensor<Reading> sensor) {
        this.context = context;
        this.sensor = sensor;
        limiter = new MemoryLimiter(context);
    }

    private MemoryLending policy(long capacityBytes, Budget budget) {
        return new MemoryLending(
                capacityBytes,
                MemoryLending.reserveOf(capacityBytes, budget.settings().memoryReserveBytes()),
                context.controls().throttlesMemory());
    }

    @Override
    public void wakeWith(Runnable tickNow) {
        this.tickNow = tickNow;
        sensor.wakeWith(tickNow);
    }

    @Override
    public State open(Tick tick) {
        Reading first = read(tick);
        if (first == null) {
            throw Failure.machineLacks("cannot read memory use from "
                    + tick.budget().sources().memory().counted().rows() + "; run 'ullage doctor'");
        }
        knownNs = tick.nowNs();
        cpus = tick.budget().cores().stream().mapToInt(IdSet::size).sum();
        return new State(
                policy(first.capacityBytes(), tick.budget()).opening(first.figures()),
                first.capacityBytes(),
                first.signalledBytes(),
                tick.nowNs());
    }

    @Override
    public void start(State state, Tick tick) {
        limiter.start(state.loan().limits(), tick.nowNs());
        sensor.start();
    }

    @Override
    public @Nullable Reading read(Tick tick) {
        readUnder = tick.budget();
        return sensor.read(tick);
    }

    @Override
    public State decide(State state, @Nullable Reading reading, Tick tick) {
        long capacityBytes = reading == null ? state.capacityBytes() : reading.capacityBytes();
        return new State(
                policy(capacityBytes, tick.budget()).next(state.loan(), reading == null ? null : reading.figures()),
                capacityBytes,
                reading == null ? 0 : reading.signalledBytes(),
                tick.nowNs());
    }

    @Override
    public void apply(State before, State after, Tick tick) {
        if (!after.loan().limits().equals(before.loan().limits())) {
            limiter.set(after.loan().limits(), before.readNs());
        }
    }

    @Override
    public void describe(State before, State after, Tick tick) {
        MemoryLoan loan = after.loan();
        if (loan.known()) {
            knownNs = tick.nowNs();
            loggedUnknown = false;
        } else if (!loggedUnknown && tick.nowNs() - knownNs > UNKNOWN_NS) {
            loggedUnknown = true;
            context.log(
                    Event.Kind.FAILED,
                    "the kernel's memory figures are missing or cannot be true, so the loan stands still and nobody is evicted for memory");
        }
        if (tick.budget().batchRuns()) {
            describeLoan(loan, loan.bytes() == before.loan().bytes(), tick.nowNs());
        } else {
            loggedBytes = loan.bytes();
        }
    }

    /** The loan follows every change in the services. It is logged only when it takes something from batch. */
    private void describeLoan(MemoryLoan loan, boolean settled, long nowNs) {
        long change = loan.bytes() - loggedBytes;
        if (loan.batch().usage() > loan.bytes() && change <= -loan.reserveBytes() && squeezes.tryAcquire(nowNs)) {
            log(Event.Kind.SQUEEZED, loan);
        } else if (squeezed && settled && change >= loan.reserveBytes()) {
            log(Event.Kind.RELAXED, loan);
        } else if (!squeezed) {
            loggedBytes = Math.max(loggedBytes, loan.bytes());
        }
    }

    private void log(Event.Kind kind, MemoryLoan loan) {
        squeezed = kind == Event.Kind.SQUEEZED;
        loggedBytes = loan.bytes();
        context.log(
                kind,
                "batch may hold " + Amounts.bytes(loan.bytes()) + " of memory: protected work needs "
                        + Amounts.bytes(loan.neededBytes()));
    }

    @Override
    public Loans publish(State state, Loans all) {
        return all.withMemory(state.loan(), state.readNs());
    }

    /** With no batch there is nothing to guard, and the loan is kept only for admission and for people. */
    @Override
    public long periodNs(State state, Budget budget) {
        long intervalNs = budget.settings().interval().toNanos();
        if (!isReadUnder(budget)) {
            return intervalNs;
        }
        var pace = new MemoryPace(cpus, context.controls().throttlesMemory());
        return budget.batchRuns()
                ? Math.max(intervalNs, pace.periodNs(state.loan(), state.signalledBytes()))
                : RESTING_PERIOD_NS;
    }

    /** The slack of a loan says nothing once its terms have changed. */
    private boolean isReadUnder(Budget budget) {
        return readUnder != null
                && readUnder.batchRuns() == budget.batchRuns()
                && readUnder.capacity().memoryBytes() == budget.capacity().memoryBytes()
                && readUnder.settings().equals(budget.settings())
                && readUnder.sources().equals(budget.sources());
    }

    @Override
    public void onExit() {
        tickNow.run();
    }

    @Override
    public void expectDrift() {
        limiter.recheck();
    }

    /** Batch keeps its cap, but is no longer throttled below it. */
    @Override
    public State stop(State state, Tick tick) {
        CloseHelper.closeAll(sensor, limiter);
        MemoryLoan left = MemoryLoan.unread(Math.max(state.loan().limits().maxBytes(), limiter.capInForce()), 0);
        context.failures().attempt(() -> context.controls().limitMemory(left.limits()));
        return new State(left, state.capacityBytes(), 0, tick.nowNs());
    }
}
