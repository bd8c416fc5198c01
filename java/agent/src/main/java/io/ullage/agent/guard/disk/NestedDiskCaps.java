package io.ullage.agent.guard.disk;

import io.ullage.agent.state.EventSink;
import io.ullage.core.quantity.DiskRate;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.disk.BlockIo;
import io.ullage.linux.disk.Disk;
import io.ullage.linux.undo.UndoScript;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * Chooses the cgroups beneath batch's own that need a cap, since on v1 they inherit none: adopted units, and a pod's
 * containers. They are someone else's, so one that has a cap keeps it, and no cap of ours outlives the agent.
 */
final class NestedDiskCaps {
    /** Walking the tree costs too much for every decision. */
    private static final long WALK_NS = TimeUnit.MILLISECONDS.toNanos(500);

    /** @param sharers how many of the cgroups divide a cap between them */
    record Targets(List<Cgroup> cgroups, long sharers) {}

    private final UndoScript undo;
    private final EventSink events;
    private List<Cgroup> capped = List.of();
    private List<Cgroup> walked = List.of();
    private long walkedNs;
    private long occupiedTops;

    NestedDiskCaps(UndoScript undo, EventSink events) {
        this.undo = undo;
        this.events = events;
    }

    /** Returns batch's own cgroups, and those beneath them that are to be capped from now on. */
    Targets targets(List<Cgroup> batch, Map<Disk, DiskRate> caps, long nowNs) {
        List<Cgroup> tops = caps.values().stream().allMatch(DiskRate.UNLIMITED::equals) ? List.of() : batch;
        if (!tops.equals(walked) || nowNs - walkedNs >= WALK_NS) {
            chooseBelow(tops, caps.keySet());
            occupiedTops = tops.stream()
                    .map(BlockIo::new)
                    .filter(BlockIo::hasProcesses)
                    .count();
            walked = tops;
            walkedNs = nowNs;
        }
        return new Targets(
                Stream.concat(batch.stream(), capped.stream()).toList(),
                Math.max(1, capped.isEmpty() ? batch.size() : capped.size() + occupiedTops));
    }

    /** Lifts the caps of those that are no longer chosen. */
    private void chooseBelow(List<Cgroup> batch, Collection<Disk> disks) {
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
    }
}
