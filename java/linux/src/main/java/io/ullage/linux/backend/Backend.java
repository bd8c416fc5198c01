package io.ullage.linux.backend;

import io.ullage.core.cgroup.DesiredCgroups;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Knob;
import io.ullage.linux.sampling.Sources;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Confines workloads. Any call may block, and all are safe to repeat. One thread calls those that change cgroups. */
public interface Backend extends AutoCloseable {
    /** Makes what must exist before the first workload, telling the journal beforehand of what is not Ullage's own. */
    void prepare(Consumer<JournalEntry> journal);

    /** Gives the services' tree and its classes their values. */
    default void arrange(DesiredCgroups layout) {}

    /**
     * Gives a workload its place, or brings that up to date.
     *
     * @param label a copy of its record, to be kept with it
     */
    void confine(Allocation allocation, DesiredCgroups layout, String label);

    /** Follows a change of the pool that its containers run on. */
    void repin(Allocation allocation, DesiredCgroups layout);

    /** Moves a process into a container of a workload that has its place. */
    void enter(Allocation allocation, Container container, ProcessId process, DesiredCgroups layout);

    /** Starts to follow a workload that was confined by an earlier agent. Changes nothing. */
    void track(Allocation allocation);

    /** Whether its place is still there, in every hierarchy. */
    default boolean hasPlace(Allocation allocation) {
        return true;
    }

    /** The files of the tree and its classes. */
    default List<Knob> knobs(DesiredCgroups layout) {
        return List.of();
    }

    default List<Knob> knobs(Allocation allocation, DesiredCgroups layout) {
        return List.of();
    }

    /** The files of the cgroups in which reservations are enforced. */
    default List<Knob> reservationKnobs(DesiredCgroups layout, Consumer<JournalEntry> journal) {
        return List.of();
    }

    /** The workloads that are there but not among {@code knownUids}, as far as the kernel and the journal tell. */
    List<Allocation> strays(
            Set<String> knownUids, Collection<JournalEntry.ProcessAdopted> adopted, WorkloadRecovery.Labels labels);

    /** The cgroups that other managers have started among batch's since these workloads were known. */
    default List<Allocation> arrivals(Supplier<Collection<Allocation>> known) {
        return List.of();
    }

    /** Whether Ullage's trees hold cgroups of another manager's, and so must stay. */
    default boolean hasLodgers() {
        return false;
    }

    /** Catches up with processes that have started or ended. */
    void refresh();

    boolean isRunning(Allocation allocation);

    List<ProcessId> processes(Allocation allocation);

    default List<ProcessId> latestProcesses(Allocation allocation) {
        refresh();
        return processes(allocation);
    }

    default Termination termination() {
        return Termination.NONE;
    }

    /** Measures exactly what its sources give only roughly. It may block for long. Any thread may. */
    default void measureProcesses() {}

    /**
     * Takes memory from a workload, in the caller. Any thread may.
     *
     * @param exactly false if all its page cache may go where the kernel cannot take an amount
     */
    default void reclaim(Allocation allocation, long bytes, boolean exactly) {}

    /** Has batch take its pages from these NUMA nodes. Any thread may. */
    default void bindBatch(IdSet nodes) {}

    /** Moves a process back to the cgroups that it came from. */
    void moveOut(ProcessId process, List<String> cgroups);

    /** Removes the place of a workload that has no processes left. */
    void remove(Allocation allocation);

    /** Undoes {@link #prepare}, once no workload is left. */
    void dismantle(List<JournalEntry> journal);

    /** Where the workload's cgroup is, below the enclosure; null if it has none. */
    @Nullable
    String cgroupPath(Allocation allocation);

    /** Empty if it has none, or none yet. */
    default Optional<Cgroup> cgroup(Allocation allocation) {
        return Optional.empty();
    }

    /** The cgroups that hold all batch work and nothing else. Any thread may ask. */
    default List<Cgroup> batchCgroups() {
        return List.of();
    }

    /**
     * Empty without PSI for cgroups. Any thread may ask.
     *
     * @param sliced whether only Ullage's own workloads count
     */
    default Optional<ProtectedSet> protectedSet(boolean sliced) {
        return Optional.empty();
    }

    /** Everything that can be sampled of one workload. */
    Sources sources(Allocation allocation);

    /** Everything that can be sampled of all batch work, or of all services. */
    Sources sources(Level level);

    /** The few files that give a level's CPU time and memory. */
    Sources useOf(Level level);

    Set<Integer> pidsOf(Level level);

    BatchControls controls();

    @Override
    void close();
}
