package io.ullage.linux.cgroup;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.PathBytes;
import io.ullage.linux.kernel.Procfs;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Where the hierarchies are mounted: v1, v2, or v1 with a bare v2 beside it. */
public final class CgroupMounts {
    /** @param top the cgroup that the mount point shows, which in a container is not the root */
    private record Mount(Path point, Path top) {}

    private final Map<Controller, Mount> mounts = new EnumMap<>(Controller.class);
    private final boolean pureV2;

    CgroupMounts(List<String> mountInfo) {
        for (String line : mountInfo) {
            List<String> words = List.of(line.split(" ", -1));
            int separator = words.indexOf("-");
            String type = words.get(separator + 1);
            List<String> options = List.of(words.get(separator + 3).split(",", -1));
            for (Controller controller : Controller.values()) {
                if (controller == Controller.UNIFIED
                        ? type.equals("cgroup2")
                        : type.equals("cgroup") && options.contains(controller.label())) {
                    // Mount paths have blanks and backslashes in octal, as Java does.
                    mounts.putIfAbsent(
                            controller,
                            new Mount(
                                    Path.of(words.get(4).translateEscapes()),
                                    Path.of(words.get(3).translateEscapes())));
                }
            }
        }
        Mount unified = mounts.get(Controller.UNIFIED);
        pureV2 = unified != null && !mounts.containsKey(Controller.CPU) && !mounts.containsKey(Controller.MEMORY);
        if (unified != null && pureV2) {
            Arrays.stream(Controller.values()).forEach(controller -> mounts.put(controller, unified));
        }
    }

    /** Returns the cgroup at a path from the root, or with {@code self/} from this process's own. */
    public static Cgroup cgroupAt(String path) {
        return (path.startsWith("self/") ? read().of(Procfs.ownPid()) : read().root())
                .resolve(path.replaceFirst("^(self)?/+", ""));
    }

    public static CgroupMounts read() {
        return new CgroupMounts(KernelFiles.readLines(Procfs.ROOT.resolve("self/mountinfo")));
    }

    public Cgroup root() {
        return new Cgroup(mounts.entrySet().stream()
                .collect(Collectors.toMap(
                        Map.Entry::getKey, entry -> entry.getValue().point())));
    }

    /** The cgroup that a process is in, hierarchy by hierarchy. */
    public Cgroup of(int pid) {
        String latin1 =
                KernelFiles.read(Procfs.of(pid).resolve("cgroup"), ISO_8859_1).orElse("");
        // A name may hold a carriage return, which does not end its line.
        return of(Stream.of(latin1.split("\n", -1))
                .filter(line -> !line.isEmpty())
                .map(PathBytes::decode)
                .toList());
    }

    Cgroup of(List<String> memberships) {
        Map<String, Path> paths = new HashMap<>();
        for (String line : memberships) {
            String[] parts = line.split(":", 3);
            Arrays.stream(parts[1].split(",", -1))
                    .forEach(name -> paths.put(name, PathBytes.resolve(Path.of("/"), parts[2])));
        }
        Map<Controller, Path> directories = new EnumMap<>(Controller.class);
        mounts.forEach((controller, mount) -> {
            Path path = paths.get(pureV2 || controller == Controller.UNIFIED ? "" : controller.label());
            if (path != null && path.startsWith(mount.top()) && !path.startsWith("/..")) {
                directories.put(controller, mount.point().resolve(mount.top().relativize(path)));
            }
        });
        return new Cgroup(directories);
    }
}
