package io.ullage.agent.guard;

import static java.util.Objects.requireNonNull;

import io.ullage.agent.state.EventSink;
import io.ullage.agent.threads.AgentRuntime;
import io.ullage.core.failure.Failure;
import io.ullage.core.lending.MemoryLoan;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.PendingEvent;
import io.ullage.linux.backend.BatchControls;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.agrona.concurrent.ManyToOneConcurrentArrayQueue;

/**
 * Takes resources back from batch within tens of milliseconds, without waiting for the conductor. It runs a
 * {@link ResourceGuard} for each resource, and nothing else writes batch's limits. Any thread may call it once it has
 * started.
 */
public final class Guard implements AutoCloseable {
    private static final Duration CLEARING_TIMEOUT = Duration.ofSeconds(10);

    private final AgentRuntime runtime;
    private final BatchControls controls;
    private final EventSink failures;
    private final Map<String, GuardLoop> loops = new LinkedHashMap<>();
    private final ManyToOneConcurrentArrayQueue<PendingEvent> pending = new ManyToOneConcurrentArrayQueue<>(256);
    private final AtomicReference<Loans> loans;
    private final SystemdLimitSync limitSync;
    private volatile Runnable onReport = () -> {};
    private volatile Budget budget;

    public Guard(AgentRuntime runtime, Budget budget, BatchControls controls, EventSink failures) {
        this.runtime = runtime;
        this.budget = budget;
        this.controls = controls;
        this.failures = failures;
        loans = new AtomicReference<>(Loans.of(budget, runtime.nowNs()));
        limitSync = new SystemdLimitSync(
                runtime,
                controls,
                this::loans,
                () -> this.budget.capacity().memoryBytes(),
                () -> loops.values().forEach(GuardLoop::expectDrift),
                failures);
    }

    /** Adds a resource's guard before the start. Those that name the same thread share it, and run in this order. */
    public void add(String thread, ResourceGuard<?, ?> resource) {
        loops.computeIfAbsent(thread, name -> new GuardLoop(name, runtime, this::budget, this::update, failures))
                .add(resource);
    }

    /** Puts the first limits in force, and starts to poll. */
    public void start() {
        limitSync.start();
        loops.values().forEach(GuardLoop::start);
    }

    /** Has {@code listener} run whenever there is an event to drain, and at each tick that calls for memory back. */
    public void reportTo(Runnable listener) {
        onReport = listener;
    }

    public Budget budget() {
        return budget;
    }

    public void allow(Budget next) {
        Budget before = budget;
        budget = next;
        if (next.batchJobs() != before.batchJobs()
                || next.paused() != before.paused()
                || !next.settings().equals(before.settings())
                || !next.sources().equals(before.sources())
                || next.boost() != before.boost()
                || !next.capacity().equals(before.capacity())) {
            loops.values().forEach(GuardLoop::wake);
        }
    }

    /** Says that a workload has ended, so that what it gave back is in the loans before another asks for it. */
    public void onExit() {
        loops.values().forEach(GuardLoop::onExit);
    }

    /** Returns once batch is off these CPUs, which the latest budget must have left out. */
    public void awaitBatchOff(IdSet cpus) {
        if (!runtime.await(CLEARING_TIMEOUT, () -> !loans().lendableCpus().intersects(cpus))) {
            throw Failure.failed("batch could not be taken off the CPUs " + cpus + "; 'ullage events' says why");
        }
    }

    public Loans loans() {
        return requireNonNull(loans.get());
    }

    private void update(UnaryOperator<Loans> change) {
        MemoryLoan memory = loans.updateAndGet(change).memory();
        if (memory.shortageBytes() > 0 || memory.callsForSwap()) {
            onReport.run();
        }
    }

    /** Queues an event for the conductor to log, so that no guard waits for the log's lock. */
    public void log(PendingEvent event) {
        if (pending.offer(controls.equals(BatchControls.NONE) ? event.unapplied() : event)) {
            onReport.run();
        }
    }

    /** Called only on one thread. */
    public void drainEvents(Consumer<PendingEvent> listener) {
        pending.drain(listener);
    }

    /** Leaves batch to the kernel: at the lowest priority and under its memory cap, but neither frozen nor squeezed. */
    @Override
    public void close() {
        limitSync.close();
        loops.values().forEach(GuardLoop::stop);
        controls.persist(loans().cpuLimits(), loans().memory().limits().maxBytes());
    }
}
