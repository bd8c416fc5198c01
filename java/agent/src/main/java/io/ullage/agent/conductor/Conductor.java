package io.ullage.agent.conductor;

import io.ullage.agent.devices.DevicePlugins;
import io.ullage.agent.guard.Budget;
import io.ullage.agent.guard.Lender;
import io.ullage.agent.guard.Report;
import io.ullage.agent.lifecycle.Actions;
import io.ullage.agent.lifecycle.Killer;
import io.ullage.agent.lifecycle.Order;
import io.ullage.agent.lifecycle.Placed;
import io.ullage.agent.lifecycle.Survey;
import io.ullage.agent.state.EventLog;
import io.ullage.agent.threads.Feed;
import io.ullage.core.admission.Repair;
import io.ullage.core.advice.Advice;
import io.ullage.core.advice.Headroom;
import io.ullage.core.counsel.Counsel;
import io.ullage.core.failure.Failure;
import io.ullage.core.lending.MemoryLoan;
import io.ullage.core.settings.Settings;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Capacity;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.ProcessId;
import java.util.ArrayList;
import java.util.HashMap;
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

    /** A workload that has been told to go. */
    private record Ending(long killAtNs, CompletableFuture<Void> gone) {}

    private final Actions actuator;
    private final Killer evictor;
    private final EventLog events;
    private final Lender guard;
    private final DevicePlugins plugins;
    private final Supplier<long[]> protectedMillisByCpu;
    private final Crew crew;
    private final Executor actuating;
    private final Executor killing;
    // Each request has a few commands in the queue at most, so the queue has room for all that are let in.
    private final ManyToOneConcurrentArrayQueue<Runnable> commands =
            new ManyToOneConcurrentArrayQueue<>(8 * MAX_REQUESTS);
    private final ManyToOneConcurrentArrayQueue<Order> orders = new ManyToOneConcurrentArrayQueue<>(2 * MAX_REQUESTS);
    private final Semaphore requests = new Semaphore(MAX_REQUESTS);
    private final Feed<Snapshot> changes = new Feed<>();
    private volatile Snapshot snapshot;

    private final Roster roster;
    private final Turns turns = new Turns();
    private final Admissions admissions;
    private final Map<String, Ending> ending = new HashMap<>();
    private Settings settings;
    private long surveyDueNs;
    private Headroom headroom = Headroom.UNBOUNDED;
    private long advisedNs;
    private boolean surveying;
    private boolean repairDue;
    private boolean evicting;
    private long evictedNs;

    public Conductor(
            Survey first,
            Crew crew,
            Actions actuator,
            Killer evictor,
            Lender guard,
            DevicePlugins plugins,
            EventLog events,
            Supplier<long[]> protectedMillisByCpu) {
        this.crew = crew;
        actuating = crew.actuating();
        killing = crew.killing();
        this.actuator = actuator;
        this.evictor = evictor;
        this.guard = guard;
        this.plugins = plugins;
        this.events = events;
        this.protectedMillisByCpu = protectedMillisByCpu;
        settings = first.node().settings();
        roster = new Roster(first);
        snapshot = roster.snapshot(actuator.enforcement(), actuator.isPaused());
        admissions = new Admissions(new Host(), roster, turns, plugins, events);
        surveyDueNs = crew.nowNs();
        advisedNs = surveyDueNs;
        evictedNs = surveyDueNs;
    }

    public static Budget firstBudget(Survey first, boolean paused) {
        return new Roster(first).budget(new long[0], paused);
    }

    public void start() {
        guard.reportTo(crew::wake);
        crew.start(this::step);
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
        return request(() -> admissions.admit(pod, process, ending::containsKey).thenApply(verdict -> {
            surveyDueNs = process != null && verdict instanceof Verdict.Admitted ? crew.nowNs() : surveyDueNs;
            return verdict;
        }));
    }

    /** Admits pods with the grants that they bring, all or none. */
    public CompletableFuture<List<Placed>> adopt(List<Allocation> allocations) {
        return request(() -> admissions.adopt(allocations));
    }

    /** Moves a process into a container, once the device plugins that ask for it have been told. */
    public CompletableFuture<Placed> enter(Allocation allocation, Container container, ProcessId process) {
        return request(() -> turns.take(
                List.of(allocation.uid()),
                () -> plugins.preStart(allocation.grant().of(container))
                        .thenApplyAsync(unused -> actuator.enter(allocation.uid(), container, process), actuating)
                        .whenCompleteAsync((placed, error) -> surveyDueNs = crew.nowNs(), this)));
    }

    /** Completes once the workload has gone, or at once if there is none. */
    public CompletableFuture<Void> release(String uid) {
        return release(uid, any -> true);
    }

    /** The same, for one who may see only some workloads. */
    public CompletableFuture<Void> release(String uid, Predicate<Allocation> visible) {
        // It waits for its turn, but does not keep it through the grace period.
        return request(() -> turns.take(List.of(uid), () -> CompletableFuture.completedFuture(uid))
                .thenCompose(unused -> roster.find(uid).filter(visible).isPresent()
                        ? end(uid)
                        : CompletableFuture.completedFuture(null)));
    }

    private CompletableFuture<Void> end(String uid) {
        Allocation allocation = roster.find(uid).orElse(null);
        if (allocation == null) {
            return CompletableFuture.completedFuture(null);
        }
        if (!ending.containsKey(uid)) {
            whenDone(CompletableFuture.runAsync(() -> actuator.terminate(uid), actuating), () -> {});
        }
        surveyDueNs = crew.nowNs();
        long killAtNs = surveyDueNs + allocation.pod().grace().toNanos();
        return ending.computeIfAbsent(uid, unused -> new Ending(killAtNs, new CompletableFuture<>()))
                .gone();
    }

    /** Puts pools and headroom in force, until the next advice or until that is overdue. */
    public void follow(Advice advice) {
        execute(() -> {
            headroom = advice.headroom();
            advisedNs = crew.nowNs();
            if (!advice.layout().equals(snapshot.layout().pools())) {
                roster.holdings().follow(advice.layout());
                publish();
                whenDone(CompletableFuture.runAsync(() -> actuator.follow(advice.layout()), actuating), () -> {});
            }
        });
    }

    /** Ends this very workload, and never a successor with its name or uid. Completes once it has gone. */
    public CompletableFuture<Void> evict(Allocation victim, String reason) {
        return request(() -> turns.take(List.of(victim.uid()), () -> CompletableFuture.completedFuture(victim.uid()))
                .thenCompose(uid -> {
                    if (roster.find(uid).filter(victim::isSameLifeAs).isEmpty()) {
                        return CompletableFuture.completedFuture(null);
                    }
                    if (!ending.containsKey(uid)) {
                        events.add(Event.Kind.EVICTED, victim.pod(), reason);
                    }
                    return end(uid);
                }));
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
            surveyDueNs = crew.nowNs();
        });
    }

    private <T> CompletableFuture<T> request(Supplier<CompletableFuture<T>> command) {
        if (!requests.tryAcquire()) {
            return CompletableFuture.failedFuture(
                    Failure.failed("the agent has " + MAX_REQUESTS + " requests in hand; try again"));
        }
        return CompletableFuture.completedFuture(command)
                .thenComposeAsync(Supplier::get, this)
                .whenComplete((result, error) -> requests.release());
    }

    @Override
    public void execute(Runnable command) {
        commands.add(command);
        crew.wake();
    }

    private long step(long nowNs) {
        guard.drainReports(this::onReport);
        commands.drain(Runnable::run);
        if (!surveying && crew.nowNs() - surveyDueNs >= 0) {
            surveying = true;
            surveyDueNs = nowNs + SURVEY_PERIOD_NS;
            killOverdue(nowNs);
            whenDone(takeSurvey(false), () -> surveying = false);
        }
        return surveying ? nowNs + SURVEY_PERIOD_NS : surveyDueNs;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // completeAsync returns the future that it is called on.
    private CompletableFuture<?> takeSurvey(boolean thorough) {
        Settings wanted = settings;
        var survey = new CompletableFuture<Survey>();
        // Attached first, so that the surveys and the orders reach the conductor as they happened.
        CompletableFuture<?> taken = survey.whenCompleteAsync(
                (next, error) -> Optional.ofNullable(next).ifPresent(this::onSurvey), this);
        survey.completeAsync(() -> actuator.survey(wanted, thorough), actuating);
        return taken;
    }

    private void onSurvey(Survey next) {
        Capacity capacity = next.node().usable();
        if (!capacity.equals(snapshot.capacity())) {
            events.add(Event.Kind.REPAIRED, null, "capacity is now " + capacity.describe());
        }
        repairDue |= !next.node().equals(roster.node());
        roster.update(next);
        publish();
        repairDue |= !next.released().isEmpty() && roster.allocations().stream().anyMatch(Repair::isWaiting);
        if (repairDue) {
            repairDue = false;
            whenDone(admissions.repair().whenComplete((result, error) -> repairDue |= error != null), () -> {});
        }
        for (String uid : next.released()) {
            Optional.ofNullable(ending.remove(uid)).ifPresent(how -> how.gone().complete(null));
        }
    }

    private void publish() {
        Snapshot next = roster.snapshot(actuator.enforcement(), actuator.isPaused());
        guard.allow(roster.budget(protectedMillisByCpu.get(), next.paused()));
        if (!next.equals(snapshot)) {
            snapshot = next;
            changes.publish(next);
        }
    }

    private void killOverdue(long nowNs) {
        ending.forEach((uid, how) -> roster.find(uid)
                .filter(allocation -> nowNs - how.killAtNs() >= 0)
                .ifPresent(allocation ->
                        whenDone(CompletableFuture.runAsync(() -> evictor.kill(allocation), killing), () -> {})));
    }

    private void onReport(Report report) {
        if (report instanceof Report.Note note) {
            events.add(note.kind(), null, note.reason());
        } else if (report instanceof Report.Shortage shortage && !evicting && shortage.atNs() - evictedNs > 0) {
            // One victim at a time, and each on a reading taken after the last one's memory came back.
            evicting = true;
            List<Placed> jobs = snapshot.workloads().stream()
                    .filter(workload -> workload.allocation().isBatch())
                    .toList();
            whenDone(CompletableFuture.runAsync(() -> evictor.relieve(shortage.loan(), jobs), killing), () -> {
                evicting = false;
                evictedNs = crew.nowNs();
                surveyDueNs = evictedNs;
            });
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

    private final class Host implements Admissions.Host {
        @Override
        public void execute(Runnable command) {
            Conductor.this.execute(command);
        }

        @Override
        public CompletableFuture<?> surveyNow() {
            return takeSurvey(true);
        }

        /** The orders that gather while the actuator is busy are carried out together. */
        @Override
        public void submit(Order order) {
            orders.add(order);
            actuating.execute(() -> {
                List<Order> gathered = new ArrayList<>();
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
        public MemoryLoan memoryLoan() {
            return guard.loans().memory();
        }

        /** The guard's loan is the fresher figure, and is all that there is until the first advice. */
        @Override
        public Headroom headroom() {
            boolean stale = TimeUnit.NANOSECONDS.toMillis(crew.nowNs() - advisedNs) > Counsel.patienceMs(settings);
            return new Headroom(
                    stale ? 0 : headroom.cpuMillis(),
                    Math.min(headroom.memoryBytes(), memoryLoan().bytes()));
        }
    }

    @Override
    public void close() {
        CloseHelper.closeAll(crew, actuator);
    }
}
