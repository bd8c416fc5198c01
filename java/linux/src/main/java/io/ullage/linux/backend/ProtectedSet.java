package io.ullage.linux.backend;

import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.PathBytes;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;

/**
 * Where protected work's stall can be read.
 *
 * @param cgroups those that hold protected work and no batch
 * @param loosePids the protected processes that none of them holds
 */
public record ProtectedSet(List<Cgroup> cgroups, Collection<Integer> loosePids) {
    public static boolean hasPsi(Cgroup cgroup) {
        return cgroup.optionalFile(Controller.UNIFIED, "cpu.pressure")
                .flatMap(KernelFiles::read)
                .isPresent();
    }

    /**
     * The children of the parent cgroup, but for one. A child in the idle class has asked to wait, and is left out too.
     */
    public static ProtectedSet in(Cgroup parentCgroup, Cgroup leftOut) {
        Path top = parentCgroup.directory(Controller.UNIFIED);
        return new ProtectedSet(
                KernelFiles.subdirectories(top).stream()
                        .filter(directory -> !directory.equals(leftOut.directory(Controller.UNIFIED)))
                        .map(directory -> parentCgroup.resolve(PathBytes.relative(top, directory)))
                        .filter(child -> !KernelFiles.readWords(child.file(Controller.CPU, "cpu.idle"))
                                .contains("1"))
                        .toList(),
                Cgroup.pidsIn(top));
    }

    /** The same for one that may lie deeper: the siblings of it and of each cgroup that is above it. */
    public static ProtectedSet around(Cgroup parentCgroup, Cgroup leftOut) {
        List<Cgroup> cgroups = new ArrayList<>();
        List<Integer> pids = new ArrayList<>();
        Cgroup above = parentCgroup;
        for (Path name : parentCgroup.directory(Controller.UNIFIED).relativize(leftOut.directory(Controller.UNIFIED))) {
            Cgroup below = above.resolve(name.toString());
            ProtectedSet level = in(above, below);
            cgroups.addAll(level.cgroups());
            pids.addAll(level.loosePids());
            above = below;
        }
        return new ProtectedSet(cgroups, pids);
    }
}
