package io.ullage.agent.threads;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.agrona.concurrent.Agent;
import org.agrona.concurrent.AgentRunner;
import org.agrona.concurrent.IdleStrategy;

/** A thread that sleeps until it is next due or is woken. A failure costs one step, and never the thread. */
public final class DutyCycle implements AutoCloseable {
    private static final long RETRY_NS = TimeUnit.MILLISECONDS.toNanos(100);

    /** One round of work. It may be called early. */
    public interface Step {
        /** Returns when the next is due. */
        long run(long nowNs);
    }

    private final String name;
    private final Step step;
    private final Consumer<Throwable> errors;
    private final AgentRunner runner;
    // The permit of unpark alone would not do: a lock taken during a step can use it up.
    private volatile boolean woken;
    private volatile boolean closing;
    private long dueNs;

    public DutyCycle(String name, Step step, Consumer<Throwable> errors) {
        this.name = name;
        this.step = step;
        this.errors = errors;
        var loop = new Loop();
        runner = new AgentRunner(loop, errors::accept, null, loop);
    }

    public void start() {
        AgentRunner.startOnThread(runner, Worker::daemon);
    }

    public void wake() {
        woken = true;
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
            if (!woken && !closing) {
                LockSupport.parkNanos(dueNs - System.nanoTime());
            }
        }

        @Override
        public void reset() {}
    }
}
