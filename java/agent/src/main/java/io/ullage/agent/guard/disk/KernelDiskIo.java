package io.ullage.agent.guard.disk;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import io.ullage.agent.guard.Tick;
import io.ullage.agent.state.EventSink;
import io.ullage.core.lending.DiskLatencies;
import io.ullage.core.lending.DiskLending;
import io.ullage.core.quantity.DiskRate;
import io.ullage.core.settings.DiskSettings;
import io.ullage.linux.backend.LevelProbe;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.disk.BlockIo;
import io.ullage.linux.disk.Disk;
import io.ullage.linux.disk.Disks;
import io.ullage.linux.undo.UndoScript;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/** Reads and caps this machine's disks through the I/O controller. Called only on one thread. */
public final class KernelDiskIo implements DiskGuard.Io {
    private static final long SCAN_NS = TimeUnit.SECONDS.toNanos(30);

    private record Written(DiskRate cap, List<Cgroup> batch) {}

    private final LevelProbe levels;
    private final Supplier<Map<String, Cgroup>> protectedCgroups;
    private final UndoScript undo;
    private final EventSink events;
    private final NestedDiskCaps nested;
    private final DiskSampler sampler = new DiskSampler();
    private final DiskLatencySampler latencies;
    private final Map<Disk, DiskRate> fixed = new HashMap<>();
    private final Map<Disk, Written> written = new HashMap<>();
    private @Nullable DiskSettings scannedUnder;
    private Map<Disk, DiskGuard.Reading> quiet = Map.of();
    private long scannedNs;
    private boolean busy;
    private boolean paused;

    public KernelDiskIo(
            LevelProbe levels, Supplier<Map<String, Cgroup>> protectedCgroups, UndoScript undo, EventSink events) {
        this.undo = undo;
        this.levels = levels;
        this.protectedCgroups = protectedCgroups;
        this.events = events;
        nested = new NestedDiskCaps(undo, events);
        latencies = new DiskLatencySampler(events);
    }

    @Override
    public Map<Disk, DiskGuard.Reading> read(Tick tick, Set<Disk> squeezed) {
        DiskSettings settings = tick.budget().disk();
        if (!settings.equals(scannedUnder)
                || tick.nowNs() - scannedNs > SCAN_NS
                || paused != tick.budget().paused()) {
            scan(settings);
            quiet = Map.copyOf(Maps.transformValues(fixed, cap -> new DiskGuard.Reading(cap, null, null)));
            scannedUnder = settings;
            scannedNs = tick.nowNs();
            paused = tick.budget().paused();
            undo.set(UndoScript.When.DEATH, "disks", paused ? List.of() : stepsToFixedCaps());
        }
        busy = settings.guard()
                && tick.budget().batchRuns()
                && (busy || sampler.anyoneHasWaited())
                && (sampler.readBatch(levels.batchCgroups(), tick.nowNs()) || !squeezed.isEmpty());
        if (!busy) {
            latencies.read(Set.of(), levels::batchCgroups, tick.nowNs());
            return quiet;
        }
        sampler.readNeighbours(protectedCgroups.get(), tick.nowNs());
        Map<Disk, DiskLending.Reading> traffic = Maps.toMap(fixed.keySet(), sampler::of);
        Set<Disk> timed = settings.busyPercent() != null
                ? Set.of()
                : Sets.union(
                        squeezed,
                        Maps.filterValues(traffic, KernelDiskIo::isShared).keySet());
        Map<Disk, DiskLatencies.Split> ended = latencies.read(timed, levels::batchCgroups, tick.nowNs());
        Map<Disk, DiskGuard.Reading> readings = new HashMap<>();
        fixed.forEach(
                (disk, cap) -> readings.put(disk, new DiskGuard.Reading(cap, traffic.get(disk), ended.get(disk))));
        return readings;
    }

    private static boolean isShared(DiskLending.Reading traffic) {
        return traffic.protectedUsesIt() && !traffic.batch().isWithin(DiskLending.FLOOR);
    }

    /** No nested cap outlives the agent, so only batch's own cgroups share these. */
    private List<UndoScript.Step> stepsToFixedCaps() {
        List<Cgroup> batch = levels.batchCgroups();
        return batch.stream()
                .map(BlockIo::new)
                .filter(BlockIo::canCap)
                .flatMap(io -> fixed.entrySet().stream()
                        .flatMap(cap -> io.stepsTo(cap.getKey(), cap.getValue().times(1.0 / batch.size()))))
                .toList();
    }

    /** Disks come and go. Every cap is written again, in case something else has changed it. */
    private void scan(DiskSettings settings) {
        fixed.clear();
        Disks.OF_THIS_MACHINE.all().forEach(disk -> fixed.put(disk, DiskRate.UNLIMITED));
        settings.caps()
                .forEach((path, cap) -> events.attempt(() -> Disks.OF_THIS_MACHINE
                        .behind(Path.of(path))
                        .forEach(disk -> fixed.merge(disk, cap, DiskRate::atMost))));
        written.entrySet()
                .removeIf(entry -> !fixed.containsKey(entry.getKey())
                        || !entry.getValue().cap().equals(DiskRate.UNLIMITED));
    }

    /** Where batch's processes are in several cgroups, those share a cap equally. */
    @Override
    public void cap(Tick tick, Map<Disk, DiskRate> caps) {
        NestedDiskCaps.Targets targets = nested.targets(levels.batchCgroups(), caps, tick.nowNs());
        caps.forEach((disk, cap) -> {
            var next = new Written(cap.times(1.0 / targets.sharers()), targets.cgroups());
            if (!next.equals(written.put(disk, next))) {
                next.batch().forEach(cgroup -> events.attempt(() -> new BlockIo(cgroup).cap(disk, next.cap())));
            }
        });
    }

    @Override
    public void close() {
        CloseHelper.closeAll(sampler, latencies);
    }
}
