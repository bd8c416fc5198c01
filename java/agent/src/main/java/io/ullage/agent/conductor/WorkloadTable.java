package io.ullage.agent.conductor;

import static java.util.Objects.requireNonNull;

import io.ullage.agent.actuator.Inspection;
import io.ullage.agent.actuator.InspectionRequest;
import io.ullage.agent.actuator.RunningWorkload;
import io.ullage.agent.guard.Budget;
import io.ullage.core.admission.AllocationTotals;
import io.ullage.core.cgroup.DesiredCgroups;
import io.ullage.core.eviction.Eviction;
import io.ullage.core.lending.CpuBoost;
import io.ullage.core.node.Node;
import io.ullage.core.node.ShapingStatus;
import io.ullage.core.settings.Settings;
import io.ullage.core.workload.Allocation;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The one table of workloads, with their states and what they hold together. It is filled at the start, and from then
 * on used only on the conductor's thread.
 */
public final class WorkloadTable {
    private final Map<String, Workload> workloads = new LinkedHashMap<>();
    private final AllocationTotals totals = new AllocationTotals(List.of());
    private Inspection host;
    private long generations;
    private long exits;

    /** @param first what the actuator found when it took over */
    public WorkloadTable(Inspection first) {
        host = first;
        first.located().forEach(running -> put(new Workload(running, Workload.State.RUNNING, null, null)));
    }

    /** Takes in the state of the host, and where the workloads are. */
    public void update(Inspection next) {
        host = next;
        next.located().forEach(this::relocate);
    }

    private void relocate(RunningWorkload running) {
        row(running.allocation().uid())
                .filter(row -> row.allocation().equals(running.allocation()))
                .ifPresent(row -> put(new Workload(running, row.state(), row.cause(), row.update())));
    }

    /** Holds what a new workload, or a new version of one, has been granted. Returns it with its generation. */
    Allocation propose(Allocation granted) {
        Workload row = workloads.get(granted.uid());
        Allocation allocation = granted.inGeneration(
                row == null ? ++generations : row.allocation().generation());
        put(
                row == null
                        ? new Workload(RunningWorkload.unlocated(allocation), Workload.State.ADMITTING, null, null)
                        : new Workload(row.running(), row.state(), row.cause(), allocation));
        return allocation;
    }

    /** Records that a proposal has been applied. */
    void confirm(RunningWorkload running) {
        Workload row = requireNonNull(workloads.get(running.allocation().uid()));
        put(new Workload(
                running,
                row.state() == Workload.State.ADMITTING ? Workload.State.RUNNING : row.state(),
                row.cause(),
                null));
    }

    /** Records that a proposal has failed. A workload that was there before keeps what it had. */
    void reject(Allocation proposed) {
        Workload row = requireNonNull(workloads.get(proposed.uid()));
        put(new Workload(
                row.running(),
                row.state() == Workload.State.ADMITTING ? Workload.State.REJECTED : row.state(),
                row.cause(),
                null));
    }

    void onUndone(Allocation rejected) {
        rowOf(rejected).ifPresent(this::remove);
    }

    void onProgress(Eviction eviction, boolean exited) {
        exits += exited ? 1 : 0;
        rowOf(eviction.victim()).ifPresent(row -> {
            Workload.State ending = exited ? Workload.State.EXITED : Workload.State.TERMINATING;
            boolean isPast = row.state() == Workload.State.RELEASING || row.state() == Workload.State.RELEASED;
            put(new Workload(row.running(), isPast ? row.state() : ending, eviction.cause(), row.update()));
        });
    }

    /** Counts the exits of workloads that were told to end, so that a caller can tell when there has been another. */
    long exits() {
        return exits;
    }

    /** Begins the release of these workloads and of those that have exited. One with an update under way must wait. */
    List<Allocation> beginRelease(List<Allocation> ended) {
        List<Workload> due = Stream.concat(ended.stream(), inState(Workload.State.EXITED).stream())
                .flatMap(allocation -> rowOf(allocation).stream())
                .filter(row -> row.isAdmitted() && row.state() != Workload.State.RELEASING && row.update() == null)
                .distinct()
                .toList();
        due.forEach(row -> put(row.in(Workload.State.RELEASING)));
        return due.stream().map(Workload::allocation).toList();
    }

    /** @param removed false if the release has to be tried again */
    void endRelease(Allocation allocation, boolean removed) {
        Workload row = requireNonNull(workloads.get(allocation.uid()));
        if (row.cause() != null) {
            put(row.in(removed ? Workload.State.RELEASED : Workload.State.EXITED));
        } else if (removed) {
            remove(row);
        } else {
            put(row.in(Workload.State.RUNNING));
        }
    }

    void onFinished(Allocation victim) {
        rowOf(victim).ifPresent(this::remove);
    }

    private void put(Workload row) {
        Workload earlier = workloads.put(row.allocation().uid(), row);
        List<Allocation> before = earlier == null ? List.of() : earlier.holdings();
        if (!before.equals(row.holdings())) {
            before.forEach(totals::remove);
            row.holdings().forEach(totals::add);
        }
    }

    private void remove(Workload row) {
        workloads.remove(row.allocation().uid());
        row.holdings().forEach(totals::remove);
    }

    Optional<Workload> row(String uid) {
        return Optional.ofNullable(workloads.get(uid));
    }

    /** Returns nothing if the uid belongs to another generation by now. */
    Optional<Workload> rowOf(Allocation allocation) {
        return row(allocation.uid()).filter(row -> row.allocation().generation() == allocation.generation());
    }

    Optional<Allocation> find(String uid) {
        return row(uid).filter(Workload::isAdmitted).map(Workload::allocation);
    }

    List<Allocation> inState(Workload.State state) {
        return workloads.values().stream()
                .filter(row -> row.state() == state)
                .map(Workload::allocation)
                .toList();
    }

    private Stream<Workload> admitted() {
        return workloads.values().stream().filter(Workload::isAdmitted);
    }

    List<RunningWorkload> running() {
        return admitted().map(Workload::running).toList();
    }

    List<Allocation> allocations() {
        return admitted().map(Workload::allocation).toList();
    }

    List<Allocation> jobs() {
        return admitted().map(Workload::allocation).filter(Allocation::isBatch).toList();
    }

    InspectionRequest inspectionRequest(Settings settings, boolean thorough) {
        return new InspectionRequest(
                settings,
                thorough,
                running(),
                admitted()
                        .filter(row -> row.state() != Workload.State.RUNNING)
                        .map(row -> row.allocation().uid())
                        .collect(Collectors.toSet()));
    }

    int size() {
        return workloads.size();
    }

    AllocationTotals totals() {
        return totals;
    }

    Node node() {
        return host.node();
    }

    public DesiredCgroups layout() {
        return totals.layout(node());
    }

    Snapshot snapshot(ShapingStatus shaping, boolean paused) {
        return new Snapshot(layout(), running(), host.levels(), shaping, totals.hasBatch(), paused);
    }

    public Budget budget(long[] protectedMillicoresByCpu, boolean paused, CpuBoost boost) {
        return Budget.of(layout(), host.guardSources(), protectedMillicoresByCpu, totals.batchCount(), paused, boost);
    }
}
