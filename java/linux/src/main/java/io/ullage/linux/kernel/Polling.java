package io.ullage.linux.kernel;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Bounded waits for things that the kernel does in its own time. */
public final class Polling {
    private static final long LONGEST_PAUSE_NS = TimeUnit.MILLISECONDS.toNanos(20);

    private Polling() {}

    /** Returns whether the condition came true in time. */
    public static boolean until(Duration limit, BooleanSupplier condition) {
        long deadlineNs = System.nanoTime() + limit.toNanos();
        for (long pauseNs = 500_000; !condition.getAsBoolean(); pauseNs = Math.min(2 * pauseNs, LONGEST_PAUSE_NS)) {
            if (System.nanoTime() - deadlineNs >= 0) {
                return false;
            }
            LockSupport.parkNanos(pauseNs);
        }
        return true;
    }
}
