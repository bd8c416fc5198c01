package io.ullage.agent.lifecycle;

import io.ullage.agent.state.EventLog;
import io.ullage.agent.state.Ledger;
import io.ullage.core.failure.Failure;
import io.ullage.core.nodesample.PendingEvent;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Event;
import io.ullage.linux.backend.Backend;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Takes in workloads that run in Ullage's trees and are not in the ledger. For the actuator's thread. */
final class WorkloadDiscovery {
    private static final int MAX_WORKLOADS = 4000;

    private final Ledger ledger;
    private final Backend backend;
    private final CgroupReconciler reconciler;
    private final EventLog events;

    WorkloadDiscovery(Ledger ledger, Backend backend, CgroupReconciler reconciler, EventLog events) {
        this.ledger = ledger;
        this.backend = backend;
        this.reconciler = reconciler;
        this.events = events;
    }

    void adoptArrivals(List<RunningWorkload> changed, Set<String> leaving) {
        for (Allocation arrival : backend.tracker().adoptable(ledger::allocations)) {
            if (leaving.contains(arrival.uid())) {
                continue;
            }
            if (ledger.uids().size() >= MAX_WORKLOADS) {
                throw Failure.failed(
                        "there are " + MAX_WORKLOADS
                                + " workloads, so further cgroups in batch's tree are squeezed, but neither listed nor evicted");
            }
            ledger.admit(List.of(arrival));
            reconciler.book(arrival);
            changed.add(reconciler.locate(arrival));
            events.add(PendingEvent.admitted(arrival, ""));
        }
    }

    void recoverUnrecorded(List<RunningWorkload> changed) {
        for (Allocation stray :
                backend.tracker().unrecorded(ledger.uids(), List.of(), (label, hasProcesses) -> Optional.empty())) {
            ledger.admit(List.of(stray));
            reconciler.book(stray);
            changed.add(reconciler.locate(stray));
            logRecovery(stray);
        }
    }

    void logRecovery(Allocation stray) {
        events.add(Event.Kind.REPAIRED, stray.pod(), "its record was lost, and has been rebuilt from what is running");
    }
}
