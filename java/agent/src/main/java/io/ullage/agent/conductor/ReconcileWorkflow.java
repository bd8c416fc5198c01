package io.ullage.agent.conductor;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.ullage.agent.actuator.Inspection;
import io.ullage.agent.actuator.InspectionRequest;
import io.ullage.agent.actuator.RunningWorkload;
import io.ullage.agent.state.EventSink;
import io.ullage.core.admission.PlacementRepair;
import io.ullage.core.failure.Failure;
import io.ullage.core.lending.Capacity;
import io.ullage.core.settings.Settings;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.PendingEvent;
import io.ullage.core.workload.Release;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * Keeps the table true to the host. It has the actuator inspect the host as often as that asks, and acts on what that
 * finds: it releases the workloads that have ended, admits those that were discovered, and places again those that a
 * change of the machine has displaced. Called only on the conductor's thread.
 */
final class ReconcileWorkflow {
    private static final long PERIOD_NS = TimeUnit.MILLISECONDS.toNanos(500);
    private static final int MAX_WORKLOADS = 4000;

    private final CommitWorkflow commits;
    private final WorkloadTable table;
    private final ActuatorProxy actuator;
    private final KeyedSequencer turns;
    private final Consumer<Release> releases;
    private final EventSink events;
    private Settings settings;
    private long begunNs;
    private long periodNs = PERIOD_NS;
    private boolean hurried = true;
    private boolean signalled;
    private boolean findingEnded;
    private boolean reconciling;
    private boolean releasing;
    private boolean discovering;
    private boolean repairDue;
    private long releasedExits;
    private CompletableFuture<?> latestRelease = completedFuture(null);

    ReconcileWorkflow(CommitWorkflow commits, KeyedSequencer turns, Consumer<Release> releases, EventSink events) {
        this.commits = commits;
        this.turns = turns;
        this.releases = releases;
        this.events = events;
        table = commits.table();
        actuator = commits.actuator();
        settings = table.node().settings();
    }

    /** Returns the latest settings, which the table's node has from the next reconciliation on. */
    Settings settings() {
        return settings;
    }

    void reconfigure(Settings next) {
        settings = next;
        hurry();
    }

    /** Has the next reconciliation begin at the next step. */
    void hurry() {
        hurried = true;
    }

    /** Follows a signal that a workload may have ended or arrived. */
    void onSignal() {
        signalled = true;
    }

    /** Starts what is due, and returns when the next thing is. */
    long step(long nowNs) {
        if (!releasing && table.exits() != releasedExits) {
            releasing = true;
            releasedExits = table.exits();
            whenDone(release(List.of()), () -> releasing = false);
        }
        if (signalled && !findingEnded) {
            signalled = false;
            findingEnded = true;
            whenDone(releaseEnded(), () -> findingEnded = false);
        }
        if (!reconciling && (hurried || nowNs - begunNs >= periodNs)) {
            reconciling = true;
            hurried = false;
            begunNs = nowNs;
            whenDone(reconcile(false), () -> reconciling = false);
        }
        return nowNs + (reconciling ? PERIOD_NS : Math.min(PERIOD_NS, begunNs + periodNs - nowNs));
    }

    private CompletableFuture<?> releaseEnded() {
        return actuator.call((actuator, layout) -> actuator.findEnded()).thenCompose(ended -> {
            hurried |= ended.isEmpty();
            return release(ended.orElse(List.of()));
        });
    }

    /** Completes once the workloads that had ended have been released. */
    CompletableFuture<?> reconcile(boolean thorough) {
        InspectionRequest request = table.inspectionRequest(settings, thorough);
        return actuator.call((actuator, layout) -> actuator.inspect(layout, request))
                .thenCompose(found -> {
                    follow(found);
                    return release(found.ended());
                })
                .thenCompose(unused -> table.inState(Workload.State.REJECTED).isEmpty()
                        ? completedFuture(null)
                        : commits.undoRejected());
    }

    private void follow(Inspection found) {
        Capacity capacity = found.node().usable();
        if (!capacity.equals(table.node().usable())) {
            events.add(Event.Kind.REPAIRED, null, "capacity is now " + capacity.describe());
        }
        boolean changed = !found.node().equals(table.node());
        table.update(found);
        periodNs = found.periodNs();
        commits.publisher().publish();
        if (changed) {
            // What the new node allows, such as shaping, is known only once it has been written.
            whenDone(actuator.converge(), commits.publisher()::publish);
        }
        repairIf(changed);
        if (!discovering && !found.discovered().isEmpty()) {
            discovering = true;
            whenDone(
                    turns.take(
                            found.discovered().stream().map(Allocation::uid).toList(), () -> admit(found.discovered())),
                    () -> discovering = false);
        }
    }

    private CompletableFuture<?> admit(List<Allocation> discovered) {
        List<Allocation> fresh = discovered.stream()
                .filter(allocation -> table.row(allocation.uid()).isEmpty())
                .toList();
        int room = Math.max(0, MAX_WORKLOADS - table.size());
        if (fresh.size() > room) {
            events.addFailure(Failure.failed("there are " + MAX_WORKLOADS
                    + " workloads, so further cgroups in batch's tree are squeezed, but neither listed nor evicted"));
        }
        return commits.commit(fresh.stream().limit(room).toList(), true).thenAccept(admitted -> {
            admitted.stream()
                    .map(RunningWorkload::allocation)
                    .forEach(allocation -> events.add(
                            allocation.pod().origin().isOwn()
                                    ? PendingEvent.recovered(allocation)
                                    : PendingEvent.admitted(allocation, "")));
            // The next inspection gives their processes the priorities of batch.
            hurried |= !admitted.isEmpty();
        });
    }

    /** Completes once every release that has begun is over, whoever began it. */
    CompletableFuture<?> release(List<Allocation> ended) {
        List<Allocation> due = table.beginRelease(ended);
        if (!due.isEmpty()) {
            CompletableFuture<?> removal = remove(due);
            latestRelease = removal.exceptionally(reportedByItsCaller -> null);
            return removal;
        }
        return latestRelease;
    }

    private CompletableFuture<?> remove(List<Allocation> due) {
        return actuator.call((actuator, layout) -> actuator.release(layout, due))
                .exceptionally(error -> {
                    events.addFailure(error);
                    return List.of();
                })
                .thenCompose(released -> {
                    Set<String> removed = released.stream()
                            .map(release -> release.allocation().uid())
                            .collect(Collectors.toSet());
                    due.forEach(allocation -> table.endRelease(allocation, removed.contains(allocation.uid())));
                    commits.publisher().publish();
                    released.forEach(releases);
                    repairIf(!released.isEmpty()
                            && table.allocations().stream()
                                    .anyMatch(allocation -> allocation.grant().waiting()));
                    return actuator.converge();
                });
    }

    /** A repair that fails is tried again after the next inspection. */
    private void repairIf(boolean needed) {
        if (needed || repairDue) {
            repairDue = false;
            whenDone(
                    turns.takeAlone(this::repair).whenComplete((result, error) -> repairDue |= error != null),
                    () -> {});
        }
    }

    private CompletableFuture<Void> repair() {
        List<PlacementRepair.Move> moves = new ArrayList<>(PlacementRepair.of(
                table.allocations(), table.node(), commits.plugins().devices()));
        // A repair must not bring back a workload that is being released. If that fails, it is repaired later.
        Set<String> leaving = table.inState(Workload.State.RELEASING).stream()
                .map(Allocation::uid)
                .collect(Collectors.toSet());
        repairDue |= moves.removeIf(move -> leaving.contains(move.to().uid()));
        return commits.commit(moves.stream().map(PlacementRepair.Move::to).toList(), true)
                .thenRun(() -> moves.forEach(
                        move -> events.add(Event.Kind.REPAIRED, move.to().pod(), move.describe())));
    }

    /** Runs {@code then} on the conductor's thread however the work ends, and logs a failure. */
    @SuppressWarnings("FutureReturnValueIgnored") // This is where those futures end.
    private void whenDone(CompletableFuture<?> work, Runnable then) {
        work.whenCompleteAsync(
                (result, error) -> {
                    Optional.ofNullable(error).ifPresent(events::addFailure);
                    then.run();
                },
                commits.thread());
    }
}
