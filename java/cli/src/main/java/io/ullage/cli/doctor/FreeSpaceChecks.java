package io.ullage.cli.doctor;

import io.ullage.core.settings.FreeFloors;
import io.ullage.core.settings.Reservations;
import io.ullage.linux.disk.Filesystems;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Whether batch has room to write. */
final class FreeSpaceChecks {
    private FreeSpaceChecks() {}

    static List<Finding> of(FreeFloors floors) {
        Map<Long, Reservations.Threshold> own = new HashMap<>();
        List<Path> paths = new ArrayList<>(Filesystems.mounted().stream()
                .map(Filesystems.Filesystem::point)
                .toList());
        List<String> missing = new ArrayList<>();
        floors.byPath().forEach((path, floor) -> {
            paths.add(Path.of(path));
            Filesystems.spaceAt(Path.of(path))
                    .ifPresentOrElse(space -> own.put(space.device(), floor), () -> missing.add(path));
        });
        List<Path> full = paths.stream()
                .filter(path -> Filesystems.spaceAt(path)
                        .filter(space ->
                                space.freeBytes() < floors.bytesOf(space.totalBytes(), own.get(space.device())))
                        .isPresent())
                .distinct()
                .toList();
        return List.of(Finding.working("free-space", "a job that takes a filesystem down to its floor is ended")
                .degradedUnless(
                        missing.isEmpty(),
                        "disk.keepFreeOn names " + missing + ", which cannot be found",
                        "mount it, or correct the path")
                .degradedUnless(
                        full.isEmpty(),
                        "less than the floor is free on " + full + ", so a job that writes much there is ended",
                        "make room, or lower disk.keepFree"));
    }
}
