package io.ullage.agent.guard.space;

import io.ullage.agent.state.EventSink;
import io.ullage.core.failure.Failure;
import io.ullage.core.settings.FreeFloors;
import io.ullage.core.settings.Reservations;
import io.ullage.core.space.Gauge;
import io.ullage.linux.disk.Filesystems;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Reads how much is free on the machine's filesystems, and what their floors are. Called only on one thread. */
final class SpaceSensor {
    private static final long MOUNTS_PERIOD_NS = TimeUnit.SECONDS.toNanos(5);

    private final EventSink failures;
    private final Map<Long, Reservations.Threshold> floorsByDevice = new HashMap<>();
    private List<Filesystems.Filesystem> filesystems = List.of();
    private @Nullable FreeFloors listedUnder;
    private long listedNs;

    SpaceSensor(EventSink failures) {
        this.failures = failures;
    }

    List<SpaceGuard.Level> read(FreeFloors floors, long nowNs) {
        if (!floors.equals(listedUnder) || nowNs - listedNs >= MOUNTS_PERIOD_NS) {
            list(floors);
            listedUnder = floors;
            listedNs = nowNs;
        }
        List<SpaceGuard.Level> levels = new ArrayList<>();
        for (Filesystems.Filesystem filesystem : filesystems) {
            Filesystems.spaceAt(filesystem.point()).ifPresent(space -> {
                Function<Gauge.Unit, Gauge> gauge =
                        unit -> new Gauge(filesystem.point().toString(), space.device(), filesystem.inMemory(), unit);
                long floor = floors.bytesOf(space.totalBytes(), floorsByDevice.get(space.device()));
                levels.add(new SpaceGuard.Level(gauge.apply(Gauge.Unit.BYTES), space.freeBytes(), floor));
                levels.add(new SpaceGuard.Level(
                        gauge.apply(Gauge.Unit.INODES),
                        space.freeInodes(),
                        floor > 0 ? FreeFloors.inodesOf(space.totalInodes()) : 0));
            });
        }
        return levels;
    }

    /** A filesystem that the settings name is watched whatever its type. */
    private void list(FreeFloors floors) {
        Map<Long, Filesystems.Filesystem> byDevice = new LinkedHashMap<>();
        Filesystems.mounted()
                .forEach(found -> Filesystems.spaceAt(found.point())
                        .ifPresent(space -> byDevice.putIfAbsent(space.device(), found)));
        floorsByDevice.clear();
        floors.byPath()
                .forEach((path, floor) -> Filesystems.spaceAt(Path.of(path))
                        .ifPresentOrElse(
                                space -> {
                                    floorsByDevice.put(space.device(), floor);
                                    byDevice.putIfAbsent(
                                            space.device(), new Filesystems.Filesystem(Path.of(path), false));
                                },
                                () -> failures.addFailure(Failure.failed("disk.keepFreeOn names " + path
                                        + ", which cannot be found; mount it, or correct the path"))));
        filesystems = List.copyOf(byDevice.values());
    }
}
