package io.ullage.agent.conductor;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.ullage.agent.actuator.Actuator;
import io.ullage.agent.actuator.RunningWorkload;
import io.ullage.agent.devices.DevicePlugins;
import io.ullage.agent.eviction.EvictionCoordinator;
import io.ullage.agent.eviction.EvictionParts;
import io.ullage.agent.eviction.MemoryContext;
import io.ullage.agent.eviction.ShortageHandler;
import io.ullage.agent.guard.Guard;
import io.ullage.agent.guard.Loans;
import io.ullage.agent.queue.JobQueue;
import io.ullage.agent.state.EventSink;
import io.ullage.agent.threads.AgentRuntime;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.agent.threads.Listeners;
import io.ullage.agent.threads.Worker;
import io.ullage.core.advisor.Advice;
import io.ullage.core.eviction.Eviction;
import io.ullage.core.failure.Failure;
import io.ullage.core.settings.Settings;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Origin;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.Refusal;
import io.ullage.core.workload.Release;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.agrona.CloseHelper;
import org.agrona.concurrent.ManyToOneConcurrentArrayQueue;
import org.jspecify.annotations.Nullable;

/**
 * Owns the table of workloads, and makes every decision about one. Public methods are for any thread, and only queue a
 * command. Everything else runs on the conductor's thread, which hands whatever can block to another.
 */
public final class Conductor implements Executor, AutoCloseable {
    private static final int MAX_REQUESTS = 512;

    /** Every workload may be leaving at once, which must not use up the room for admissions. */
    private static final int MAX_ENDINGS = 4096;

    // Each request has a few commands in the queue at most, so the queue has room for all that are let in.
    private final ManyToOneConcurrentArrayQueue<Runnable> commands =
            new ManyToOneConcurrentArrayQueue<>(8 * MAX_REQUESTS + 3 * MAX_ENDINGS);
    private final Semaphore requests = new Semaphore(MAX_REQUESTS);
    private final Semaphore endings = new Semaphore(MAX_ENDINGS);
    private final AtomicBoolean hostChanged = new AtomicBoolean();
    private final KeyedSequencer turns = new KeyedSequencer();
    private final WorkloadTable table;
    private final Guard guard;
    private final DevicePlugins plugins;
    private final EventSink events;
    private final DutyCycle thread;
    private final Worker actuating;
    private final ActuatorProxy actuator;
    private final StatePublisher publisher;
    private final ReconcileWorkflow reconciliation;
    private final AdmissionWorkflow admissions;
    private final BatchHeadroom headroom;
    private final EvictionCoordinator evictions;
    private final ShortageHandler shortages;
    private final JobQueue queue;
    private final JobProxy jobs;

    /** @param protectedMillicoresByCpu how much protected work each CPU does, for the guard's choice of CPUs */
    public Conductor(
            AgentRuntime runtime,
            WorkloadTable table,
            Actuator actuator,
            EvictionParts parts,
            JobQueue.Parts queueParts,
            Guard guard,
            DevicePlugins plugins,
            EventSink events,
            Supplier<long[]> protectedMillicoresByCpu) {
        this.table = table;
        this.guard = guard;
        this.plugins = plugins;
        this.events = events;
        thread = runtime.dutyCycle("conductor", this::step, events::addFailure);
        actuating = runtime.worker("actuator");
        this.actuator = new ActuatorProxy(actuator, actuating, this, table.layout(), guard::awaitBatchOff);
        publisher = new StatePublisher(table, this.actuator, guard, protectedMillicoresByCpu);
        var memory = new MemoryContext(
                parts.memory(), table::jobs, () -> guard.loans().memory(), runtime::nowNs, this, events);
        var commits = new CommitWorkflow(table, this.actuator, publisher, plugins, this::onCommit, this);
        headroom = new BatchHeadroom(memory);
        reconciliation = new ReconcileWorkflow(commits, turns, this::onRelease, events);
        admissions = new AdmissionWorkflow(commits, reconciliation, turns, headroom, this::takesKeptRoom, events);
        evictions =
                new EvictionCoordinator(parts.local(), parts.evictor(), runtime::nowNs, this, events, new Departures());
        shortages = new ShortageHandler(memory, evictions);
        var workloads =
                new QueueWorkloads(commits, admissions, reconciliation, turns, headroom, guard::loans, evictions);
        queue = new JobQueue(runtime, queueParts, workloads, memory, shortages::strandedBytes);
        queue.restore(table.allocations());
        jobs = new JobProxy(queue, thread::wake);
        actuator.signalChangesTo(() -> {
            hostChanged.set(true);
            guard.onExit();
            thread.wake();
        });
    }

    /** Completes once the workloads that ended while no agent ran have been released. */
    public CompletableFuture<?> start() {
        guard.reportTo(thread::wake);
        thread.start();
        return request(requests, () -> reconciliation.reconcile(false).thenRun(() -> {}));
    }

    /** Returns the actuator's thread, which is the only one that writes a workload's cgroups. */
    public Executor actuating() {
        return actuating;
    }

    public Snapshot snapshot() {
        return publisher.snapshot();
    }

    public JobProxy jobs() {
        return jobs;
    }

    /** Publishes each snapshot that differs from the one before. */
    public Listeners<Snapshot> changes() {
        return publisher.changes();
    }

    /** A pod that is there already is brought up to date. */
    public CompletableFuture<AdmissionResult> admit(Pod pod, @Nullable ProcessId process) {
        return request(requests, () -> admissions.admit(pod, process, null));
    }

    /** Admits pods with the grants that they bring, all or none. */
    public CompletableFuture<List<RunningWorkload>> adopt(List<Allocation> allocations) {
        return request(requests, () -> admissions.importAll(allocations));
    }

    /** Moves a process into a container, once the device plugins that ask for it have been notified. */
    public CompletableFuture<RunningWorkload> enter(Allocation allocation, Container container, ProcessId process) {
        return request(
                requests,
                () -> turns.take(List.of(allocation.uid()), () -> {
                    if (table.rowOf(allocation)
                            .filter(row -> row.state() == Workload.State.RUNNING)
                            .isEmpty()) {
                        throw Failure.failed("the pod is being deleted; apply it again");
                    }
                    return plugins.preStart(allocation.grant().of(container))
                            .whenCompleteAsync((started, error) -> {}, this)
                            .thenCompose(unused -> actuator.call(
                                    (actuator, layout) -> actuator.enter(layout, allocation.uid(), container, process)))
                            .whenComplete((entered, error) -> reconciliation.hurry());
                }));
    }

    /** Completes once the workload has gone, or at once if there is none. */
    public CompletableFuture<Void> release(String uid) {
        return release(uid, null, () -> {});
    }

    /**
     * Does the same for a caller, whose job may also be one that waits.
     *
     * @param member the only user whose workload it may be; null for anyone's
     * @param onFound runs if there is one
     */
    public CompletableFuture<Void> release(String uid, @Nullable Integer member, Runnable onFound) {
        return request(endings, () -> {
            if (queue.control().cancel(uid, user -> member == null || user == member)) {
                onFound.run();
            }
            // An admission that is under way must end first, but a job that runs is signalled whatever holds that up.
            boolean runs = table.find(uid)
                    .filter(found -> found.pod().origin().kind() != Origin.Kind.KUBELET)
                    .isPresent();
            return (runs ? completedFuture(uid) : turns.take(List.of(uid), () -> completedFuture(uid)))
                    .thenCompose(unused -> table.find(uid)
                            .filter(found -> member == null
                                    || member.equals(found.pod().origin().user()))
                            .map(found -> {
                                onFound.run();
                                return delete(found);
                            })
                            .orElse(completedFuture(null)));
        });
    }

    private CompletableFuture<Void> delete(Allocation allocation) {
        queue.onDeletion(allocation);
        return evictions
                .delete(allocation)
                .thenCompose(gone -> actuator.converge().thenRun(() -> {}));
    }

    /** Ends this very workload, and never a later one with its name or uid. Completes with whether it goes. */
    public CompletableFuture<Boolean> evict(Eviction eviction) {
        return request(
                endings,
                () -> table.rowOf(eviction.victim())
                                .filter(Workload::isAdmitted)
                                .isPresent()
                        ? evictions.evict(eviction)
                        : completedFuture(true));
    }

    /** Puts pools and headroom in force, until the next advice or until that is overdue. */
    @SuppressWarnings("FutureReturnValueIgnored") // The next reconciliation writes what this does not.
    public void follow(Advice advice) {
        execute(() -> {
            headroom.follow(advice.headroom());
            if (!advice.layout().equals(table.layout().pools())) {
                table.totals().follow(advice.layout());
                publisher.publish();
                actuator.converge();
            }
        });
    }

    /** Returns the shared memory that batch has left behind. */
    public long strandedBytes() {
        return shortages.strandedBytes();
    }

    public CompletableFuture<Void> setPaused(boolean paused) {
        return request(
                requests,
                () -> actuator.call((actuator, layout) -> {
                            actuator.setPaused(paused);
                            return paused;
                        })
                        .thenRun(() -> {
                            events.add(
                                    paused ? Event.Kind.SQUEEZED : Event.Kind.RELAXED,
                                    null,
                                    paused ? "lending is paused" : "lending is resumed");
                            publisher.publish();
                            queue.onChange();
                        }));
    }

    public void reconfigure(Settings next) {
        execute(() -> reconciliation.reconfigure(next));
    }

    private <T> CompletableFuture<T> request(Semaphore room, Supplier<CompletableFuture<T>> command) {
        if (!room.tryAcquire()) {
            return CompletableFuture.failedFuture(Failure.failed("the agent has too many requests in hand; try again"));
        }
        return completedFuture(command)
                .thenComposeAsync(Supplier::get, this)
                .whenComplete((result, error) -> room.release());
    }

    @Override
    public void execute(Runnable command) {
        commands.add(command);
        thread.wake();
    }

    private long step(long nowNs) {
        guard.drainEvents(events::add);
        commands.drain(Runnable::run);
        if (hostChanged.getAndSet(false)) {
            reconciliation.onSignal();
        }
        Loans loans = guard.loans();
        shortages.step(loans.memory(), loans.atNs());
        long evictionsDueNs = evictions.step();
        publisher.setBoost(shortages.boost());
        long waitNs = Math.min(evictionsDueNs - nowNs, jobs.step(nowNs, events));
        return nowNs + Math.min(waitNs, reconciliation.step(nowNs) - nowNs);
    }

    private void onCommit(Allocation allocation) {
        queue.onAdmitted(allocation);
    }

    private Optional<Refusal> takesKeptRoom(Pod pod) {
        return queue.takesKeptRoom(pod);
    }

    private void onRelease(Release release) {
        boolean oomKillsEndJobs = !reconciliation.settings().cgroups().memory().singleProcessOomKill();
        evictions.onRelease(release, oomKillsEndJobs);
        shortages.onRelease(release);
        queue.onRelease(release, oomKillsEndJobs);
        guard.onExit();
    }

    /** Tells the table and the queue of the workloads that are being ended. */
    private final class Departures implements EvictionCoordinator.Listener {
        @Override
        public void onProgress(Eviction eviction, boolean exited) {
            table.onProgress(eviction, exited);
            queue.onEnding(eviction);
        }

        @Override
        public void onFinished(Allocation victim) {
            table.onFinished(victim);
            queue.onChange();
        }
    }

    @Override
    public void close() {
        CloseHelper.closeAll(thread, actuator);
    }
}
