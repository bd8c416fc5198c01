package io.ullage.agent.actuator;

import io.ullage.agent.state.Ledger;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.journal.Priorities;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Origin;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.process.Imposed;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.process.UntilStable;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/**
 * Gives the processes that other managers start in batch's tree the priorities of batch, and so makes them the OOM
 * killer's first choice. What they had is journalled first. Called only on the actuator's thread.
 */
final class AdoptedPriorities {
    /** Stands in the journal for the processes in the root of the tree, which belong to no workload. */
    private static final String TREE = "/";

    private static final Imposed DEMOTION =
            new Imposed(true, false, score -> score == ProcessPriorities.KILL_FIRST, cpus -> false);

    private final Ledger ledger;
    private final Backend backend;
    private final Map<String, Set<Priorities>> journalled = new HashMap<>();
    private Set<Integer> demoted = new HashSet<>();

    AdoptedPriorities(Ledger ledger, Backend backend) {
        this.ledger = ledger;
        this.backend = backend;
    }

    /** @param thorough whether to look again at those that were demoted, which their manager may have set up since */
    void demoteNew(List<Allocation> workloads, boolean thorough) {
        Set<Integer> known = thorough ? Set.of() : demoted;
        Set<Integer> present = new HashSet<>();
        Map<String, Collection<Integer>> pidsByUid =
                new HashMap<>(Map.of(TREE, backend.tracker().loosePids()));
        workloads.stream()
                .filter(AdoptedPriorities::isAdopted)
                .forEach(job -> backend.workloads()
                        .cgroup(job)
                        .ifPresent(cgroup -> pidsByUid.put(
                                job.uid(), cgroup.select(Controller.CPU::equals).pids())));
        pidsByUid.forEach((uid, pids) -> {
            present.addAll(pids);
            pids.stream()
                    .filter(pid -> !known.contains(pid))
                    .flatMap(pid -> ProcessStat.ofLiving(pid).stream())
                    .forEach(stat -> ProcessPriorities.unlessDeniedOrGone(() -> demote(uid, stat.id())));
        });
        journalled.keySet().retainAll(pidsByUid.keySet());
        demoted = present;
    }

    private static boolean isAdopted(Allocation allocation) {
        return allocation.pod().origin().kind() == Origin.Kind.ADOPTED;
    }

    /** A process with no entry of its own goes back to the workload's first, so one entry serves all that are alike. */
    private void demote(String uid, ProcessId process) {
        JournalEntry.ProcessAdopted present = ProcessPriorities.recordOf(uid, process, List.of());
        Priorities earlier = present.priorities();
        Set<Priorities> seen = journalled.computeIfAbsent(uid, unused -> new HashSet<>());
        if (!ProcessPriorities.isDemoted(process.pid())
                && (!seen.equals(Set.of(earlier)) || !present.threads().isEmpty())) {
            Optional<ProcessId> first = ledger.adoptionOf(uid, process).map(JournalEntry.ProcessAdopted::process);
            ledger.forgetAdoptions(entry -> entry.uid().equals(uid)
                    && !first.equals(Optional.of(entry.process()))
                    && !ProcessStat.isAlive(entry.process()));
            ledger.record(present);
            seen.add(earlier);
        }
        ProcessPriorities.demote(process.pid(), false);
    }

    /** Undoes it for the processes that are there now, and for those that have inherited it. */
    static void restore(Ledger ledger, Backend backend) {
        restore(
                ledger,
                TREE,
                () -> backend.tracker().loosePids().stream()
                        .flatMap(pid -> ProcessStat.ofLiving(pid).stream())
                        .map(ProcessStat::id)
                        .toList());
        ledger.allocations().stream()
                .filter(AdoptedPriorities::isAdopted)
                .forEach(job ->
                        restore(ledger, job.uid(), () -> backend.workloads().processes(job)));
    }

    private static void restore(Ledger ledger, String uid, Supplier<List<ProcessId>> processes) {
        UntilStable.overAll(
                processes,
                process -> ledger.adoptionOf(uid, process)
                        .ifPresent(entry -> ProcessPriorities.restore(process.pid(), entry, DEMOTION)));
    }
}
