package io.ullage.agent.launch;

import io.ullage.agent.threads.Worker;
import io.ullage.agent.transport.Caller;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.process.ProcessTreeTracker;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.stream.Collectors;

/** Carries out the rest of {@code batch --pid}: it moves the descendants of a process that has been admitted. */
record DescendantMover(LaunchContext context, Caller caller, ProcessId root) {
    /** A process that has been moved has its children in the workload, so only a very fast forker needs them all. */
    private static final int MAX_PASSES = 5;

    /** Completes with what to tell the caller. */
    CompletableFuture<String> moveInto(Allocation allocation) {
        Set<ProcessId> moved = new HashSet<>(Set.of(root));
        // The scans of procfs and the moves take too long for the thread that serves the launchers.
        return CompletableFuture.supplyAsync(
                () -> {
                    int passes = 1;
                    while (moveNew(allocation, moved) && passes < MAX_PASSES) {
                        passes++;
                    }
                    return "%s is batch now, with %d of its descendants"
                            .formatted(allocation.pod().fullName(), moved.size() - 1);
                },
                Worker::startDaemon);
    }

    /** Returns whether there were any. */
    private boolean moveNew(Allocation allocation, Set<ProcessId> moved) {
        List<ProcessId> found = descendants().stream().filter(moved::add).toList();
        for (ProcessId process : found) {
            try {
                context.conductor()
                        .enter(allocation, allocation.pod().mainContainer(), process)
                        .join();
            } catch (CompletionException e) {
                if (ProcessStat.isAlive(process)) {
                    throw e;
                }
            }
        }
        return !found.isEmpty();
    }

    /** Parents come before their children. Another workload that was started from here keeps its own level. */
    private List<ProcessId> descendants() {
        Map<Integer, List<ProcessStat>> children = Procfs.pids().stream()
                .flatMap(pid -> ProcessStat.ofLiving(pid).stream())
                .collect(Collectors.groupingBy(ProcessStat::parentPid));
        Optional<String> workload = workloadOf(root);
        boolean isMember = context.reader().agent().isMember(caller.user());
        List<ProcessId> found = new ArrayList<>(List.of(root));
        for (int next = 0; next < found.size(); next++) {
            children.getOrDefault(found.get(next).pid(), List.of()).stream()
                    .map(ProcessStat::id)
                    .filter(child -> child.pid() != Procfs.ownPid()
                            && workloadOf(child).equals(workload)
                            && (!isMember || caller.owns(child)))
                    .forEach(found::add);
        }
        return found;
    }

    private static Optional<String> workloadOf(ProcessId process) {
        return Procfs.environmentVariable(process.pid(), ProcessTreeTracker.MARKER);
    }
}
