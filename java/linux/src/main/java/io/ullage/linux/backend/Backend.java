package io.ullage.linux.backend;

import io.ullage.core.undo.Change;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Capacity;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.Signal;
import io.ullage.linux.sampling.Sources;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Confines workloads. Any call may block, and all are safe to repeat. One thread calls all but {@link #kill}. */
public interface Backend extends AutoCloseable {
    /** Makes what must exist before the first workload, telling the journal beforehand of what is not Ullage's own. */
    void prepare(Capacity capacity, Consumer<Change> journal);

    /** Gives a workload its place, and moves its process there. */
    void confine(Allocation allocation);

    /** Starts to follow a workload that was confined by an earlier agent. Changes nothing. */
    void track(Allocation allocation);

    /** Writes the values of such a workload again. */
    void resume(Allocation allocation);

    /** The workloads that are running but not among {@code knownUids}, as far as the kernel and the journal tell. */
    List<Allocation> strays(Set<String> knownUids, Collection<Change.ProcessAdopted> adopted);

    /** Catches up with processes that have started or ended. */
    void refresh();

    boolean isRunning(Allocation allocation);

    /** Whether the kernel's OOM killer has taken one of its processes, as far as can be told. */
    boolean wasOomKilled(Allocation allocation);

    List<ProcessId> processes(Allocation allocation);

    default List<ProcessId> latestProcesses(Allocation allocation) {
        refresh();
        return processes(allocation);
    }

    /** Sends SIGTERM. A child that has changed its user may be out of reach, and is passed over. */
    default void terminate(Allocation allocation) {
        latestProcesses(allocation)
                .forEach(process -> ProcessPriorities.unlessDeniedOrGone(() -> Signal.TERM.send(process)));
    }

    /** Kills a workload's processes so that their memory comes back at once, however busy the CPUs are. */
    void kill(Allocation allocation);

    /** Moves a process back to the cgroups that it came from. */
    void moveOut(ProcessId process, List<String> cgroups);

    /** Removes the place of a workload that has no processes left. */
    void remove(Allocation allocation);

    /** Undoes {@link #prepare}, once no workload is left. */
    void dismantle(List<Change> journal);

    /** Where the workload's cgroup is, below the enclosure; null if it has none. */
    @Nullable
    String cgroupPath(Allocation allocation);

    /** Everything that can be sampled of one workload. */
    Sources sources(Allocation allocation);

    /** Everything that can be sampled of all workloads of a level. */
    Sources sources(Level level);

    /** The few files that give a level's CPU time and memory. */
    Sources useOf(Level level);

    Set<Integer> pidsOf(Level level);

    BatchControls controls();

    @Override
    void close();
}
