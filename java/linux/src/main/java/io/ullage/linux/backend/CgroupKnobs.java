package io.ullage.linux.backend;

import io.ullage.core.cgroup.DesiredCgroups;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.workload.Allocation;
import io.ullage.linux.cgroup.Knob;
import java.util.List;
import java.util.function.Consumer;

/** Lists the cgroup files that Ullage owns, with what each should hold, so that drift can be found. */
public interface CgroupKnobs {
    CgroupKnobs NONE = new CgroupKnobs() {};

    /** Returns whether a workload's cgroup is still there, in every hierarchy. */
    default boolean hasPlace(Allocation allocation) {
        return true;
    }

    default List<Knob> knobs(Allocation allocation, DesiredCgroups layout) {
        return List.of();
    }

    /** Returns the files of the services' tree and its classes. */
    default List<Knob> classKnobs(DesiredCgroups layout) {
        return List.of();
    }

    /** Returns the files of the cgroups in which reservations are enforced. */
    default List<Knob> reservationKnobs(DesiredCgroups layout, Consumer<JournalEntry> journal) {
        return List.of();
    }
}
