package io.ullage.agent.conductor;

import io.ullage.agent.guard.Guard;
import io.ullage.agent.threads.Listeners;
import io.ullage.core.lending.CpuBoost;
import java.util.function.Supplier;

/**
 * Hands the table's state to the other threads: a layout to the actuator, a budget to the guard and a snapshot to all.
 */
final class StatePublisher {
    private final WorkloadTable table;
    private final ActuatorProxy actuator;
    private final Guard guard;
    private final Supplier<long[]> protectedMillicoresByCpu;
    private final Listeners<Snapshot> changes = new Listeners<>();
    private volatile Snapshot snapshot;
    private CpuBoost boost = CpuBoost.NONE;

    StatePublisher(
            WorkloadTable table, ActuatorProxy actuator, Guard guard, Supplier<long[]> protectedMillicoresByCpu) {
        this.table = table;
        this.actuator = actuator;
        this.guard = guard;
        this.protectedMillicoresByCpu = protectedMillicoresByCpu;
        snapshot = table.snapshot(actuator.shaping(), actuator.isPaused());
    }

    Snapshot snapshot() {
        return snapshot;
    }

    Listeners<Snapshot> changes() {
        return changes;
    }

    void setBoost(CpuBoost next) {
        if (next != boost) {
            boost = next;
            publish();
        }
    }

    /** Called only on the conductor's thread. */
    void publish() {
        Snapshot next = table.snapshot(actuator.shaping(), actuator.isPaused());
        actuator.setLayout(next.layout());
        guard.allow(table.budget(protectedMillicoresByCpu.get(), next.paused(), boost));
        if (!next.equals(snapshot)) {
            snapshot = next;
            changes.publish(next);
        }
    }
}
