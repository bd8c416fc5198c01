package io.ullage.linux.backend;

import io.ullage.core.journal.JournalEntry;
import io.ullage.core.workload.Allocation;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/**
 * Tells the probes which workloads there are, and finds those that have no record. Called only on the actuator's
 * thread.
 */
public interface WorkloadTracker {
    /** Starts to follow a workload and the process that it names. The kernel is left as it is. */
    void track(Allocation allocation);

    void forget(Allocation allocation);

    /** Catches up with processes and cgroups that have come or gone. */
    default void refresh() {}

    /** Returns Ullage's own workloads that run and are not among {@code knownUids}, as the kernel and journal tell. */
    default List<Allocation> unrecorded(
            Set<String> knownUids, Collection<JournalEntry.ProcessAdopted> adopted, WorkloadRecovery.Labels labels) {
        return List.of();
    }

    /** Returns a workload for each cgroup that another manager has started in batch's tree, and that is not known. */
    default List<Allocation> adoptable(Supplier<Collection<Allocation>> known) {
        return List.of();
    }

    /**
     * Returns the directory that gains a subdirectory for each job of Ullage's own, and for each workload of another
     * manager's. Empty if workloads can come or change in other ways, and have to be polled.
     */
    default Optional<Path> jobsDirectory() {
        return Optional.empty();
    }

    /** Returns whether batch's tree holds cgroups of another manager's, and so must stay. */
    default boolean hasAdopted() {
        return false;
    }

    /** Returns the processes in the root of batch's tree, which belong to no workload. */
    default List<Integer> loosePids() {
        return List.of();
    }
}
