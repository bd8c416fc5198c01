package io.ullage.agent.actuator;

import io.ullage.agent.state.Ledger;
import io.ullage.core.failure.Failure;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.process.Imposed;
import io.ullage.linux.process.ProcessPriorities;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;

/**
 * Handles a process that comes out of a batch job, and so has batch's priorities by inheritance. What it is to go back
 * to is what that job started from. Called only on the actuator's thread.
 */
final class NestedProcesses {
    private final Ledger ledger;
    private final Backend backend;
    private final Set<ProcessId> inheritors = new HashSet<>();

    NestedProcesses(Ledger ledger, Backend backend) {
        this.ledger = ledger;
        this.backend = backend;
    }

    /** Returns the journal's entry for a process that is about to be moved. Fails if it has gone. */
    JournalEntry.ProcessAdopted recordOf(String uid, ProcessId process) {
        JournalEntry.ProcessAdopted present = backend.processes().recordOf(uid, process);
        if (present.priorities().oomScoreAdj() != ProcessPriorities.KILL_FIRST) {
            return present;
        }
        inheritors.removeIf(earlier -> !backend.processes().isAlive(earlier));
        backend.tracker().refresh();
        Optional<JournalEntry.ProcessAdopted> outer = ledger.allocations().stream()
                .filter(job ->
                        job.isBatch() && backend.workloads().processes(job).contains(process))
                .findFirst()
                .flatMap(job -> ledger.adoptionOf(job.uid(), process));
        outer.ifPresent(found -> inheritors.add(process));
        return outer.map(found -> new JournalEntry.ProcessAdopted(uid, process, found.cgroups(), found.priorities()))
                .orElse(present);
    }

    /** Takes batch's priorities from one that joins a service. Call it before the move. */
    void promote(Allocation allocation, ProcessId process) {
        if (inheritors.remove(process) && !allocation.isBatch()) {
            var inherited = new Imposed(
                    true,
                    true,
                    score -> score == ProcessPriorities.KILL_FIRST,
                    cpus -> backend.kind() == BackendKind.PROCESS);
            if (!backend.processes()
                    .restore(
                            process,
                            ledger.adoptionOf(allocation.uid(), process).orElseThrow(),
                            inherited)) {
                throw Failure.failed(
                        "a batch job has started it, and only root can raise its priority again; start it from outside the job");
            }
        }
    }
}
