package io.ullage.agent.conductor;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.ullage.agent.devices.DevicePlugins;
import io.ullage.agent.eviction.BatchMemory;
import io.ullage.agent.eviction.EvictionCoordinator;
import io.ullage.agent.eviction.EvictionParts;
import io.ullage.agent.eviction.MemoryContext;
import io.ullage.agent.eviction.ShortageHandler;
import io.ullage.agent.guard.Budget;
import io.ullage.agent.guard.GuardProxy;
import io.ullage.agent.guard.Loans;
import io.ullage.agent.lifecycle.Actuator;
import io.ullage.agent.lifecycle.ApplyRequest;
import io.ullage.agent.lifecycle.ReconcileResult;
import io.ullage.agent.lifecycle.RunningWorkload;
import io.ullage.agent.state.EventLog;
import io.ullage.agent.threads.AgentRuntime;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.agent.threads.Feed;
import io.ullage.agent.threads.Worker;
import io.ullage.core.advice.Advice;
import io.ullage.core.advice.Headroom;
import io.ullage.core.cycle.AdvisorCycle;
import io.ullage.core.eviction.Eviction;
import io.ullage.core.eviction.JobFootprint;
import io.ullage.core.failure.Failure;
import io.ullage.core.lending.CpuBoost;
import io.ullage.core.settings.Settings;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Capacity;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Origin;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.Release;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.agrona.CloseHelper;
import org.agrona.concurrent.ManyToOneConcurrentArrayQueue;
import org.jspecify.annotations.Nullable;

/**
 * Owns the state and makes the slow decisions. Public methods are for any thread, and only queue a command; everything
 * else runs on the conductor's thread, which hands whatever can block to a worker.
 */
public final class Conductor implements Executor, AutoCloseable {
    private static final long SURVEY_PERIOD_NS = TimeUnit.MILLISECONDS.toNanos(500);
    private static final int MAX_REQUESTS = 512;

    /** Every workload may be leaving at once, which must not use up the room for admissions. */
    private static final int MAX_ENDINGS = 4096;

    private final Actuator actuator;
    private final BatchMemory memory;
    private final EventLog events;
    private final GuardProxy guard;
    private final DevicePlugins plugins;
    private final Supplier<long[]> protectedMillisByCpu;
    private final AgentRuntime runtime;
    private final DutyCycle thread;
    private final Worker actuating;

    // Each request has a few commands in the queue at most, so the queue has room for all that are let in.
    private final ManyToOneConcurrentArrayQueue<Runnable> commands =
            new ManyToOneConcurrentArrayQueue<>(8 * MAX_REQUESTS + 3 * MAX_ENDINGS);
    private final ManyToOneConcurrentArrayQueue<ApplyRequest> orders =
            new ManyToOneConcurrentArrayQueue<>(2 * MAX_REQUESTS);
    private final Semaphore requests = new Semaphore(MAX_REQUESTS);
    private final Semaphore endings = new Semaphore(MAX_ENDINGS);
    private final Feed<Snapshot> changes = new Feed<>();
    private volatile Snapshot snapshot;

    private final WorkloadTable table;
    private final KeyedSequencer turns = new KeyedSequencer();
    private final AdmissionWorkflow admissions;
    private final EvictionCoordinator evictions;
    private final ShortageHandler shortages;
    private Settings settings;
    private long surveyDueNs;
    private Headroom headroom = Headroom.UNBOUNDED;
    private long advisedNs;
    private boolean surveying;
    private boolean repairDue;
    private long surveyedExits;
    private CpuBoost boost = CpuBoost.NONE;

    public Conductor(
            ReconcileResult first,
            AgentRuntime runtime,
            Actuator actuator,
            EvictionParts parts,
            GuardProxy guard,
            DevicePlugins plugins,
            EventLog events,
            Supplier<long[]> protectedMillisByCpu) {
        this.runtime = runtime;
        thread = runtime.dutyCycle("conductor", this::step, events::addFailure);
        actuating = runtime.worker("actuator");

        this.actuator = actuator;
        memory = parts.memory();
        this.guard = guard;
        this.plugins = plugins;
        this.events = events;
        this.protectedMillisByCpu = protectedMillisByCpu;
        settings = first.node().settings();
        table = new WorkloadTable(first);
        snapshot = table.snapshot(actuator.enforcement(), actuator.isPaused());
        admissions = new AdmissionWorkflow(new Host(), table, turns, plugins, events);
        surveyDueNs = runtime.nowNs();
        advisedNs = surveyDueNs;
        evictions = new EvictionCoordinator(parts.local(), parts.evictor(), runtime::nowNs, this, events);
        shortages = new ShortageHandler(
                new MemoryContext(memory, table::jobs, () -> guard.loans().memory(), runtime::nowNs, this, events),
                evictions);
        first.released().forEach(this::onRelease);
    }

    public static Budget firstBudget(ReconcileResult first, boolean paused) {
        return new WorkloadTable(first).budget(new long[0], paused, CpuBoost.NONE);
    }

    public void start() {
        guard.reportTo(thread::wake);
        thread.start();
    }

    /** The actuator's thread, which is the only one that writes a workload's cgroups. */
    public Executor actuating() {
        return actuating;
    }

    public Snapshot snapshot() {
        return snapshot;
    }

    /** Each snapshot that differs from the one before. */
    public Feed<Snapshot> changes() {
        return changes;
    }

    /** A pod that is there already is brought up to date. */
    public CompletableFuture<Verdict> admit(Pod pod, @Nullable ProcessId process) {
        return request(() -> admissions
                .admit(pod, process, evictions::isLeaving)
                .thenApply(verdict -> {
                    surveyDueNs =
                            process != null && verdict instanceof Verdict.Admitted ? runtime.nowNs() : surveyDueNs;
                    return verdict;
                }));
    }

    /** Admits pods with the grants that they bring, all or none. */
    public CompletableFuture<List<RunningWorkload>> adopt(List<Allocation> allocations) {
        return request(() -> admissions.adopt(allocations));
    }

    /** Moves a process into a container, once the device plugins that ask for it have been told. */
    public CompletableFuture<RunningWorkload> enter(Allocation allocation, Container container, ProcessId process) {
        return request(() -> turns.take(
                List.of(allocation.uid()),
                () -> (evictions.isLeaving(allocation.uid())
                                ? CompletableFuture.failedFuture(
                                        Failure.failed("the pod is being deleted; apply it again"))
                                : plugins.preStart(allocation.grant().of(container)))
                        .thenApplyAsync(unused -> actuator.enter(allocation.uid(), container, process), actuating)
                        .whenCompleteAsync((placed, error) -> surveyDueNs = runtime.nowNs(), this)));
    }

    /** Completes once the workload has gone, or at once if there is none. */
    public CompletableFuture<Void> release(String uid) {
        return release(uid, any -> true);
    }

    /** The same, for one who may see only some workloads. */
    public CompletableFuture<Void> release(String uid, Predicate<Allocation> visible) {
        return request(endings, () -> {
            Supplier<CompletableFuture<?>> delete = () -> table.find(uid)
                    .filter(visible)
                    .<CompletableFuture<?>>map(evictions::delete)
                    .orElse(completedFuture(null));
            // An admission that is under way must end first, but a job that runs is signalled whatever holds that up.
            boolean runs = table.find(uid)
                    .filter(found -> found.pod().origin().kind() != Origin.Kind.KUBELET)
                    .isPresent();
            return (runs ? completedFuture(uid) : turns.take(List.of(uid), () -> completedFuture(uid)))
                    .thenCompose(unused -> delete.get().thenRun(() -> {}));
        });
    }

    /** Puts pools and headroom in force, until the next advice or until that is overdue. */
    public void follow(Advice advice) {
        execute(() -> {
            headroom = advice.headroom();
            advisedNs = runtime.nowNs();
            if (!advice.layout().equals(snapshot.layout().pools())) {
                table.totals().follow(advice.layout());
                publish();
                whenDone(CompletableFuture.runAsync(() -> actuator.follow(advice.layout()), actuating), () -> {});
            }
        });
    }

    /** Ends this very workload, and never a successor with its name or uid. Completes with whether it goes. */
    public CompletableFuture<Boolean> evict(Eviction eviction) {
        return request(
                endings,
                () -> table.find(eviction.victim().uid())
                                .filter(eviction.victim()::isSameLifeAs)
                                .isPresent()
                        ? evictions.evict(eviction)
                        : completedFuture(true));
    }

    /** The shared memory that batch has left behind. */
    public long strandedBytes() {
        return shortages.strandedBytes();
    }

    public CompletableFuture<Void> setPaused(boolean paused) {
        return request(() -> CompletableFuture.runAsync(() -> actuator.setPaused(paused), actuating)
                .thenRunAsync(
                        () -> {
                            events.add(
                                    paused ? Event.Kind.SQUEEZED : Event.Kind.RELAXED,
                                    null,
                                    paused ? "lending is paused" : "lending is resumed");
                            publish();
                        },
                        this));
    }

    public void reconfigure(Settings next) {
        execute(() -> {
            settings = next;
            surveyDueNs = runtime.nowNs();
        });
    }

    private <T> CompletableFuture<T> request(Supplier<CompletableFuture<T>> command) {
        return request(requests, command);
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
        guard.drainNotes(events::add);
        commands.drain(Runnable::run);
        Loans loans = guard.loans();
        shortages.step(loans.memory(), loans.atNs());
        long evictionsDueNs = evictions.step();
        if (boost != shortages.boost()) {
            publish();
        }
        if (!surveying && (runtime.nowNs() - surveyDueNs >= 0 || evictions.exits() != surveyedExits)) {
            surveying = true;
            surveyDueNs = nowNs + SURVEY_PERIOD_NS;
            surveyedExits = evictions.exits();
            whenDone(takeSurvey(false), () -> surveying = false);
        }
        return nowNs + Math.min(evictionsDueNs - nowNs, surveying ? SURVEY_PERIOD_NS : surveyDueNs - nowNs);
    }

    @SuppressWarnings("FutureReturnValueIgnored") // completeAsync returns the future that it is called on.
    private CompletableFuture<?> takeSurvey(boolean thorough) {
        Settings wanted = settings;
        Map<String, Boolean> leaving = evictions.leaving();
        var survey = new CompletableFuture<ReconcileResult>();
        // Attached first, so that the surveys and the orders reach the conductor as they happened.
        CompletableFuture<?> taken = survey.whenCompleteAsync(
                (next, error) -> Optional.ofNullable(next).ifPresent(this::onSurvey), this);
        survey.completeAsync(() -> actuator.survey(wanted, thorough, leaving), actuating);
        return taken;
    }

    private void onSurvey(ReconcileResult next) {
        Capacity capacity = next.node().usable();
        if (!capacity.equals(snapshot.capacity())) {
            events.add(Event.Kind.REPAIRED, null, "capacity is now " + capacity.describe());
        }
        repairDue |= !next.node().equals(table.node());
        table.update(next);
        publish();
        repairDue |= !next.released().isEmpty()
                && table.allocations().stream()
                        .anyMatch(allocation -> allocation.grant().waiting());
        if (repairDue) {
            repairDue = false;
            whenDone(admissions.repair().whenComplete((result, error) -> repairDue |= error != null), () -> {});
        }
        next.released().forEach(this::onRelease);
    }

    private void onRelease(Release release) {
        evictions.onRelease(release, !settings.cgroups().memory().singleProcessOomKill());
        shortages.onRelease(release);
    }

    private void publish() {
        Snapshot next = table.snapshot(actuator.enforcement(), actuator.isPaused());
        boost = shortages.boost();
        guard.allow(table.budget(protectedMillisByCpu.get(), next.paused(), boost));
        if (!next.equals(snapshot)) {
            snapshot = next;
            changes.publish(next);
        }
    }

    /** Runs {@code then} on the conductor's thread however the work ends, and logs a failure. */
    @SuppressWarnings("FutureReturnValueIgnored") // This is where those futures end.
    private void whenDone(CompletableFuture<?> work, Runnable then) {
        work.whenCompleteAsync(
                (result, error) -> {
                    if (error != null) {
                        events.addFailure(error);
                    }
                    then.run();
                },
                this);
    }

    private final class Host implements AdmissionWorkflow.Host {
        /** What the jobs held of their requests when that was last measured. */
        private long requestedInUseBytes;

        @Override
        public void execute(Runnable command) {
            Conductor.this.execute(command);
        }

        @Override
        public CompletableFuture<?> surveyNow() {
            return takeSurvey(true)
                    .thenCompose(unused -> memory.measure(table.jobs().stream()
                            .filter(job -> JobFootprint.requestBytes(job) > 0)
                            .toList()))
                    .thenAcceptAsync(
                            jobs -> requestedInUseBytes = jobs.stream()
                                    .mapToLong(JobFootprint::requestedInUseBytes)
                                    .sum(),
                            Conductor.this);
        }

        /** The orders that gather while the actuator is busy are carried out together. */
        @Override
        public void submit(ApplyRequest order) {
            orders.add(order);
            actuating.execute(() -> {
                List<ApplyRequest> gathered = new ArrayList<>();
                if (orders.drainTo(gathered, MAX_REQUESTS) > 0) {
                    actuator.carryOut(gathered, guard::awaitOff);
                }
            });
        }

        @Override
        public void publish() {
            Conductor.this.publish();
        }

        @Override
        public boolean isPaused() {
            return actuator.isPaused();
        }

        @Override
        public long unrequestedBytes(boolean surveyed) {
            return Math.max(0, guard.loans().memory().batch().owned() - (surveyed ? requestedInUseBytes : 0));
        }

        /** The guard's loan is the fresher figure, and is all that there is until the first advice. */
        @Override
        public Headroom headroom() {
            boolean stale =
                    TimeUnit.NANOSECONDS.toMillis(runtime.nowNs() - advisedNs) > AdvisorCycle.patienceMs(settings);
            return new Headroom(
                    stale ? 0 : headroom.cpuMillis(),
                    Math.min(headroom.memoryBytes(), guard.loans().memory().bytes()));
        }
    }

    @Override
    public void close() {
        CloseHelper.closeAll(thread, actuating, actuator);
    }
}
