package io.ullage.agent.guard;

import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Guards one resource. At each tick it reads, decides, applies and describes, in that order. A failure costs it that
 * tick, and costs the other resources nothing. It is called on one thread at a time, but for {@link #onExit} and
 * {@link #expectDrift}.
 *
 * @param <R> a reading
 * @param <L> a loan, with all that the next decision needs to remember
 */
public interface ResourceGuard<R, L> {
    /** How often limits that have not changed are compared with the kernel's. */
    long VERIFY_NS = TimeUnit.SECONDS.toNanos(1);

    /** The period of a guard that has no batch to watch. */
    long IDLE_PERIOD_NS = TimeUnit.MILLISECONDS.toNanos(250);

    /** The period of a guard that has nothing to do but check its limits, unless it is woken. */
    long RESTING_PERIOD_NS = VERIFY_NS;

    /** Takes, before {@link #open}, what any thread may run to bring this guard's next tick forward to now. */
    default void wakeWith(Runnable tickNow) {}

    /** Returns the first loan, and writes nothing. */
    L open(Tick tick);

    /** Puts the first loan in force. */
    default void start(L loan, Tick tick) {}

    /** Follows the budget between ticks and with no reading, for a change that someone is waiting for. */
    default L follow(L loan, Budget budget, long nowNs) {
        return loan;
    }

    /** Returns null if the figures are missing or cannot be true. */
    @Nullable
    R read(Tick tick);

    L decide(L loan, @Nullable R reading, Tick tick);

    /** Writes the limits. A write that can block belongs on another thread, unless this guard has its own. */
    void apply(L before, L after, Tick tick);

    /** Logs what a person would want to know of the change. */
    void describe(L before, L after, Tick tick);

    /** Adds this loan to what the rest of the agent sees. */
    default Loans publish(L loan, Loans all) {
        return all;
    }

    /**
     * Returns how long after the last tick it needs the next. Guards that share a thread tick together, at the soonest
     * that any of them asks for, so a tick can come early. It is asked again whenever the budget changes.
     */
    default long periodNs(L loan, Budget budget) {
        return budget.batchRuns() ? budget.settings().interval().toNanos() : IDLE_PERIOD_NS;
    }

    /** Says that a workload has ended. */
    default void onExit() {}

    /** Says that systemd may have written older limits, with no harm meant. */
    default void expectDrift() {}

    /** Ends its threads, and leaves batch with limits that are safe while no agent runs. Returns those. */
    L stop(L loan, Tick tick);
}
