package io.ullage.agent.simulation;

import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.ProcessId;

/** A process on the fake host, with what it uses and what has been done to it. */
public final class FakeProcess {
    public static final long USUAL_BYTES = 256 * Amounts.MIB;

    public final ProcessId id;
    public final Pod pod;
    public boolean alive = true;
    public boolean ignoresTerm;

    /** Whether it outlives SIGKILL, as one in state D does. */
    public boolean undying;

    public long millicores;
    public long bytes = USUAL_BYTES;
    public boolean usesDisk;

    /** Whether it is in its pod's cgroup. */
    public boolean confined;

    public Long terminatedNs;
    public Long killedNs;

    FakeProcess(int pid, Pod pod) {
        id = new ProcessId(pid, 1);
        this.pod = pod;
    }

    boolean runsIn(Allocation allocation) {
        return alive && confined && pod.uid().equals(allocation.uid());
    }
}
