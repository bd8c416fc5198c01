package io.ullage.agent.lifecycle;

import io.ullage.core.cgroup.PoolAssignment;
import io.ullage.core.network.ShapingStatus;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.ProcessId;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** What the conductor has done to the machine. Everything here may block, and is for one thread. */
public interface Actuator extends AutoCloseable {
    /** For any thread. */
    ShapingStatus enforcement();

    /** @param clearOfBatch returns once batch is off the CPUs that it is given */
    void carryOut(List<ApplyRequest> orders, Consumer<IdSet> clearOfBatch);

    /** Moves a process into a container of an admitted pod. */
    RunningWorkload enter(String uid, Container container, ProcessId process);

    void follow(PoolAssignment pools);

    /** For any thread. */
    boolean isPaused();

    void setPaused(boolean paused);

    /**
     * @param thorough whether to look at what seldom changes too, such as huge pages
     * @param leaving the workloads that have been told to end, by uid, and whether the processes of each have exited
     */
    ReconcileResult survey(Settings settings, boolean thorough, Map<String, Boolean> leaving);

    @Override
    void close();
}
