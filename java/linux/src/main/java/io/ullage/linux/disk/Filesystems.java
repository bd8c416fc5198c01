package io.ullage.linux.disk;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.ullage.ffi.LibUllage;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.PathBytes;
import io.ullage.linux.kernel.Procfs;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Finds the local filesystems that can be written. Those on a server are left out, since a look at one can hang. */
public final class Filesystems {
    /** These are local though they have no block device. */
    private static final Set<String> WITHOUT_DEVICE = Set.of("tmpfs", "zfs", "overlay");

    /** @param point where it is mounted */
    public record Filesystem(Path point, boolean inMemory) {}

    /** What a user other than root may still take. A filesystem with no fixed number of inodes has a total of 0. */
    public record Space(long device, long totalBytes, long freeBytes, long totalInodes, long freeInodes) {}

    private Filesystems() {}

    public static List<Filesystem> mounted() {
        return of(
                List.of(KernelFiles.read(Procfs.ROOT.resolve("self/mountinfo"), ISO_8859_1)
                        .orElse("")
                        .split("\n", -1)),
                KernelFiles.readLines(Procfs.ROOT.resolve("filesystems")));
    }

    /**
     * Returns one mount of each. A mount may be read-only for the agent alone, so only the filesystem's options count.
     */
    static List<Filesystem> of(List<String> mountInfo, List<String> knownTypes) {
        Set<String> onDevices = knownTypes.stream()
                .filter(line -> !line.startsWith("nodev") && !line.contains("fuse"))
                .map(String::strip)
                .collect(Collectors.toSet());
        // A later mount hides an earlier one at the same place.
        Map<String, List<String>> byPoint = new LinkedHashMap<>();
        mountInfo.stream()
                .map(line -> List.of(line.split(" ", -1)))
                .filter(words -> words.contains("-"))
                .forEach(words -> byPoint.put(words.get(4), words));
        Map<String, Filesystem> bySource = new LinkedHashMap<>();
        byPoint.forEach((point, words) -> {
            int separator = words.indexOf("-");
            String type = words.get(separator + 1);
            // Another overlay is a container's, on a filesystem that is listed already.
            boolean local = onDevices.contains(type)
                    || (WITHOUT_DEVICE.contains(type) && (!type.equals("overlay") || point.equals("/")));
            if (local && words.get(separator + 3).startsWith("rw")) {
                Path path = PathBytes.resolve(Path.of("/"), PathBytes.decode(point.translateEscapes()));
                bySource.putIfAbsent(words.get(2), new Filesystem(path, type.equals("tmpfs")));
            }
        });
        return List.copyOf(bySource.values());
    }

    public static Optional<Space> spaceAt(Path path) {
        long[] words = new long[5];
        return LibUllage.freeSpace(PathBytes.terminated(path), words) == 0
                ? Optional.of(new Space(words[0], words[1], words[2], words[3], words[4]))
                : Optional.empty();
    }
}
