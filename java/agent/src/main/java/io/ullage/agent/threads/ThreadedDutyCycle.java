package io.ullage.agent.threads;

import io.ullage.linux.process.WakeupPreemption;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.agrona.concurrent.Agent;
import org.agrona.concurrent.AgentRunner;
import org.agrona.concurrent.IdleStrategy;

/** Runs a duty cycle on a thread of its own. Work that merely falls due lets a running service finish first. */
final class ThreadedDutyCycle implements DutyCycle {
    /** After a sleep this long, a step loses little by waiting for a service's time slice to end. */
    private static final long LONG_SLEEP_NS = TimeUnit.MILLISECONDS.toNanos(40);

    private final WakeupPreemption preemption = new WakeupPreemption();
    private final String name;
    private final Step step;
    private final Consumer<Throwable> errors;
    private final AgentRunner runner;
    // The permit of unpark alone would not do: a lock taken during a step can use it up.
    private volatile boolean woken;
    private volatile boolean closing;
    private long dueNs;

    ThreadedDutyCycle(String name, Step step, Consumer<Throwable> errors) {
        this.name = name;
        this.step = step;
        this.errors = errors;
        var loop = new Loop();
        runner = new AgentRunner(loop, errors::accept, null, loop);
    }

    @Override
    public void start() {
        AgentRunner.startOnThread(runner, ThreadedWorker::daemon);
    }

    @Override
    public void wake() {
        woken = true;
        preemption.enable();
        LockSupport.unpark(runner.thread());
    }

    @Override
    public void close() {
        // The runner would wait for the sleep to end.
        closing = true;
        wake();
        runner.close();
    }

    private final class Loop implements Agent, IdleStrategy {
        @Override
        public int doWork() {
            if (closing) {
                return 0;
            }
            woken = false;
            long nowNs = System.nanoTime();
            dueNs = nowNs + RETRY_NS;
            try {
                dueNs = step.run(nowNs);
            } catch (RuntimeException | Error e) {
                // The JDK throws an Error for a file of its own that it cannot open, as when descriptors run out.
                errors.accept(e);
            }
            return 0;
        }

        @Override
        public String roleName() {
            return name;
        }

        @Override
        public void idle(int workCount) {
            idle();
        }

        @Override
        public void idle() {
            if (!woken && dueNs - System.nanoTime() >= LONG_SLEEP_NS) {
                preemption.disableForThisThread();
            }
            if (!woken && !closing) {
                LockSupport.parkNanos(dueNs - System.nanoTime());
            }
            preemption.enable();
        }

        @Override
        public void reset() {}
    }
}
