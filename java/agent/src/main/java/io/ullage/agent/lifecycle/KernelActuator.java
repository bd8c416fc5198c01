package io.ullage.agent.lifecycle;

import io.ullage.agent.state.EventLog;
import io.ullage.agent.state.Ledger;
import io.ullage.core.admission.Repair;
import io.ullage.core.cgroup.PoolAssignment;
import io.ullage.core.failure.Failure;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.network.ShapingStatus;
import io.ullage.core.node.Node;
import io.ullage.core.node.SettingsValidator;
import io.ullage.core.placement.Devices;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.Release;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.backend.HostProbe;
import io.ullage.linux.cgroup.CgroupMounts;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.process.Signal;
import io.ullage.linux.sampling.MemoryReader;
import io.ullage.linux.sampling.Sources;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Carries out decisions, keeping the ledger ahead of the kernel. Everything here blocks. For one thread. */
public final class KernelActuator implements Actuator {
    private static final int SURVEYS_A_TURN = 20;

    private final Ledger ledger;
    private final Backend backend;
    private final HostProbe host;
    private final EventLog events;
    private final CgroupReconciler reconciler;
    private final DriftReconciler drift;
    private final WorkloadDiscovery discovery;
    private final TrafficShaper shaper;
    private final CgroupMounts mounts = CgroupMounts.read();
    private final AdoptedPriorities adoptedPriorities;
    private final MemoryReader memory = new MemoryReader();

    /** Admissions that failed and are yet to be undone. The conductor does not know of them. */
    private final Map<String, Allocation> refused = new HashMap<>();

    private boolean newLap;
    private long surveys;

    public KernelActuator(Ledger ledger, Backend backend, HostProbe host, Settings settings, EventLog events) {
        this.ledger = ledger;
        this.backend = backend;
        this.host = host;
        this.events = events;
        reconciler = new CgroupReconciler(
                backend, new Node(host.survey(settings, false).machine(), settings));
        drift = new DriftReconciler(backend, reconciler, ledger::record, events);
        discovery = new WorkloadDiscovery(ledger, backend, reconciler, events);
        shaper = new TrafficShaper(ledger, backend, events);
        adoptedPriorities = new AdoptedPriorities(ledger, backend);
    }

    @Override
    public ShapingStatus enforcement() {
        return shaper.inForce();
    }

    private void shape() {
        shaper.follow(reconciler.node(), reconciler.placed());
    }

    /**
     * Makes the trees, and books the workloads that an earlier agent left, recorded or not. That is all that the guard
     * needs, and {@link #recover} does the slow rest.
     */
    public ReconcileResult takeOver() {
        Node node = reconciler.node();
        ledger.damage().forEach(damage -> events.add(Event.Kind.REPAIRED, null, damage));
        if (ledger.allocations().isEmpty()) {
            SettingsValidator.requireNone(
                    node); // With workloads to look after, a machine that has changed must not stop the start.
        }
        backend.confinement().prepare(ledger::record);
        Restorer.trackAll(ledger, backend);
        ledger.strays().forEach(discovery::logRecovery);
        for (Repair.Move move : Repair.of(ledger.allocations(), node, Devices.NONE)) {
            ledger.admit(List.of(move.to()));
            events.add(Event.Kind.REPAIRED, move.to().pod(), move.describe());
        }
        ledger.allocations().forEach(reconciler::book);
        events.attempt(() -> backend.confinement().arrange(reconciler.layout()));
        return new ReconcileResult(
                node,
                host.survey(node.settings(), false).signals(),
                Map.of(),
                List.copyOf(reconciler.workloads()),
                List.of());
    }

    /** Brings every workload's cgroups into line with the books. */
    public ReconcileResult recover() {
        Node node = reconciler.node();
        rearrange(node);
        for (Allocation allocation : ledger.allocations()) {
            // An agent that was killed may have moved the process in only some hierarchies.
            if (allocation.process() != null
                    && backend.workloads().processes(allocation).contains(allocation.process())) {
                events.attempt(() -> enterOwnProcess(allocation));
            }
            reconciler.locate(allocation);
        }
        // A full disk must not keep the guard from its work. Each survey tries again.
        events.attempt(ledger::rewrite);
        ReconcileResult survey = survey(node.settings(), false, Map.of());
        return new ReconcileResult(
                survey.node(),
                survey.signals(),
                survey.levels(),
                List.copyOf(reconciler.workloads()),
                survey.released());
    }

    private void rearrange(Node node) {
        SettingsValidator.of(node).forEach(misfit -> events.addFailure(Failure.failed(misfit)));
        reconciler.rearrange(node, events);
        events.attempt(() -> backend.knobs()
                .reservationKnobs(reconciler.layout(), ledger::record)
                .forEach(knob -> events.attempt(knob.setter())));
        shape();
    }

    /** Makes all the orders durable with one fsync, and then carries out each. */
    @Override
    public void carryOut(List<ApplyRequest> orders, Consumer<IdSet> clearOfBatch) {
        try {
            List<Allocation> all =
                    orders.stream().flatMap(order -> due(order).stream()).toList();
            all.forEach(allocation -> takeBack(allocation.uid()));
            all.stream()
                    .filter(allocation -> !ledger.has(allocation.uid()))
                    .forEach(allocation -> recordAdoption(allocation.uid(), allocation.process()));
            ledger.admit(all);
        } catch (RuntimeException | Error e) {
            orders.forEach(order -> order.done().completeExceptionally(e));
            return;
        }
        for (ApplyRequest order : orders) {
            try {
                order.done().complete(order.repair() ? repair(due(order)) : make(order.allocations(), clearOfBatch));
            } catch (RuntimeException | Error e) {
                order.done().completeExceptionally(e);
            }
        }
    }

    /** A repair must not bring back a workload that has ended meanwhile. */
    private List<Allocation> due(ApplyRequest order) {
        return order.allocations().stream()
                .filter(allocation -> !order.repair() || ledger.has(allocation.uid()))
                .toList();
    }

    /** A process that has gone is found out when it is to be moved. */
    private void recordAdoption(String uid, @Nullable ProcessId process) {
        if (process != null) {
            KernelError.unlessGone(() -> ledger.record(new JournalEntry.ProcessAdopted(
                    uid,
                    process,
                    mounts.of(process.pid()).distinctFolders().stream()
                            .map(Path::toString)
                            .toList(),
                    ProcessPriorities.of(process.pid()))));
        }
    }

    private List<RunningWorkload> repair(List<Allocation> allocations) {
        allocations.forEach(reconciler::book);
        events.attempt(reconciler::settle);
        allocations.forEach(allocation -> events.attempt(() -> reconciler.confine(allocation)));
        return allocations.stream().map(reconciler::locate).toList();
    }

    private List<RunningWorkload> make(List<Allocation> allocations, Consumer<IdSet> clearOfBatch) {
        Map<String, Allocation> earlier = new HashMap<>();
        allocations.forEach(
                allocation -> reconciler.find(allocation.uid()).ifPresent(found -> earlier.put(found.uid(), found)));
        try {
            allocations.forEach(reconciler::book);
            reconciler.settle();
            for (Allocation allocation : allocations) {
                clearOfBatch.accept(allocation.grant().cpus());
                Allocation before = earlier.get(allocation.uid());
                if (before != null
                        && !before.pod().fullName().equals(allocation.pod().fullName())) {
                    backend.confinement().remove(before);
                    backend.tracker()
                            .forget(before); // An imported pod stood in for this one, perhaps in another class.
                }
                reconciler.confine(allocation);
                enterOwnProcess(allocation);
            }
            shape();
            return allocations.stream().map(reconciler::locate).toList();
        } catch (RuntimeException | Error e) {
            allocations.forEach(allocation -> undo(allocation, earlier.get(allocation.uid())));
            events.attempt(reconciler::settle);
            throw e;
        }
    }

    private void enterOwnProcess(Allocation allocation) {
        if (allocation.process() != null) {
            // Time has passed since the request, and its pid may be another's by now.
            if (!ProcessStat.isAlive(allocation.process())) {
                throw Failure.failed("process " + allocation.process().pid() + " has ended");
            }
            backend.confinement()
                    .enter(allocation, allocation.pod().mainContainer(), allocation.process(), reconciler.layout());
        }
    }

    private void undo(Allocation allocation, @Nullable Allocation earlier) {
        if (earlier != null) {
            events.attempt(() -> ledger.admit(List.of(earlier)));
            events.attempt(() -> repair(List.of(earlier)));
            return;
        }
        refused.put(allocation.uid(), allocation);
        events.attempt(() -> takeBack(allocation.uid()));
    }

    /** What failed an admission may fail this too, so each survey tries again, and so does the pod's next order. */
    private void takeBack(String uid) {
        Allocation allocation = refused.get(uid);
        if (allocation != null) {
            if (allocation.pod().origin().isOwn()) {
                Restorer.setFree(allocation, ledger, backend);
            }
            remove(allocation);
            refused.remove(uid);
        }
    }

    private void remove(Allocation allocation) {
        backend.confinement().remove(allocation);
        backend.tracker().forget(allocation);
        ledger.release(allocation.uid());
        reconciler.unbook(allocation.uid());
        drift.release(allocation.uid());
    }

    @Override
    public RunningWorkload enter(String uid, Container container, ProcessId process) {
        Allocation allocation =
                reconciler.find(uid).orElseThrow(() -> Failure.failed("the pod is being deleted; apply it again"));

        ledger.forgetAdoptions(adopted -> adopted.uid().equals(uid) && !ProcessStat.isAlive(adopted.process()));
        recordAdoption(uid, process);
        reconciler.confine(allocation);
        backend.tracker().track(new Allocation(allocation.pod(), allocation.grant(), process));
        backend.confinement().enter(allocation, container, process, reconciler.layout());
        return reconciler.locate(allocation);
    }

    @Override
    public void follow(PoolAssignment pools) {
        reconciler.follow(pools, events);
    }

    @Override
    public boolean isPaused() {
        return ledger.isPaused();
    }

    @Override
    public void setPaused(boolean paused) {
        ledger.setPaused(paused);
    }

    /** Releases the workloads that have ended, follows the machine and the settings, and repairs drift. */
    @Override
    public ReconcileResult survey(Settings settings, boolean thorough, Map<String, Boolean> toldToEnd) {
        // What can fail comes first, so that no release goes untold.
        Node node = reconciler.node();
        HostProbe.Survey around = host.survey(settings, thorough || newLap);
        backend.tracker().refresh();
        surveys++;
        Map<Level, Sources> levels = Map.of(
                Level.SHARED,
                backend.levels().sources(Level.SHARED),
                Level.RECLAIMED,
                backend.levels().sources(Level.RECLAIMED));
        List<RunningWorkload> changed = new ArrayList<>();
        List<Release> released = new ArrayList<>();
        List.copyOf(refused.keySet()).forEach(uid -> events.attempt(() -> takeBack(uid)));
        Set<String> leaving = new HashSet<>(refused.keySet());
        for (RunningWorkload workload : List.copyOf(reconciler.workloads())) {
            Allocation allocation = workload.allocation();
            if (leaving.contains(allocation.uid())) {
                continue;
            }
            events.attempt(() -> {
                if (hasEnded(allocation, toldToEnd.getOrDefault(allocation.uid(), false))) {
                    leaving.add(allocation.uid());
                    released.add(release(allocation));
                } else {
                    relocate(workload).ifPresent(changed::add);
                }
            });
        }
        leaving.addAll(toldToEnd.keySet());
        events.attempt(() -> discovery.adoptArrivals(changed, leaving));
        events.attempt(() -> adoptedPriorities.demoteNew(reconciler.workloads(), leaving, newLap));
        if (!ledger.isWritable()) {
            events.attempt(ledger::rewrite);
        }
        newLap = drift.step(System.nanoTime(), leaving);
        if (newLap) {
            events.attempt(() -> discovery.recoverUnrecorded(changed));
        }
        if (!around.machine().equals(node.machine()) || !settings.equals(node.settings())) {
            rearrange(new Node(around.machine(), settings));
        } else if (!released.isEmpty() || newLap) {
            events.attempt(newLap ? reconciler::settle : reconciler::catchUp);
            shape();
        }
        return new ReconcileResult(reconciler.node(), around.signals(), levels, changed, released);
    }

    /** With no cgroup, its files are those of its processes, which come and go. */
    private Optional<RunningWorkload> relocate(RunningWorkload workload) {
        return workload.cgroupPath() == null
                ? Optional.of(reconciler.locate(workload.allocation())).filter(now -> !now.equals(workload))
                : Optional.empty();
    }

    /** @param exited whether it was told to end, and has been seen to. It may never have had a process */
    private boolean hasEnded(Allocation allocation, boolean exited) {
        return switch (allocation.pod().origin().kind()) {
            case OWN ->
                (exited || mayHaveEnded(allocation)) && !backend.workloads().isRunning(allocation);
            case ADOPTED -> exited || !backend.workloads().isRunning(allocation);
            case KUBELET -> exited;
        };
    }

    /** While its first process is there, a workload's cgroup is read only when its turn comes. */
    private boolean mayHaveEnded(Allocation allocation) {
        ProcessId first = allocation.process();
        return first != null && (!Signal.couldReach(first.pid()) || (first.pid() + surveys) % SURVEYS_A_TURN == 0);
    }

    private Release release(Allocation allocation) {
        // Another manager's cgroup may have counted kills before this job came.
        boolean own = allocation.pod().origin().isOwn();
        var release = new Release(
                allocation,
                own && backend.termination().oomKills(allocation) > 0,
                own && allocation.isBatch()
                        ? memory.read(backend.workloads().sources(allocation))
                                .account()
                                .shared()
                        : 0);
        remove(allocation);
        return release;
    }

    @Override
    public void close() {
        follow(PoolAssignment.NONE); // A pool that nobody resizes would become a cage.
        drift.close();
    }
}
