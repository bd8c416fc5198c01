package io.ullage.agent.lifecycle;

import io.ullage.agent.state.EventLog;
import io.ullage.agent.state.Ledger;
import io.ullage.core.admission.AllocationTotals;
import io.ullage.core.cgroup.DesiredCgroups;
import io.ullage.core.cgroup.PoolAssignment;
import io.ullage.core.node.Node;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.sampling.Sources;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Keeps the kernel in step with the layout as workloads come, change and go. For the actuator's thread. */
final class CgroupReconciler {
    private final Backend backend;
    private final Map<String, RunningWorkload> placed = new LinkedHashMap<>();
    private final AllocationTotals totals = new AllocationTotals(List.of());
    private Node node;

    /** The pool that every workload is known to be on. */
    private @Nullable IdSet pool;

    private Map<String, IdSet> advised = Map.of();
    private boolean unsettled;

    CgroupReconciler(Backend backend, Node node) {
        this.backend = backend;
        this.node = node;
    }

    Node node() {
        return node;
    }

    DesiredCgroups layout() {
        return totals.layout(node);
    }

    Collection<RunningWorkload> workloads() {
        return Collections.unmodifiableCollection(placed.values());
    }

    /** Those that hold anything. */
    List<Allocation> placed() {
        return totals.placed();
    }

    Optional<Allocation> find(String uid) {
        return Optional.ofNullable(placed.get(uid)).map(RunningWorkload::allocation);
    }

    /** Books an allocation in place of any earlier version. The kernel is left as it is. */
    void book(Allocation allocation) {
        RunningWorkload earlier = placed.put(allocation.uid(), new RunningWorkload(allocation, null, Sources.NONE));
        if (earlier != null) {
            totals.remove(earlier.allocation());
        }
        totals.add(allocation);
        unsettled = true;
    }

    void unbook(String uid) {
        Optional.ofNullable(placed.remove(uid)).map(RunningWorkload::allocation).ifPresent(totals::remove);
        unsettled = true;
    }

    /** Settles, unless that has been done since the books last changed. */
    void catchUp() {
        if (unsettled) {
            settle();
        }
    }

    /** Brings the classes and the shared pool into line with what is booked. */
    void settle() {
        DesiredCgroups layout = layout();
        backend.confinement().arrange(layout);
        if (!layout.sharedPool().equals(pool)) {
            pool = null;
            placed.values().stream()
                    .map(RunningWorkload::allocation)
                    .filter(allocation -> !allocation.isBatch())
                    .forEach(allocation -> backend.confinement().repin(allocation, layout));
            pool = layout.sharedPool();
        }
        unsettled = false;
    }

    /** Moves the pods whose pool has changed. One that fails is moved when it is next read back. */
    void follow(PoolAssignment pools, EventLog events) {
        Map<String, IdSet> before = advised;
        advised = pools.cpusByUid();
        totals.follow(pools);
        Stream.concat(before.keySet().stream(), advised.keySet().stream())
                .distinct()
                .filter(uid -> !Objects.equals(before.get(uid), advised.get(uid)))
                .flatMap(uid -> find(uid).stream())
                .forEach(
                        allocation -> events.attempt(() -> backend.confinement().repin(allocation, layout())));
    }

    /** Gives a booked workload its place, or brings that up to date. */
    void confine(Allocation allocation) {
        backend.tracker().track(allocation);
        backend.confinement().confine(allocation, layout(), Ledger.label(allocation));
    }

    /** Notes where a booked workload is now. */
    RunningWorkload locate(Allocation allocation) {
        var place = new RunningWorkload(
                allocation,
                backend.workloads().cgroupPath(allocation),
                backend.workloads().sources(allocation));
        placed.put(allocation.uid(), place);
        return place;
    }

    /** Writes everything again, for a new machine or new settings. One failure holds up nothing else. */
    void rearrange(Node next, EventLog events) {
        node = next;
        events.attempt(() -> backend.confinement().arrange(layout()));
        placed.values().forEach(workload -> events.attempt(() -> confine(workload.allocation())));
        pool = layout().sharedPool();
    }
}
