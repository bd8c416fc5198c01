package io.ullage.agent.guard.memory;

import io.ullage.agent.state.EventSink;
import io.ullage.agent.threads.AgentRuntime;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.linux.cgroup.MemoryNotifier;
import io.ullage.linux.kernel.KernelError;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/**
 * Wakes the guard when the usage of a v1 cgroup has moved by a step. The kernel is slow to take a threshold, so all are
 * set beforehand, a step apart, on a thread that then waits for them.
 */
final class UsageAlarm implements AutoCloseable {
    private static final int MAX_STEPS = 128;
    /** The first threshold that is crossed may be too near to change the loan, so a few readings may come early. */
    private static final int BURST = 3;

    private static final int WAIT_MS = 3_600_000;

    /** @param files the {@code memory.usage_in_bytes} of each cgroup */
    record Thresholds(List<Path> files, long topBytes, long stepBytes) {
        static final Thresholds NONE = new Thresholds(List.of(), 0, 1);

        static Thresholds of(List<Path> files, long capacityBytes, long reserveBytes) {
            return new Thresholds(files, capacityBytes, Math.max(reserveBytes / 4, capacityBytes / MAX_STEPS));
        }

        int count() {
            return files.size() * (int) (topBytes / stepBytes);
        }
    }

    private final DutyCycle thread;
    private final AgentRuntime runtime;
    private final Runnable onAlarm;
    private volatile Thresholds wanted = Thresholds.NONE;
    private volatile Thresholds armed = Thresholds.NONE;
    private volatile long readNs;
    private volatile long allowedNs;
    private long spacingNs;
    private Thresholds arming = Thresholds.NONE;
    private int registered;
    private @Nullable Long crossedNs;
    private @Nullable MemoryNotifier notifier;

    UsageAlarm(AgentRuntime runtime, Runnable onAlarm, EventSink failures) {
        this.runtime = runtime;
        this.onAlarm = onAlarm;
        allowedNs = runtime.nowNs();
        thread = runtime.dutyCycle("usage-alarm", this::step, failures::addFailure);
    }

    void start() {
        thread.start();
    }

    /** Returns whether these thresholds are in force yet. They take the place of any others. */
    boolean watch(Thresholds next) {
        if (!next.equals(wanted)) {
            want(next);
        }
        return next.count() > 0 && next.equals(armed);
    }

    private synchronized void want(Thresholds next) {
        wanted = next;
        thread.wake();
        if (notifier != null) {
            notifier.wake();
        }
    }

    /** Says when memory was last read, and how far apart readings are to be on average. */
    void onRead(long atNs, long intervalNs) {
        readNs = atNs;
        allowedNs = atNs + intervalNs + Math.max(-BURST * intervalNs, Math.min(0, allowedNs - atNs));
        if (spacingNs != intervalNs) {
            spacingNs = intervalNs;
            thread.wake();
        }
    }

    private long step(long nowNs) {
        MemoryNotifier current = notifierForWanted();
        if (current == null) {
            return nowNs + TimeUnit.MILLISECONDS.toNanos(WAIT_MS);
        }
        if (registered < arming.count()) {
            registerNext(current);
        } else if (crossedNs == null) {
            crossedNs = current.await(WAIT_MS) ? runtime.nowNs() : null;
        } else if (readNs - crossedNs > 0) {
            crossedNs = null;
        } else if (nowNs - allowedNs < 0) {
            return allowedNs;
        } else {
            crossedNs = null;
            onAlarm.run();
        }
        return nowNs;
    }

    /** Closing a notifier is the only way to take its thresholds back. */
    private synchronized @Nullable MemoryNotifier notifierForWanted() {
        if (!wanted.equals(arming)) {
            armed = Thresholds.NONE;
            CloseHelper.close(notifier);
            notifier = null;
            arming = wanted;
            registered = 0;
            notifier = arming.count() == 0 ? null : new MemoryNotifier();
        }
        return notifier;
    }

    private void registerNext(MemoryNotifier current) {
        List<Path> files = arming.files();
        try {
            current.watchUsage(
                    files.get(registered % files.size()), (registered / files.size() + 1) * arming.stepBytes());
            armed = ++registered == arming.count() ? arming : armed;
        } catch (KernelError refused) {
            // A real-time kernel has no thresholds, and another user's cgroup takes none. The guard polls then.
            registered = Integer.MAX_VALUE;
        }
    }

    @Override
    public void close() {
        want(Thresholds.NONE);
        thread.close();
        notifierForWanted();
    }
}
