package io.ullage.agent.simulation;

import java.time.Duration;
import java.util.EnumSet;
import java.util.Set;
import java.util.SplittableRandom;

/** Decides which calls on the fake host fail, and which take time. */
public final class Faults {
    /** The kinds of call that can fail. */
    public enum Call {
        ARRANGE,
        CONFINE,
        ENTER,
        REMOVE,
        LIST,
        LIMIT_CPU,
        LIMIT_DISK,
        READ_CPU,
        READ_MEMORY,
        STORE
    }

    /** Thrown by every call that is made to fail, so that it can be told from a bug. */
    public static final class Injected extends RuntimeException {
        Injected(Call call) {
            super(call + " was made to fail", null, false, false);
        }
    }

    public final Set<Call> failing = EnumSet.noneOf(Call.class);

    /** While this is set, a write to the state directory does not return. */
    public boolean diskIsStuck;

    private final SimulatedRuntime runtime;
    private final SplittableRandom random;

    Faults(SimulatedRuntime runtime, SplittableRandom random) {
        this.runtime = runtime;
        this.random = random;
    }

    /** The other threads run during each of the actuator's calls, so that they can come between any two. */
    void before(Call call) {
        if (runtime.isOn("actuator")) {
            runtime.runFor(Duration.ofNanos(random.nextLong(2_000_000)));
            runtime.await(Duration.ofHours(1), () -> call != Call.STORE || !diskIsStuck);
        }
        if (failing.contains(call) || runtime.isKilled()) {
            throw new Injected(call);
        }
    }
}
