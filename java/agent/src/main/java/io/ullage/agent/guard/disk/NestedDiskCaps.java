package io.ullage.agent.guard.disk;

import io.ullage.agent.state.EventSink;
import io.ullage.core.quantity.DiskRate;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.disk.BlockIo;
import io.ullage.linux.disk.Disk;
import io.ullage.linux.undo.UndoScript;
import java.util.Collection;
import java.util.List;

/**
 * Chooses the cgroups beneath batch's own that need a cap, since on v1 they inherit none: adopted units, and a pod's
 * containers. They are someone else's, so one that has a cap keeps it, and no cap of ours outlives the agent.
 */
final class NestedDiskCaps {
    private final UndoScript undo;
    private final EventSink events;
    private List<Cgroup> capped = List.of();

    NestedDiskCaps(UndoScript undo, EventSink events) {
        this.undo = undo;
        this.events = events;
    }

    /** Returns those to cap from now on, and lifts the caps of the others. */
    List<Cgroup> chooseBelow(List<Cgroup> batch, Collection<Disk> disks) {
        List<Cgroup> chosen = batch.stream()
                .flatMap(top -> new BlockIo(top).beyondReach().stream())
                .filter(cgroup -> capped.contains(cgroup) || !new BlockIo(cgroup).hasCap())
                .toList();
        capped.stream()
                .filter(cgroup -> !chosen.contains(cgroup))
                .forEach(cgroup -> events.attempt(new BlockIo(cgroup)::uncap));
        capped = chosen;
        undo.set(
                UndoScript.When.DEATH,
                "nested disks",
                chosen.stream()
                        .flatMap(cgroup ->
                                disks.stream().flatMap(disk -> new BlockIo(cgroup).stepsTo(disk, DiskRate.UNLIMITED)))
                        .toList());
        return chosen;
    }
}
