package io.ullage.agent.actuator;

import io.ullage.agent.state.EventSink;
import io.ullage.agent.state.Ledger;
import io.ullage.core.admission.AllocationTotals;
import io.ullage.core.admission.PlacementRepair;
import io.ullage.core.cgroup.DesiredCgroups;
import io.ullage.core.failure.Failure;
import io.ullage.core.node.Node;
import io.ullage.core.node.SettingsValidator;
import io.ullage.core.node.ShapingStatus;
import io.ullage.core.placement.Devices;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.PendingEvent;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.Release;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.host.HostProbe;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.sampling.SampleFiles;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/**
 * Carries out the conductor's decisions and reports what it finds. It decides nothing, and writes the ledger before the
 * kernel. Every call may block, and all are for one thread unless they say otherwise.
 */
public final class Actuator implements AutoCloseable {
    private final Ledger ledger;
    private final Backend backend;
    private final HostProbe host;
    private final EventSink events;
    private final TrafficShaper shaper;
    private final CgroupReconciler reconciler;
    private final ExitDetector exits;
    private final HostInspector inspector;
    private final NestedProcesses nested;

    public Actuator(Ledger ledger, Backend backend, HostProbe host, LongSupplier clockNs, EventSink events) {
        this.ledger = ledger;
        this.backend = backend;
        this.host = host;
        this.events = events;
        shaper = new TrafficShaper(ledger, backend, clockNs, events);
        reconciler = new CgroupReconciler(ledger, backend, shaper, events);
        nested = new NestedProcesses(ledger, backend);
        exits = new ExitDetector(backend, clockNs);
        inspector = new HostInspector(ledger, backend, host, reconciler, shaper, exits, clockNs, events);
    }

    /**
     * Has {@code onChange} run, on another thread, when a workload may have ended or arrived. Call it before any
     * inspection.
     */
    public void signalChangesTo(Runnable onChange) {
        exits.signalTo(onChange);
    }

    /**
     * Makes the trees, and finds the workloads that an earlier agent left, recorded or not. That is all that the guard
     * needs to start, and {@link #recover} does the slow rest.
     */
    public Inspection takeOver(Settings settings) {
        var node = new Node(host.read(settings, false).machine(), settings);
        ledger.damage().forEach(damage -> events.add(Event.Kind.REPAIRED, null, damage));
        // With workloads to look after, a machine that has changed must not stop the start.
        if (ledger.allocations().isEmpty()) {
            SettingsValidator.requireNone(node);
        }
        backend.confinement().prepare(ledger::record);
        Restorer.trackAll(ledger, backend);
        ledger.recovered().forEach(found -> events.add(PendingEvent.recovered(found)));
        for (PlacementRepair.Move move : PlacementRepair.of(ledger.allocations(), node, Devices.NONE)) {
            ledger.admit(List.of(move.to()));
            events.add(Event.Kind.REPAIRED, move.to().pod(), move.describe());
        }
        events.attempt(() -> backend.confinement().arrange(new AllocationTotals(ledger.allocations()).layout(node)));
        return found(node, Map.of(), RunningWorkload::unlocated);
    }

    /** Brings the cgroups of every workload that was taken over into line with its record. */
    public Inspection recover(DesiredCgroups layout) {
        converge(layout);
        for (Allocation allocation : ledger.allocations()) {
            // An agent that was killed may have moved the process in only some hierarchies.
            if (allocation.process() != null
                    && backend.workloads().processes(allocation).contains(allocation.process())) {
                events.attempt(() -> enterOwnProcess(allocation, layout));
            }
        }
        // A full disk must not keep the guard from its work. Each inspection tries again.
        events.attempt(ledger::rewrite);
        return found(layout.node(), inspector.levels(), reconciler::locate);
    }

    private Inspection found(Node node, Map<Level, SampleFiles> levels, Function<Allocation, RunningWorkload> locate) {
        return new Inspection(
                node,
                host.read(node.settings(), false).guardSources(),
                levels,
                ledger.allocations().stream().map(locate).toList(),
                List.of(),
                List.of(),
                HostInspector.POLLING_NS);
    }

    /** Looks for ended and unrecorded workloads and for a changed machine, and repairs drift. */
    public Inspection inspect(DesiredCgroups layout, InspectionRequest request) {
        return inspector.inspect(layout, request);
    }

    /**
     * Returns the workloads that have ended, after a signal. That is far cheaper than an inspection, which a backlog
     * would otherwise cause twice for each job. Returns nothing if the signal may have been for something else.
     */
    public Optional<List<Allocation>> findEnded() {
        List<Allocation> all = ledger.allocations();
        return exits.holdsOnly(all)
                ? Optional.of(all.stream()
                        .filter(allocation -> exits.hasEnded(allocation, false))
                        .toList())
                : Optional.empty();
    }

    /** Writes what has changed in the layout. A failure is logged, and the next inspection tries again. */
    public void converge(DesiredCgroups layout) {
        events.attempt(() -> reconciler.catchUp(layout));
    }

    /**
     * Makes all the requests durable with one fsync, and then carries out each. A change that fails is undone. A new
     * workload that fails may leave a record and cgroups, which {@link #undo} removes.
     *
     * @param awaitBatchOff returns once batch is off the CPUs that it is given
     */
    public void apply(DesiredCgroups layout, List<ApplyRequest> requests, Consumer<IdSet> awaitBatchOff) {
        Map<String, Allocation> earlier = new HashMap<>();
        List<Runnable> answers = new ArrayList<>();
        try {
            record(requests, earlier);
            requests.forEach(request -> answers.add(carryOut(request, earlier, layout, awaitBatchOff)));
            shaper.follow(layout.node());
        } catch (RuntimeException | Error e) {
            requests.stream()
                    .skip(answers.size())
                    .forEach(request -> request.done().completeExceptionally(e));
        }
        answers.forEach(Runnable::run);
    }

    private void record(List<ApplyRequest> requests, Map<String, Allocation> earlier) {
        List<Allocation> all = new ArrayList<>();
        for (ApplyRequest request : requests) {
            for (Allocation allocation : request.allocations()) {
                all.add(allocation);
                ledger.find(allocation.uid()).ifPresent(found -> earlier.put(found.uid(), found));
                if (!request.running() && !ledger.has(allocation.uid())) {
                    recordProcess(allocation.uid(), allocation.process());
                }
            }
        }
        ledger.admit(all);
    }

    /** A process that has gone is found out when it is to be moved. */
    private void recordProcess(String uid, @Nullable ProcessId process) {
        if (process != null) {
            KernelError.unlessGone(() -> ledger.record(nested.recordOf(uid, process)));
        }
    }

    /** Returns what answers the request. */
    private Runnable carryOut(
            ApplyRequest request,
            Map<String, Allocation> earlier,
            DesiredCgroups layout,
            Consumer<IdSet> awaitBatchOff) {
        try {
            if (request.running()) {
                converge(layout);
                request.allocations()
                        .forEach(allocation -> events.attempt(() -> reconciler.confine(allocation, layout)));
            } else {
                reconciler.converge(layout);
                for (Allocation allocation : request.allocations()) {
                    awaitBatchOff.accept(allocation.grant().cpus());
                    place(allocation, earlier.get(allocation.uid()), layout);
                }
            }
            request.allocations().forEach(allocation -> events.attempt(() -> exits.watch(allocation)));
            List<RunningWorkload> located =
                    request.allocations().stream().map(reconciler::locate).toList();
            return () -> request.done().complete(located);
        } catch (RuntimeException | Error e) {
            request.allocations().stream()
                    .map(Allocation::uid)
                    .map(earlier::get)
                    .filter(Objects::nonNull)
                    .forEach(before -> {
                        events.attempt(() -> ledger.revert(before));
                        events.attempt(() -> reconciler.confine(before, layout));
                    });
            return () -> request.done().completeExceptionally(e);
        }
    }

    private void place(Allocation allocation, @Nullable Allocation earlier, DesiredCgroups layout) {
        // An imported pod stood in for this one, perhaps in another class.
        if (earlier != null && !earlier.pod().fullName().equals(allocation.pod().fullName())) {
            backend.confinement().remove(earlier);
            backend.tracker().forget(earlier);
        }
        reconciler.confine(allocation, layout);
        enterOwnProcess(allocation, layout);
    }

    private void enterOwnProcess(Allocation allocation, DesiredCgroups layout) {
        ProcessId process = allocation.process();
        if (process != null) {
            // Time has passed since the request, and the pid may be another's by now.
            if (!backend.processes().isAlive(process)) {
                throw Failure.failed("process " + process.pid() + " has ended");
            }
            nested.promote(allocation, process);
            backend.confinement().enter(allocation, allocation.pod().mainContainer(), process, layout);
        }
    }

    /** Moves a process into a container of an admitted pod. */
    public RunningWorkload enter(DesiredCgroups layout, String uid, Container container, ProcessId process) {
        Allocation allocation =
                ledger.find(uid).orElseThrow(() -> Failure.failed("the pod is being deleted; apply it again"));
        ledger.forgetAdoptions(
                adopted -> adopted.uid().equals(uid) && !backend.processes().isAlive(adopted.process()));
        recordProcess(uid, process);
        reconciler.confine(allocation, layout);
        backend.tracker().track(new Allocation(allocation.pod(), allocation.grant(), process));
        nested.promote(allocation, process);
        backend.confinement().enter(allocation, container, process, layout);
        return reconciler.locate(allocation);
    }

    /** Removes what is left of failed admissions, and lets their processes run on. Returns those that are gone. */
    public List<Allocation> undo(List<Allocation> rejected) {
        List<Allocation> undone = new ArrayList<>();
        for (Allocation allocation : rejected) {
            events.attempt(() -> {
                if (ledger.find(allocation.uid())
                        .filter(found -> found.generation() == allocation.generation())
                        .isPresent()) {
                    if (allocation.pod().origin().isOwn()) {
                        Restorer.setFree(allocation, ledger, backend);
                    }
                    remove(allocation);
                }
                undone.add(allocation);
            });
        }
        return undone;
    }

    /** Removes the workloads that have ended. One that fails, or in which something runs again, is left out. */
    public List<Release> release(DesiredCgroups layout, List<Allocation> ended) {
        backend.tracker().refresh();
        List<Release> released = new ArrayList<>();
        ended.forEach(allocation -> events.attempt(() -> release(allocation).ifPresent(released::add)));
        events.attempt(() -> shaper.follow(layout.node()));
        return released;
    }

    private Optional<Release> release(Allocation allocation) {
        // Another manager's cgroup may have counted kills before this job came, and may hold a new job by now.
        boolean own = allocation.pod().origin().isOwn();
        if (own && backend.workloads().isRunning(allocation)) {
            return Optional.empty();
        }
        var release = new Release(
                allocation,
                own && backend.termination().oomKills(allocation) > 0,
                own && allocation.isBatch() ? backend.termination().lastUsage(allocation) : Release.Usage.NONE);
        remove(allocation);
        return Optional.of(release);
    }

    private void remove(Allocation allocation) {
        backend.confinement().remove(allocation);
        backend.tracker().forget(allocation);
        ledger.release(allocation.uid());
        inspector.forget(allocation.uid());
        exits.forget(allocation.uid());
    }

    /** Any thread may call it. */
    public ShapingStatus shaping() {
        return shaper.inForce();
    }

    /** Any thread may call it. */
    public boolean isPaused() {
        return ledger.isPaused();
    }

    public void setPaused(boolean paused) {
        ledger.setPaused(paused);
    }

    @Override
    public void close() {
        reconciler.leavePools();
        CloseHelper.closeAll(inspector, exits);
    }
}
