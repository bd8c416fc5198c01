package io.ullage.linux.backend;

import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.sampling.SampleFiles;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads one workload, and changes nothing. Any thread may call it. */
public interface WorkloadProbe {
    boolean isRunning(Allocation allocation);

    /** Without cgroups, the answer is as old as the last refresh. */
    List<ProcessId> processes(Allocation allocation);

    /** Returns its processes as of now, which can take a scan of /proc. */
    default List<ProcessId> latestProcesses(Allocation allocation) {
        return processes(allocation);
    }

    /** Returns the path of its cgroup below the parent cgroup, or null if it has none. */
    @Nullable
    String cgroupPath(Allocation allocation);

    /** Empty if it has none, or none yet. */
    Optional<Cgroup> cgroup(Allocation allocation);

    /** Returns every file that can be sampled of it. */
    SampleFiles sources(Allocation allocation);

    /** Measures exactly what the sources give only roughly. It may block for long. */
    default void measureProcesses() {}
}
