package io.ullage.agent.guard;

import io.ullage.agent.state.EventSink;
import io.ullage.agent.threads.AgentRuntime;
import io.ullage.agent.threads.DutyCycle;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** Runs some resources' guards on one thread, so that they share a wake-up and a sweep. */
final class GuardLoop {
    /** However many signals come, ticks are this far apart, so that rates mean something and the cost is bounded. */
    private static final long SHORTEST_PERIOD_NS = TimeUnit.MILLISECONDS.toNanos(5);

    /** A guard and its latest loan. */
    private final class Slot<R, L> {
        final ResourceGuard<R, L> guard;
        L loan;

        Slot(ResourceGuard<R, L> guard, Tick tick) {
            this.guard = guard;
            loan = guard.open(tick);
            publish();
        }

        void start(Tick tick) {
            guard.start(loan, tick);
        }

        void follow(Budget budget, long nowNs) {
            set(guard.follow(loan, budget, nowNs));
        }

        void tick(Tick tick) {
            L before = loan;
            set(guard.decide(before, guard.read(tick), tick));
            events.attempt(() -> guard.apply(before, loan, tick));
            guard.describe(before, loan, tick);
        }

        long periodNs(Budget budget) {
            return guard.periodNs(loan, budget);
        }

        void stop(Tick tick) {
            set(guard.stop(loan, tick));
        }

        private void set(L next) {
            if (!next.equals(loan)) {
                loan = next;
                publish();
            }
        }

        private void publish() {
            loans.accept(all -> guard.publish(loan, all));
        }
    }

    private final AgentRuntime runtime;
    private final Supplier<Budget> budgets;
    private final Consumer<UnaryOperator<Loans>> loans;
    private final EventSink events;
    private final List<Slot<?, ?>> slots = new ArrayList<>();
    private final DutyCycle thread;
    private volatile boolean signalled;
    private boolean favoured;
    private long tickedNs;

    /** @param loans takes each change to what the rest of the agent sees */
    GuardLoop(
            String name,
            AgentRuntime runtime,
            Supplier<Budget> budgets,
            Consumer<UnaryOperator<Loans>> loans,
            EventSink events) {
        this.runtime = runtime;
        this.budgets = budgets;
        this.loans = loans;
        this.events = events;
        thread = runtime.dutyCycle(name, this::step, events::addFailure);
        tickedNs = runtime.nowNs();
    }

    void add(ResourceGuard<?, ?> guard) {
        guard.wakeWith(this::tickNow);
        slots.add(new Slot<>(guard, new Tick(budgets.get(), tickedNs, tickedNs)));
    }

    void start() {
        slots.forEach(slot -> slot.start(new Tick(budgets.get(), tickedNs, tickedNs)));
        thread.start();
    }

    /** Has the guards follow a new budget. */
    void wake() {
        thread.wake();
    }

    private void tickNow() {
        signalled = true;
        thread.wake();
    }

    void onExit() {
        slots.forEach(slot -> slot.guard.onExit());
    }

    void expectDrift() {
        slots.forEach(slot -> slot.guard.expectDrift());
    }

    private long step(long nowNs) {
        if (!favoured) {
            favoured = true;
            runtime.favourThisThread();
        }
        Budget budget = budgets.get();
        slots.forEach(slot -> events.attempt(() -> slot.follow(budget, nowNs)));
        if (nowNs - tickedNs >= periodNs(budget)) {
            signalled = false;
            var tick = new Tick(budget, nowNs, tickedNs);
            tickedNs = nowNs;
            slots.forEach(slot -> events.attempt(() -> slot.tick(tick)));
        }
        return tickedNs + periodNs(budget);
    }

    private long periodNs(Budget budget) {
        long shortestNs = signalled ? SHORTEST_PERIOD_NS : ResourceGuard.RESTING_PERIOD_NS;
        for (Slot<?, ?> slot : slots) {
            shortestNs = Math.min(shortestNs, slot.periodNs(budget));
        }
        return shortestNs;
    }

    void stop() {
        thread.close();
        var tick = new Tick(budgets.get(), runtime.nowNs(), tickedNs);
        slots.forEach(slot -> events.attempt(() -> slot.stop(tick)));
    }
}
