package io.ullage.cli.doctor;

import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Whether the kernel reports stall.
 *
 * @param remedy how to get it for cgroups; null if it is there
 */
record PsiSupport(boolean isOn, @Nullable String remedy) {
    static PsiSupport of(Cgroup root, boolean cgroups) {
        return of(Procfs.ROOT, root, cgroups);
    }

    /** With PSI off, its files may be there and refuse to be read. The root of v2 has none before Linux 5.9. */
    static PsiSupport of(Path procfs, Cgroup root, boolean cgroups) {
        if (KernelFiles.read(procfs.resolve("pressure/cpu")).isEmpty()) {
            return new PsiSupport(false, "boot with psi=1");
        } else if (!cgroups) {
            return new PsiSupport(true, Doctor.GET_CGROUPS);
        } else if (!root.has(Controller.UNIFIED)) {
            return new PsiSupport(true, "mount cgroup2, beside v1 if need be");
        }
        Path top = root.directory(Controller.UNIFIED);
        boolean readable = Stream.concat(Stream.of(top), KernelFiles.subdirectories(top).stream())
                .anyMatch(directory ->
                        KernelFiles.read(directory.resolve("cpu.pressure")).isPresent());
        return new PsiSupport(true, readable ? null : "boot without cgroup_disable=pressure");
    }

    boolean coversCgroups() {
        return remedy == null;
    }

    /** Returns the finding of something that needs the stall of cgroups, or else what is lost. */
    Finding unlessMissing(Finding working, String loss) {
        return remedy == null ? working : working.absentUnless(false, loss, remedy);
    }
}
