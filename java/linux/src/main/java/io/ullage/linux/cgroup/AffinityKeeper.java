package io.ullage.linux.cgroup;

import io.ullage.core.topology.IdSet;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.KernelVersion;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.ProcessStat;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/**
 * Before Linux 6.2 a thread that enters a cpuset loses the affinity that it had chosen. On v2, switching the cpuset
 * controller on or off moves every thread below that cgroup into another cpuset. This puts the affinities back.
 */
public final class AffinityKeeper {
    public static final boolean KERNEL_FORGETS = !KernelVersion.isAtLeast(6, 2);

    private AffinityKeeper() {}

    /** Runs a change that may reset these processes, or others that they start meanwhile. */
    public static void keepAcross(Supplier<List<Integer>> pids, Runnable change) {
        if (!KERNEL_FORGETS) {
            change.run();
            return;
        }
        CgroupMounts mounts = CgroupMounts.read();
        Set<Integer> known = new HashSet<>();
        Map<Integer, IdSet> chosen = new HashMap<>();
        for (int pid : pids.get()) {
            IdSet cpuset = cpusetOf(mounts, pid);
            ProcessPriorities.replaceAffinities(pid, (tid, own) -> {
                known.add(tid);
                if (!own.containsAll(cpuset)) {
                    chosen.put(tid, own);
                }
                return own;
            });
        }
        try {
            change.run();
        } finally {
            if (!chosen.isEmpty()) {
                pids.get().forEach(pid -> putBack(mounts, pid, known, chosen));
            }
        }
    }

    /** A thread that is new would have inherited its affinity. One that has chosen again since the reset is left. */
    private static void putBack(CgroupMounts mounts, int pid, Set<Integer> known, Map<Integer, IdSet> chosen) {
        int ancestor = known.contains(pid)
                ? pid
                : ProcessStat.of(pid).map(ProcessStat::parentPid).orElse(0);
        ProcessPriorities.replaceAffinities(pid, (tid, own) -> {
            IdSet earlier = chosen.getOrDefault(known.contains(tid) ? tid : ancestor, own);
            return !earlier.equals(own) && own.containsAll(cpusetOf(mounts, pid)) ? earlier : own;
        });
    }

    /** Returns whether a thread of this process that has these CPUs may have them from the kernel's reset. */
    public static boolean mayHaveBeenReset(int pid, IdSet cpus) {
        return KERNEL_FORGETS && cpus.containsAll(cpusetOf(CgroupMounts.read(), pid));
    }

    private static IdSet cpusetOf(CgroupMounts mounts, int pid) {
        Cgroup cgroup = mounts.of(pid);
        return Optional.of(cgroup)
                .filter(found -> found.has(Controller.CPUSET))
                .flatMap(CgroupFiles.of(cgroup)::effectiveCpus)
                .or(() -> KernelFiles.read(Path.of("/sys/devices/system/cpu/online"))
                        .map(IdSet::parse))
                .orElse(IdSet.EMPTY);
    }
}
