package io.ullage.linux.backend;

import io.ullage.core.cgroup.DesiredCgroups;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.ProcessId;
import java.util.List;
import java.util.function.Consumer;

/** Makes, changes and removes the places that workloads run in. Called only on the actuator's thread. */
public interface Confinement {
    /** An agent that only observes uses this. */
    Confinement NONE = new Confinement() {};

    /** Makes what must exist before the first workload. It journals a change to anything that is not Ullage's first. */
    default void prepare(Consumer<JournalEntry> journal) {}

    /** Gives the services' tree and its classes their values. */
    default void arrange(DesiredCgroups layout) {}

    /**
     * Gives a workload its place, or brings that up to date.
     *
     * @param label a copy of its record, to be kept with it
     */
    default void confine(Allocation allocation, DesiredCgroups layout, String label) {}

    /** Follows a change of the pool that its containers run on. */
    default void repin(Allocation allocation, DesiredCgroups layout) {}

    /** Moves a process into a container of a workload that has its place. */
    default void enter(Allocation allocation, Container container, ProcessId process, DesiredCgroups layout) {}

    /** Moves a process back to the cgroups that it came from. */
    default void moveOut(ProcessId process, List<String> cgroups) {}

    /** Removes the place of a workload that has no processes left. */
    default void remove(Allocation allocation) {}

    /** Undoes {@link #prepare}, once no workload is left. */
    default void dismantle(List<JournalEntry> journal) {}

    /** Does the same while batch runs on, at its low priority and under its memory cap, but not squeezed. */
    default void dismantleButBatch(List<JournalEntry> journal) {}

    /** Lets go of locks and connections. The workloads stay confined. */
    default void close() {}
}
