package io.ullage.agent.guard.memory;

import static java.util.Objects.requireNonNull;

import io.ullage.agent.guard.GuardContext;
import io.ullage.agent.guard.ResourceGuard;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.core.lending.MemoryLimits;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.sampling.Field;
import io.ullage.core.workload.Event;
import io.ullage.ffi.LibC;
import io.ullage.linux.kernel.KernelError;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Writes batch's memory cap on a thread of its own, since the writer pays for the reclaim. The latest cap wins. */
final class MemoryLimiter implements AutoCloseable {
    private static final long RETRY_NS = TimeUnit.MILLISECONDS.toNanos(50);

    /** @param calmNs when the last reading was taken that did not call for it */
    private record Wanted(MemoryLimits limits, long calmNs) {}

    private final GuardContext context;
    private final DutyCycle thread;
    private final AtomicBoolean expectsDrift = new AtomicBoolean();
    private volatile @Nullable Wanted wanted;
    private MemoryLimits written = MemoryLimits.capOf(Field.UNKNOWN);

    MemoryLimiter(GuardContext context) {
        this.context = context;
        thread = context.runtime().dutyCycle("memory-limiter", this::step, context.failures()::addFailure);
    }

    /** Writes the first cap in the caller, so that it is in force before any job is admitted. */
    void start(MemoryLimits limits, long nowNs) {
        wanted = new Wanted(limits, nowNs);
        step(nowNs);
        thread.start();
    }

    void set(MemoryLimits limits, long calmNs) {
        wanted = new Wanted(limits, calmNs);
        thread.wake();
    }

    /** Someone may have written an older cap, with no harm meant. */
    void recheck() {
        expectsDrift.set(true);
        thread.wake();
    }

    /** Returns the last cap that the kernel took. Call it only after {@link #close}. */
    long capInForce() {
        return written.maxBytes();
    }

    private long step(long nowNs) {
        Wanted cap = requireNonNull(wanted);
        boolean driftIsExpected = expectsDrift.getAndSet(false);
        try {
            if (context.controls().limitMemory(cap.limits()) && cap.limits().equals(written) && !driftIsExpected) {
                context.log(
                        Event.Kind.REPAIRED,
                        "something else changed batch's memory cap; it is " + Amounts.bytes(written.maxBytes())
                                + " again");
            }
        } catch (KernelError e) {
            if (e.errno() != LibC.EBUSY) {
                throw e;
            }
            return nowNs + RETRY_NS; // Pages are still being written, or a job is about to go.
        }
        if (cap.limits().maxBytes() < written.maxBytes()) {
            context.reactions().squeezed("memory", context.runtime().nowNs() - cap.calmNs());
        }
        written = cap.limits();
        return nowNs + ResourceGuard.VERIFY_NS;
    }

    @Override
    public void close() {
        thread.close();
    }
}
