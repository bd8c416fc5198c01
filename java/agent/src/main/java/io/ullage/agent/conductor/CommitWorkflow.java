package io.ullage.agent.conductor;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.ullage.agent.actuator.ApplyRequest;
import io.ullage.agent.actuator.RunningWorkload;
import io.ullage.agent.devices.DevicePlugins;
import io.ullage.core.workload.Allocation;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/**
 * The one way into the table. It holds a grant, asks the device plugins, has the actuator make it durable and real, and
 * takes it back if any of that fails. Called only on the conductor's thread.
 */
record CommitWorkflow(
        WorkloadTable table,
        ActuatorProxy actuator,
        StatePublisher publisher,
        DevicePlugins plugins,
        Consumer<Allocation> commits,
        Executor thread) {
    /**
     * Commits all the allocations or none. The caller must hold the turn of each uid.
     *
     * @param running see {@link ApplyRequest#running}
     */
    CompletableFuture<List<RunningWorkload>> commit(List<Allocation> granted, boolean running) {
        if (granted.isEmpty()) {
            return completedFuture(List.of());
        }
        List<Allocation> proposed = granted.stream().map(table::propose).toList();
        actuator.setLayout(table.layout());
        if (proposed.stream().anyMatch(allocation -> !allocation.exclusiveCpus().isEmpty())) {
            publisher.publish(); // The guard takes batch off those CPUs meanwhile.
        }
        return completedFuture(proposed)
                .thenCompose(plugins::allocate)
                .whenCompleteAsync((answered, error) -> {}, thread)
                .thenCompose(answered -> actuator.apply(answered, running))
                .exceptionallyCompose(error -> {
                    proposed.forEach(table::reject);
                    return undoRejected()
                            .handle((undone, failure) -> error)
                            .thenCompose(CompletableFuture::failedFuture);
                })
                .thenApply(applied -> {
                    applied.forEach(table::confirm);
                    publisher.publish();
                    applied.forEach(workload -> commits.accept(workload.allocation()));
                    return applied;
                });
    }

    /** What failed an admission may fail this too, so each reconciliation tries again. */
    CompletableFuture<?> undoRejected() {
        List<Allocation> rejected = table.inState(Workload.State.REJECTED);
        return actuator.call((actuator, layout) -> actuator.undo(rejected)).thenCompose(undone -> {
            undone.forEach(table::onUndone);
            publisher.publish();
            return actuator.converge();
        });
    }
}
