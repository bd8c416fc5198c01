package io.ullage.agent.actuator;

import io.ullage.agent.state.Ledger;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.journal.Priorities;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.QosClass;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.cgroup.AffinityKeeper;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.process.Imposed;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.UntilStable;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Takes from a workload's processes what Ullage gave them, and leaves them what they have chosen since. */
final class ProcessRestorer {
    /** A Burstable pod's score depends on the node's memory, and lies between these. */
    private static final int LEAST_BURSTABLE_SCORE = 2;

    private static final int GUARANTEED_SCORE = -997;

    private final Ledger ledger;
    private final Backend backend;

    ProcessRestorer(Ledger ledger, Backend backend) {
        this.ledger = ledger;
        this.backend = backend;
    }

    /** Puts them back in the cgroups that they came from. Returns false if their priority stays low. */
    boolean setFree(Allocation allocation) {
        var whole = new AtomicBoolean(true);
        boolean idleClass = allocation.isBatch() && !hasIdleCgroup();
        UntilStable.overAll(() -> backend.workloads().latestProcesses(allocation), process -> {
            JournalEntry.ProcessAdopted earlier = earlier(allocation, process);
            backend.confinement().moveOut(process, earlier.cgroups());
            var imposed = new Imposed(
                    allocation.isBatch(),
                    idleClass,
                    score -> wasGiven(score, allocation),
                    givenCpus(allocation, process));
            if (!backend.processes().restore(process, earlier, imposed)) {
                whole.set(false);
            }
        });
        return whole.get();
    }

    /** Ends a squeeze that was made by affinity, and leaves the job its low priority. */
    void endSqueeze(Allocation job) {
        if (backend.kind() == BackendKind.PROCESS) {
            var squeeze = new Imposed(false, false, score -> false, cpus -> true);
            UntilStable.overAll(
                    () -> backend.workloads().latestProcesses(job),
                    process -> backend.processes().restore(process, earlier(job, process), squeeze));
        }
    }

    private JournalEntry.ProcessAdopted earlier(Allocation allocation, ProcessId process) {
        return ledger.adoptionOf(allocation.uid(), process)
                .orElseGet(() -> new JournalEntry.ProcessAdopted(
                        allocation.uid(),
                        process,
                        List.of(),
                        new Priorities(0, 0, 0, 0, ProcessPriorities.possibleCpus())));
    }

    private boolean hasIdleCgroup() {
        return backend.levels().batchCgroups().stream().anyMatch(CgroupFiles::isIdle);
    }

    /** A service's command is given no score but the lowest. */
    private static boolean wasGiven(int score, Allocation allocation) {
        Pod pod = allocation.pod();
        if (pod.isBatch()) {
            return score == ProcessPriorities.KILL_FIRST;
        } else if (pod.qosClass() == QosClass.GUARANTEED || pod.priority() >= Pod.NODE_CRITICAL) {
            return score == GUARANTEED_SCORE;
        } else if (allocation.process() != null) {
            return false;
        }
        return pod.qosClass() == QosClass.BEST_EFFORT
                ? score == ProcessPriorities.KILL_FIRST
                : score >= LEAST_BURSTABLE_SCORE && score < ProcessPriorities.KILL_FIRST;
    }

    /** With cgroups Ullage sets no affinity, though an older kernel does so for it. Without them it owns batch's. */
    private Predicate<IdSet> givenCpus(Allocation allocation, ProcessId process) {
        if (backend.kind() != BackendKind.PROCESS) {
            return cpus -> AffinityKeeper.mayHaveBeenReset(process.pid(), cpus);
        }
        Set<IdSet> given = ledger.changes(JournalEntry.AffinitiesGiven.class).stream()
                .flatMap(entry -> entry.cpus().stream())
                .collect(Collectors.toSet());
        return cpus -> allocation.isBatch() || given.contains(cpus);
    }
}
