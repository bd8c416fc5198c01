package io.ullage.agent.actuator;

import com.google.common.collect.Maps;
import io.ullage.agent.state.EventSink;
import io.ullage.agent.state.Ledger;
import io.ullage.core.cgroup.DesiredCgroups;
import io.ullage.core.node.Node;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.host.HostProbe;
import io.ullage.linux.sampling.SampleFiles;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Looks for what has changed on the host, and repairs drift. Called only on the actuator's thread. */
final class HostInspector implements AutoCloseable {
    /** While a workload's first process is there, its cgroup is read in one of this many inspections. */
    private static final int INSPECTIONS_PER_READ = 20;

    private final Ledger ledger;
    private final Backend backend;
    private final HostProbe host;
    private final CgroupReconciler reconciler;
    private final TrafficShaper shaper;
    private final DriftReconciler drift;
    private final AdoptedPriorities adoptedPriorities;
    private final EventSink events;
    private boolean fullScan;
    private long inspections;

    HostInspector(
            Ledger ledger,
            Backend backend,
            HostProbe host,
            CgroupReconciler reconciler,
            TrafficShaper shaper,
            LongSupplier clockNs,
            EventSink events) {
        this.ledger = ledger;
        this.backend = backend;
        this.host = host;
        this.reconciler = reconciler;
        this.shaper = shaper;
        this.events = events;
        drift = new DriftReconciler(backend, reconciler, ledger::record, clockNs, events);
        adoptedPriorities = new AdoptedPriorities(ledger, backend);
    }

    Inspection inspect(DesiredCgroups layout, InspectionRequest request) {
        HostProbe.HostState state = host.read(request.settings(), request.thorough() || fullScan);
        backend.tracker().refresh();
        inspections++;
        List<Allocation> ended = new ArrayList<>();
        List<Allocation> staying = new ArrayList<>();
        List<RunningWorkload> located = new ArrayList<>();
        for (RunningWorkload workload : request.workloads()) {
            Allocation allocation = workload.allocation();
            // A change that was asked for after this inspection may have been applied before it.
            if (ledger.holds(allocation)) {
                events.attempt(() -> {
                    if (hasEnded(allocation)) {
                        ended.add(allocation);
                    } else if (!request.terminating().contains(allocation.uid())) {
                        staying.add(allocation);
                    }
                    relocate(workload).ifPresent(located::add);
                });
            }
        }
        repair(layout, staying);
        boolean same = state.machine().equals(layout.node().machine())
                && request.settings().equals(layout.node().settings());
        return new Inspection(
                same ? layout.node() : new Node(state.machine(), request.settings()),
                state.guardSources(),
                levels(),
                located,
                ended,
                discover());
    }

    Map<Level, SampleFiles> levels() {
        return Maps.toMap(List.of(Level.SHARED, Level.RECLAIMED), backend.levels()::sources);
    }

    /** An applied pod stays though nothing runs in it, and a kubelet's pod until the kubelet says otherwise. */
    private boolean hasEnded(Allocation allocation) {
        return switch (allocation.pod().origin().kind()) {
            case OWN ->
                mayHaveEnded(allocation.process()) && !backend.workloads().isRunning(allocation);
            case ADOPTED -> !backend.workloads().isRunning(allocation);
            case KUBELET -> false;
        };
    }

    private boolean mayHaveEnded(@Nullable ProcessId first) {
        return first != null
                && (!backend.processes().exists(first.pid())
                        || (first.pid() + inspections) % INSPECTIONS_PER_READ == 0);
    }

    /** With no cgroup, a workload's files are those of its processes, which come and go. */
    private Optional<RunningWorkload> relocate(RunningWorkload workload) {
        return workload.cgroupPath() == null
                ? Optional.of(reconciler.locate(workload.allocation())).filter(now -> !now.equals(workload))
                : Optional.empty();
    }

    private void repair(DesiredCgroups layout, List<Allocation> staying) {
        events.attempt(() -> adoptedPriorities.demoteNew(staying, fullScan));
        if (!ledger.isWritable()) {
            events.attempt(ledger::rewrite);
        }
        // This comes first, or what a release has changed would be blamed on another writer.
        events.attempt(() -> reconciler.catchUp(layout));
        fullScan = drift.step(layout, staying);
        if (fullScan) {
            events.attempt(() -> reconciler.converge(layout));
            shaper.follow(layout.node());
        }
    }

    private List<Allocation> discover() {
        List<Allocation> found = new ArrayList<>();
        events.attempt(() -> found.addAll(backend.tracker().adoptable(ledger::allocations)));
        if (fullScan) {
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
