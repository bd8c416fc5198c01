package io.ullage.linux.process;

import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The threads among which the kernel divides CPU time directly. SCHED_IDLE yields only to those of its own group.
 *
 * @param cgroup the nearest with the CPU controller, or null if that cannot be seen
 * @param autogroup the session's, which counts only in the root cgroup and where it is switched on
 */
public record SchedulingGroup(@Nullable Path cgroup, String autogroup) {
    private static final Path AUTOGROUPS_ON = Procfs.ROOT.resolve("sys/kernel/sched_autogroup_enabled");

    /** @param cpuLineage the process's cgroup in the CPU controller's hierarchy, and then those above it */
    public static SchedulingGroup of(int pid, List<Path> cpuLineage) {
        Path cgroup = cpuLineage.stream()
                .filter(directory ->
                        Files.exists(directory.resolve("cpu.weight")) || Files.exists(directory.resolve("cpu.shares")))
                .findFirst()
                .orElse(null);
        boolean bySession = (cgroup == null || Files.exists(cgroup.resolve("release_agent")))
                && KernelFiles.readNumber(AUTOGROUPS_ON).orElse(0L) == 1;
        return new SchedulingGroup(
                cgroup,
                bySession
                        ? KernelFiles.read(Procfs.of(pid).resolve("autogroup")).orElse("")
                        : "");
    }
}
