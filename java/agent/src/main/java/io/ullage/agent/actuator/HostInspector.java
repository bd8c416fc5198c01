package io.ullage.agent.actuator;

import com.google.common.collect.Maps;
import io.ullage.agent.state.EventSink;
import io.ullage.agent.state.Ledger;
import io.ullage.core.cgroup.DesiredCgroups;
import io.ullage.core.node.Node;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Level;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.host.GuardSources;
import io.ullage.linux.host.HostProbe;
import io.ullage.linux.sampling.SampleFiles;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Looks for what has changed on the host, and repairs drift. Called only on the actuator's thread. */
final class HostInspector implements AutoCloseable {

    /** How often it looks while something can change with no signal. */
    static final long POLLING_NS = TimeUnit.MILLISECONDS.toNanos(500);

    /** Otherwise only drift and the machine are left to look at. */
    private static final long RESTING_NS = TimeUnit.MILLISECONDS.toNanos(2500);

    /** Cgroups lose their record only by a fault, and it takes a listing of every pod to find them. */
    private static final int FULL_SCANS_PER_RECOVERY = 6;

    private final Ledger ledger;
    private final Backend backend;
    private final HostProbe host;
    private final CgroupReconciler reconciler;
    private final TrafficShaper shaper;
    private final DriftReconciler drift;
    private final ExitDetector exits;
    private final AdoptedPriorities adoptedPriorities;
    private final EventSink events;

    private @Nullable GuardSources sources;
    private long fullScans;
    private boolean fullScan;

    HostInspector(
            Ledger ledger,
            Backend backend,
            HostProbe host,
            CgroupReconciler reconciler,
            TrafficShaper shaper,
            ExitDetector exits,
            LongSupplier clockNs,
            EventSink events) {
        this.ledger = ledger;
        this.backend = backend;
        this.host = host;
        this.reconciler = reconciler;
        this.shaper = shaper;
        this.exits = exits;
        this.events = events;

        drift = new DriftReconciler(backend, reconciler, ledger::record, clockNs, events);
        adoptedPriorities = new AdoptedPriorities(ledger, backend);
    }

    Inspection inspect(DesiredCgroups layout, InspectionRequest request) {
        HostProbe.HostState state = host.read(request.settings(), request.thorough() || fullScan);
        backend.tracker().refresh();

        List<Allocation> ended = new ArrayList<>();
        List<Allocation> staying = new ArrayList<>();
        List<RunningWorkload> located = new ArrayList<>();
        for (RunningWorkload workload : request.workloads()) {
            Allocation allocation = workload.allocation();
            // A change that was asked for after this inspection may have been applied before it.
            if (ledger.holds(allocation)) {
                events.attempt(() -> {
                    if (exits.hasEnded(allocation, request.thorough())) {
                        ended.add(allocation);
                    } else if (!request.terminating().contains(allocation.uid())) {
                        staying.add(allocation);
                    }
                    relocate(workload).ifPresent(located::add);
                });
            }
        }
        boolean rests =
                staying.size() == request.workloads().size() && ledger.isWritable() && exits.signalsAll(staying);
        long quarterNs = request.settings().cgroups().reconcilePeriod().toNanos() / 4;
        long periodNs = rests ? Math.max(POLLING_NS, Math.min(RESTING_NS, quarterNs)) : POLLING_NS;
        repair(layout, staying, periodNs);
        // The guard compares them at each tick, which is quick while they are one object.
        sources = sources != null && sources.equals(state.guardSources()) ? sources : state.guardSources();
        boolean same = state.machine().equals(layout.node().machine())
                && request.settings().equals(layout.node().settings());
        return new Inspection(
                same ? layout.node() : new Node(state.machine(), request.settings()),
                sources,
                levels(),
                located,
                ended,
                discover(),
                periodNs);
    }

    Map<Level, SampleFiles> levels() {
        return Maps.toMap(List.of(Level.SHARED, Level.RECLAIMED), backend.levels()::sources);
    }

    /** With no cgroup, a workload's files are those of its processes, which come and go. */
    private Optional<RunningWorkload> relocate(RunningWorkload workload) {
        return workload.cgroupPath() == null
                ? Optional.of(reconciler.locate(workload.allocation())).filter(now -> !now.equals(workload))
                : Optional.empty();
    }

    private void repair(DesiredCgroups layout, List<Allocation> staying, long periodNs) {
        events.attempt(() -> adoptedPriorities.demoteNew(staying, fullScan));
        if (!ledger.isWritable()) {
            events.attempt(ledger::rewrite);
        }
        // This comes first, or what a release has changed would be blamed on another writer.
        events.attempt(() -> reconciler.catchUp(layout));
        fullScan = drift.step(layout, staying, periodNs);
        if (fullScan) {
            events.attempt(() -> reconciler.converge(layout));
            shaper.follow(layout.node());
        }
    }

    private List<Allocation> discover() {
        List<Allocation> found = new ArrayList<>();
        events.attempt(() -> found.addAll(backend.tracker().adoptable(ledger::allocations)));
        if (fullScan && fullScans++ % FULL_SCANS_PER_RECOVERY == 0) {
            events.attempt(() -> found.addAll(
                    backend.tracker().unrecorded(ledger.uids(), List.of(), (label, hasProcesses) -> Optional.empty())));
        }
        return found;
    }

    void forget(String uid) {
        drift.forget(uid);
    }

    @Override
    public void close() {
        drift.close();
    }
}
