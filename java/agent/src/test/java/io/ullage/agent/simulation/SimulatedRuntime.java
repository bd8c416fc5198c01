package io.ullage.agent.simulation;

import io.ullage.agent.threads.AgentRuntime;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.agent.threads.Worker;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/**
 * Runs all of an agent's threads on the caller's, on a clock that moves only here. A seed chooses which of those that
 * are ready goes next, and which of them stall. A thread that blocks lets the others run inside its call.
 */
public final class SimulatedRuntime implements AgentRuntime {
    private static final long NEVER = Long.MAX_VALUE;
    private static final long LONGEST_STEP_NS = TimeUnit.MICROSECONDS.toNanos(50);
    private static final long LONGEST_STALL_NS = TimeUnit.MILLISECONDS.toNanos(60);

    private final class SimulatedThread implements DutyCycle, Worker {
        final String name;
        final Deque<Runnable> tasks = new ArrayDeque<>();
        final DutyCycle.Step step;
        final Consumer<Throwable> errors;
        long dueNs = NEVER;
        long stalledUntilNs;
        boolean blocked;
        boolean woken;

        SimulatedThread(String name, DutyCycle.Step step, Consumer<Throwable> errors) {
            this.name = name;
            this.step = step;
            this.errors = errors;
            threads.add(this);
        }

        long readyNs() {
            boolean hasWork = !tasks.isEmpty() || (woken && dueNs != NEVER);
            return blocked ? NEVER : Math.max(stalledUntilNs, hasWork ? 0 : dueNs);
        }

        void run() {
            if (step == null) {
                tasks.removeFirst().run();
                return;
            }
            woken = false;
            dueNs = nowNs + RETRY_NS;
            try {
                dueNs = step.run(nowNs);
            } catch (RuntimeException e) {
                errors.accept(e);
            }
        }

        @Override
        public void start() {
            dueNs = nowNs;
        }

        @Override
        public void wake() {
            woken = true;
        }

        @Override
        public void execute(Runnable task) {
            tasks.add(task);
        }

        @Override
        public void runUnlessBusy(Runnable task) {
            tasks.add(task);
        }

        @Override
        public void closeWithin(Duration timeout) {
            threads.remove(this);
        }

        @Override
        public void close() {
            threads.remove(this);
        }
    }

    /** The share of steps after which a thread gets no CPU for a while. */
    public double stallChance;

    private final SplittableRandom random;
    private final List<SimulatedThread> threads = new ArrayList<>();
    private SimulatedThread current;
    private long nowNs = TimeUnit.HOURS.toNanos(1);
    private boolean killed;

    public SimulatedRuntime(SplittableRandom random) {
        this.random = random;
    }

    public void runFor(Duration time) {
        await(time, () -> false);
    }

    /** It also returns, with false, once the agent has been killed. */
    @Override
    public boolean await(Duration limit, BooleanSupplier condition) {
        long endNs = nowNs + limit.toNanos();
        while (!condition.getAsBoolean()) {
            if (killed || nowNs >= endNs) {
                return false;
            }
            SimulatedThread next = null;
            int ready = 0;
            long soonestNs = endNs;
            for (SimulatedThread thread : threads) {
                long readyNs = thread.readyNs();
                soonestNs = Math.min(soonestNs, readyNs);
                next = readyNs <= nowNs && random.nextInt(++ready) == 0 ? thread : next;
            }
            if (next == null) {
                nowNs = soonestNs;
            } else {
                run(next);
            }
        }
        return true;
    }

    private void run(SimulatedThread thread) {
        SimulatedThread caller = current;
        current = thread;
        thread.blocked = true;
        nowNs += 1 + random.nextLong(LONGEST_STEP_NS);
        thread.run();
        thread.blocked = false;
        current = caller;
        if (random.nextDouble() < stallChance) {
            thread.stalledUntilNs = nowNs + random.nextLong(LONGEST_STALL_NS);
        }
    }

    /** Returns whether the caller runs on the thread of this name. */
    public boolean isOn(String name) {
        return current != null && current.name.equals(name);
    }

    /** Ends every thread but the named one, as SIGKILL would. The calls that are blocked return at once. */
    void killAllBut(String name) {
        threads.removeIf(thread -> !thread.name.equals(name));
        killed = true;
    }

    boolean isKilled() {
        return killed;
    }

    void revive() {
        killed = false;
    }

    @Override
    public long nowNs() {
        return nowNs;
    }

    @Override
    public Instant now() {
        return Instant.EPOCH.plusNanos(nowNs);
    }

    @Override
    public DutyCycle dutyCycle(String name, DutyCycle.Step step, Consumer<Throwable> errors) {
        return new SimulatedThread(name, step, errors);
    }

    @Override
    public Worker worker(String name) {
        return new SimulatedThread(name, null, null);
    }

    @Override
    public void favourThisThread() {}
}
