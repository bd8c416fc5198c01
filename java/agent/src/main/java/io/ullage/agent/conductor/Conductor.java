package io.ullage.agent.conductor;

import io.ullage.agent.guard.Budget;
import io.ullage.agent.guard.Guard;
import io.ullage.agent.guard.Report;
import io.ullage.agent.lifecycle.Actuator;
import io.ullage.agent.lifecycle.Evictor;
import io.ullage.agent.lifecycle.Placed;
import io.ullage.agent.state.EventLog;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.agent.threads.Feed;
import io.ullage.agent.threads.Worker;
import io.ullage.core.failure.Failure;
import io.ullage.core.lending.MemoryLending;
import io.ullage.core.settings.Settings;
import io.ullage.core.workload.Admission;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Pod;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.agrona.concurrent.ManyToOneConcurrentArrayQueue;

/**
 * Owns the state and makes the slow decisions. Public methods are for any thread, and only queue a command; everything
 * else runs on the conductor's thread, which hands whatever can block to a worker.
 */
public final class Conductor implements AutoCloseable {
    private static final long SURVEY_PERIOD_NS = TimeUnit.MILLISECONDS.toNanos(500);
    private static final int MAX_REQUESTS = 512;

    /** A workload that has been told to go. */
    private record Ending(long killAtNs, CompletableFuture<Void> gone) {}

    private final Actuator actuator;
    private final Evictor evictor;
    private final EventLog events;
    private final Guard guard;
    private final Supplier<long[]> protectedMillisByCpu;
    private final Worker actuating = new Worker("actuator");
    private final Worker killing = new Worker("evictor");
    private final DutyCycle thread;
    // Each request has a few commands in the queue at most, so the queue has room for all that are let in.
    private final ManyToOneConcurrentArrayQueue<Runnable> commands =
            new ManyToOneConcurrentArrayQueue<>(8 * MAX_REQUESTS);
    private final Semaphore requests = new Semaphore(MAX_REQUESTS);
    private final Feed<Snapshot> changes = new Feed<>();
    private volatile Snapshot snapshot;

    private final Map<String, Placed> workloads = new LinkedHashMap<>();
    private final Map<String, Allocation> arriving = new HashMap<>();
    private final Map<String, Ending> ending = new HashMap<>();
    private final Set<String> refusalsLogged = new HashSet<>();
    private Settings settings;
    private Actuator.Survey survey;
    private long surveyDueNs = System.nanoTime();
    private boolean surveying;
    private boolean evicting;
    private long evictedNs = System.nanoTime();

    public Conductor(
            Settings settings,
            Actuator.Survey survey,
            Actuator actuator,
            Evictor evictor,
            Guard guard,
            EventLog events,
            Supplier<long[]> protectedMillisByCpu) {
        this.settings = settings;
        this.survey = survey;
        this.actuator = actuator;
        this.evictor = evictor;
        this.guard = guard;
        this.events = events;
        this.protectedMillisByCpu = protectedMillisByCpu;
        survey.workloads()
                .forEach(workload -> workloads.put(workload.allocation().uid(), workload));
        snapshot = new Snapshot(settings, survey.capacity(), survey.workloads(), survey.levels());
        thread = new DutyCycle("conductor", this::step, events::addFailure);
    }

    public static Budget budget(
            Settings settings, Actuator.Survey survey, Collection<Placed> workloads, long[] protectedMillisByCpu) {
        return new Budget(
                survey.capacity(),
                survey.cores(),
                protectedMillisByCpu,
                settings.guard(),
                survey.signals(),
                workloads.stream().anyMatch(workload -> workload.allocation().isBatch()));
    }

    public void start() {
        guard.start(thread::wake);
        thread.start();
    }

    public Snapshot snapshot() {
        return snapshot;
    }

    /** Each snapshot in which the workloads or the capacity differ from the one before. */
    public Feed<Snapshot> changes() {
        return changes;
    }

    public CompletableFuture<Verdict> admit(Allocation allocation) {
        // What stands in its way may have ended since the last survey.
        return request(() -> refusalOf(allocation).isEmpty()
                ? decide(allocation)
                : takeSurvey().thenCompose(unused -> decide(allocation)));
    }

    /** Completes once the workload has gone, or at once if there is none. */
    public CompletableFuture<Void> release(String uid) {
        return request(() -> {
            Placed workload = workloads.get(uid);
            if (workload == null) {
                return CompletableFuture.completedFuture(null);
            }
            if (!ending.containsKey(uid)) {
                actuating.execute(() -> actuator.terminate(workload.allocation()));
            }
            surveyDueNs = System.nanoTime();
            long killAtNs = surveyDueNs + workload.allocation().pod().grace().toNanos();
            return ending.computeIfAbsent(uid, unused -> new Ending(killAtNs, new CompletableFuture<>()))
                    .gone();
        });
    }

    public void reconfigure(Settings next) {
        execute(() -> {
            settings = next;
            surveyDueNs = System.nanoTime();
        });
    }

    private <T> CompletableFuture<T> request(Supplier<CompletableFuture<T>> command) {
        if (!requests.tryAcquire()) {
            return CompletableFuture.failedFuture(
                    Failure.failed("the agent has " + MAX_REQUESTS + " requests in hand; try again"));
        }
        return CompletableFuture.completedFuture(command)
                .thenComposeAsync(Supplier::get, this::execute)
                .whenComplete((result, error) -> requests.release());
    }

    private void execute(Runnable command) {
        commands.add(command);
        thread.wake();
    }

    private long step(long nowNs) {
        guard.drainReports(this::onReport);
        commands.drain(Runnable::run);
        if (!surveying && System.nanoTime() - surveyDueNs >= 0) {
            surveying = true;
            surveyDueNs = nowNs + SURVEY_PERIOD_NS;
            killOverdue(nowNs);
            whenDone(takeSurvey(), () -> surveying = false);
        }
        return surveying ? nowNs + SURVEY_PERIOD_NS : surveyDueNs;
    }

    private Optional<Admission.Refusal> refusalOf(Allocation allocation) {
        Placed present = workloads.get(allocation.uid());
        Allocation same = present == null ? arriving.get(allocation.uid()) : present.allocation();
        if (same != null) {
            return same.equals(allocation)
                    ? Optional.empty()
                    : Optional.of(new Admission.Refusal(
                            Admission.ALREADY_EXISTS,
                            "the uid " + allocation.uid() + " belongs to another request; give each pod its own"));
        }
        List<Pod> admitted = Stream.concat(
                        workloads.values().stream().map(Placed::allocation), arriving.values().stream())
                .map(Allocation::pod)
                .toList();
        MemoryLending.Loan memory = guard.loans().memory();
        return Admission.refusal(
                allocation.pod(),
                admitted,
                new Admission.Room(survey.capacity(), settings.maxPods(), memory.bytes(), memory.borrowedBytes()));
    }

    private CompletableFuture<Verdict> decide(Allocation allocation) {
        Optional<Admission.Refusal> refusal = refusalOf(allocation);
        if (refusal.isPresent()) {
            logRefusal(allocation.pod(), refusal.get());
            return CompletableFuture.completedFuture(new Verdict.Refused(refusal.get()));
        }
        arriving.put(allocation.uid(), allocation);
        return CompletableFuture.supplyAsync(() -> actuator.admit(allocation), actuating)
                .handleAsync(
                        (placed, error) -> {
                            arriving.remove(allocation.uid());
                            if (error != null) {
                                events.add(Event.Kind.FAILED, allocation.pod(), Failure.describe(error));
                                throw new CompletionException(error);
                            }
                            if (workloads.put(allocation.uid(), placed) == null) {
                                events.add(
                                        Event.Kind.ADMITTED,
                                        allocation.pod(),
                                        "as " + allocation.pod().level().label()
                                                + (allocation.process() == null
                                                        ? ""
                                                        : ", with pid "
                                                                + allocation
                                                                        .process()
                                                                        .pid()));
                            }
                            if (allocation.process() != null) {
                                surveyDueNs = System.nanoTime();
                            }
                            publish();
                            return new Verdict.Admitted(placed);
                        },
                        this::execute);
    }

    /** A client that waits for room asks again and again. */
    private void logRefusal(Pod pod, Admission.Refusal refusal) {
        if (refusalsLogged.size() == MAX_REQUESTS) {
            refusalsLogged.clear();
        }
        if (refusalsLogged.add(pod.uid())) {
            events.add(Event.Kind.REFUSED, pod, refusal.reason() + ": " + refusal.message());
        }
    }

    private CompletableFuture<Void> takeSurvey() {
        Settings.Slice slice = settings.capacity();
        Set<String> toldToEnd = Set.copyOf(ending.keySet());
        return CompletableFuture.supplyAsync(() -> actuator.survey(slice, toldToEnd), actuating)
                .thenAcceptAsync(this::onSurvey, this::execute);
    }

    private void onSurvey(Actuator.Survey next) {
        if (!next.capacity().equals(survey.capacity())) {
            events.add(
                    Event.Kind.REPAIRED,
                    null,
                    "capacity is now " + next.capacity().describe());
        }
        survey = next;
        workloads.clear();
        next.workloads().forEach(workload -> workloads.put(workload.allocation().uid(), workload));
        publish();
        ending.entrySet()
                .removeIf(entry -> !workloads.containsKey(entry.getKey())
                        && entry.getValue().gone().complete(null));
    }

    private void publish() {
        Snapshot before = snapshot;
        var next = new Snapshot(settings, survey.capacity(), List.copyOf(workloads.values()), survey.levels());
        guard.allow(budget(settings, survey, next.workloads(), protectedMillisByCpu.get()));
        if (!next.equals(before)) {
            snapshot = next;
            changes.publish(next);
        }
    }

    private void killOverdue(long nowNs) {
        ending.forEach((uid, how) -> {
            Placed workload = workloads.get(uid);
            if (workload != null && nowNs - how.killAtNs() >= 0) {
                whenDone(CompletableFuture.runAsync(() -> evictor.kill(workload.allocation()), killing), () -> {});
            }
        });
    }

    private void onReport(Report report) {
        if (report instanceof Report.Note note) {
            events.add(note.kind(), null, note.reason());
        } else if (report instanceof Report.Shortage shortage && !evicting && shortage.atNs() - evictedNs > 0) {
            // One victim at a time, and each on a reading taken after the last one's memory came back.
            evicting = true;
            List<Placed> jobs = workloads.values().stream()
                    .filter(workload -> workload.allocation().isBatch())
                    .toList();
            whenDone(CompletableFuture.runAsync(() -> evictor.relieve(shortage.loan(), jobs), killing), () -> {
                evicting = false;
                evictedNs = System.nanoTime();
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
                this::execute);
    }

    @Override
    public void close() {
        thread.close();
        killing.close();
        actuating.close();
    }
}
