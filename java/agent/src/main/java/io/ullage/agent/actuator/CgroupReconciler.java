package io.ullage.agent.actuator;

import com.google.common.collect.Sets;
import io.ullage.agent.state.EventSink;
import io.ullage.agent.state.Ledger;
import io.ullage.core.cgroup.DesiredCgroups;
import io.ullage.core.cgroup.PoolAssignment;
import io.ullage.core.failure.Failure;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.node.SettingsValidator;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.linux.backend.Backend;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Writes a layout to the cgroups of the workloads in the ledger. Called only on the actuator's thread. */
final class CgroupReconciler {
    private final Ledger ledger;
    private final Backend backend;
    private final TrafficShaper shaper;
    private final EventSink events;
    private @Nullable DesiredCgroups latest;
    private boolean complete;

    /** The shared pool that every service is known to be on; null after a write that failed. */
    private @Nullable IdSet pool;

    CgroupReconciler(Ledger ledger, Backend backend, TrafficShaper shaper, EventSink events) {
        this.ledger = ledger;
        this.backend = backend;
        this.shaper = shaper;
        this.events = events;
    }

    /** Converges, unless this layout has been written whole already. */
    void catchUp(DesiredCgroups layout) {
        if (!complete || !layout.equals(latest)) {
            converge(layout);
        }
    }

    /** Writes the classes, and moves the services whose CPUs have changed. Fails if one is left off the shared pool. */
    void converge(DesiredCgroups layout) {
        DesiredCgroups before = latest;
        latest = layout;
        complete = false;
        events.attempt(() -> journalAffinities(layout));
        if (before == null || !before.node().equals(layout.node())) {
            followNode(layout);
        } else {
            followAdvice(before.pools(), layout);
            backend.confinement().arrange(layout);
        }
        if (!layout.sharedPool().equals(pool)) {
            pool = null;
            ledger.allocations().stream()
                    .filter(allocation -> !allocation.isBatch())
                    .forEach(allocation -> backend.confinement().repin(allocation, layout));
            pool = layout.sharedPool();
        }
        complete = true;
    }

    /** Without cgroups, only this record tells a service's own affinity from one that it was given. */
    private void journalAffinities(DesiredCgroups layout) {
        if (backend.kind() != BackendKind.PROCESS) {
            return;
        }
        List<JournalEntry.AffinitiesGiven> earlier = ledger.changes(JournalEntry.AffinitiesGiven.class);
        List<IdSet> given = Stream.of(layout, layout.withoutPools())
                .flatMap(each -> ledger.allocations().stream()
                        .filter(allocation -> !allocation.isBatch())
                        .flatMap(service ->
                                service.pod().containers().stream().map(container -> each.cpusOf(service, container))))
                .filter(cpus ->
                        !earlier.isEmpty() || !cpus.equals(layout.node().cpus().all()))
                .distinct()
                .toList();
        if (!given.isEmpty()
                && (earlier.isEmpty() || !earlier.get(earlier.size() - 1).cpus().containsAll(given))) {
            ledger.record(new JournalEntry.AffinitiesGiven(given));
            // The one before stays, since services have its CPUs until they have been moved.
            earlier.stream().limit(Math.max(0, earlier.size() - 1)).forEach(ledger::forget);
        }
    }

    private void followNode(DesiredCgroups layout) {
        SettingsValidator.of(layout.node()).forEach(problem -> events.addFailure(Failure.failed(problem)));
        rewriteAll(layout);
        events.attempt(() -> backend.knobs()
                .reservationKnobs(layout, ledger::record)
                .forEach(knob -> events.attempt(knob.setter())));
        shaper.follow(layout.node());
    }

    /** A pod that cannot be moved now is moved when its cgroup is next read back. */
    private void followAdvice(PoolAssignment before, DesiredCgroups layout) {
        Map<String, IdSet> advised = layout.pools().cpusByUid();
        if (!before.equals(layout.pools())) {
            Sets.union(before.cpusByUid().keySet(), advised.keySet()).stream()
                    .filter(uid -> !Objects.equals(before.cpusByUid().get(uid), advised.get(uid)))
                    .flatMap(uid -> ledger.find(uid).stream())
                    .forEach(allocation ->
                            events.attempt(() -> backend.confinement().repin(allocation, layout)));
        }
    }

    /** Writes every cgroup again. One failure holds up no other. */
    void rewriteAll(DesiredCgroups layout) {
        boolean whole = events.attempt(() -> backend.confinement().arrange(layout));
        for (Allocation allocation : ledger.allocations()) {
            whole &= events.attempt(() -> confine(allocation, layout));
        }
        pool = whole ? layout.sharedPool() : null;
    }

    /** Gives a workload its cgroups, or brings them up to date. */
    void confine(Allocation allocation, DesiredCgroups layout) {
        backend.tracker().track(allocation);
        backend.confinement().confine(allocation, layout, Ledger.label(allocation));
    }

    /** A workload whose files cannot be found now has none, and is looked for again at each inspection. */
    RunningWorkload locate(Allocation allocation) {
        try {
            return new RunningWorkload(
                    allocation,
                    backend.workloads().cgroupPath(allocation),
                    backend.workloads().sources(allocation));
        } catch (RuntimeException | Error e) {
            events.addFailure(e);
            return RunningWorkload.unlocated(allocation);
        }
    }

    /** Puts every service back on the shared pool, since nobody will resize the advisor's pools any more. */
    void leavePools() {
        if (latest != null) {
            followAdvice(latest.pools(), latest.withoutPools());
        }
    }
}
