package io.ullage.agent.conductor;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.ullage.agent.actuator.Actuator;
import io.ullage.agent.actuator.ApplyRequest;
import io.ullage.agent.actuator.RunningWorkload;
import io.ullage.agent.threads.Worker;
import io.ullage.core.cgroup.DesiredCgroups;
import io.ullage.core.failure.Failure;
import io.ullage.core.node.ShapingStatus;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import org.agrona.CloseHelper;

/**
 * Calls the actuator on its own thread. Each call starts on the conductor's thread and completes there, in the order in
 * which the actuator did the work. The actuator always gets the latest layout, however long a call has waited.
 */
final class ActuatorProxy implements AutoCloseable {
    private final Actuator actuator;
    private final Worker thread;
    private final Executor conductor;
    private final Consumer<IdSet> awaitBatchOff;
    private final BlockingQueue<ApplyRequest> requests = new LinkedBlockingQueue<>();
    private volatile DesiredCgroups layout;
    /** Whether the layout has changed since the actuator was last asked to converge. */
    private boolean changed;

    private CompletableFuture<?> converging = completedFuture(null);

    ActuatorProxy(
            Actuator actuator,
            Worker thread,
            Executor conductor,
            DesiredCgroups layout,
            Consumer<IdSet> awaitBatchOff) {
        this.actuator = actuator;
        this.thread = thread;
        this.conductor = conductor;
        this.layout = layout;
        this.awaitBatchOff = awaitBatchOff;
    }

    void setLayout(DesiredCgroups next) {
        changed |= !next.equals(layout);
        layout = next;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // completeAsync returns the future that it is called on.
    <T> CompletableFuture<T> call(BiFunction<Actuator, DesiredCgroups, T> work) {
        return submit(done -> done.completeAsync(() -> work.apply(actuator, layout), thread));
    }

    /** The requests that gather while the actuator is busy are carried out together, and share one fsync. */
    CompletableFuture<List<RunningWorkload>> apply(List<Allocation> allocations, boolean running) {
        return submit(done -> {
            var request = new ApplyRequest(allocations, running, done);
            requests.add(request);
            try {
                thread.execute(this::applyGathered);
            } catch (RejectedExecutionException full) {
                if (requests.remove(request)) {
                    throw full;
                }
            }
        });
    }

    private void applyGathered() {
        List<ApplyRequest> gathered = new ArrayList<>();
        if (requests.drainTo(gathered) > 0) {
            actuator.apply(layout, gathered, awaitBatchOff);
        }
    }

    /** Completes once the layout has been written, or that has failed and been logged. */
    CompletableFuture<?> converge() {
        if (changed || converging.isCompletedExceptionally()) {
            changed = false;
            converging = call((actuator, latest) -> {
                actuator.converge(latest);
                return latest;
            });
        }
        return converging;
    }

    private <T> CompletableFuture<T> submit(Consumer<CompletableFuture<T>> start) {
        var done = new CompletableFuture<T>();
        // This is attached before the work starts, so that no later answer can overtake it.
        CompletableFuture<T> answer = done.whenCompleteAsync((result, error) -> {}, conductor);
        try {
            start.accept(done);
        } catch (RejectedExecutionException full) {
            done.completeExceptionally(Failure.failed("the agent has too much to write; try again"));
        }
        return answer;
    }

    ShapingStatus shaping() {
        return actuator.shaping();
    }

    boolean isPaused() {
        return actuator.isPaused();
    }

    @Override
    public void close() {
        CloseHelper.closeAll(thread, actuator);
    }
}
