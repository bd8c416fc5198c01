package io.ullage.agent;

import io.ullage.agent.guard.Guard;
import io.ullage.agent.state.Ledger;
import io.ullage.agent.threads.LivenessProbe;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/** Judges the agent's health for the probes and the watchdog. Any thread may call it. */
final class HealthCheck {
    private static final long TIMEOUT_NS = TimeUnit.SECONDS.toNanos(5);

    private static final long WRITE_TIMEOUT_NS = TimeUnit.SECONDS.toNanos(15);

    private final LongSupplier clockNs;
    private final Ledger ledger;
    private final Guard guard;
    private final LivenessProbe conductor;
    private final LivenessProbe sockets;

    HealthCheck(LongSupplier clockNs, Ledger ledger, Guard guard, Executor conductor, Executor sockets) {
        this.clockNs = clockNs;
        this.ledger = ledger;
        this.guard = guard;
        this.conductor = new LivenessProbe(conductor);
        this.sockets = new LivenessProbe(sockets);
    }

    /**
     * Returns a fault that a restart would cure. Only threads that never block are judged, so a slow disk does not
     * count.
     */
    Optional<String> stuckThread() {
        long nowNs = clockNs.getAsLong();
        if (nowNs - guard.loans().atNs() > TIMEOUT_NS) {
            return Optional.of("the guard has stopped");
        }
        if (conductor.silenceNs(nowNs) > TIMEOUT_NS) {
            return Optional.of("the conductor has stopped");
        }
        return sockets.silenceNs(nowNs) > TIMEOUT_NS ? Optional.of("the sockets are not served") : Optional.empty();
    }

    Optional<String> firstProblem() {
        if (ledger.writingNs(clockNs.getAsLong()) > WRITE_TIMEOUT_NS) {
            return Optional.of("a write to the state directory is stuck");
        }
        return ledger.isWritable() ? stuckThread() : Optional.of("the state directory cannot be written");
    }
}
