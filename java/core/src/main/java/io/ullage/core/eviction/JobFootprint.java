package io.ullage.core.eviction;

import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Resources;

/**
 * One batch job, as it has just been measured.
 *
 * @param freedBytes what ending it would free
 * @param cpuUsec the work that ending it would lose
 */
public record JobFootprint(Allocation job, MemoryAccount account, long freedBytes, long cpuUsec, State state) {
    /** How near its end it is. */
    public enum State {
        RUNNING,
        /** It has been told to end, and is within its grace. */
        LEAVING,
        /** It has no process left that could be signalled. */
        EXITING
    }

    public static long requestBytes(Allocation job) {
        return job.pod().resources().asBorrowed().request(Resources.MEMORY);
    }

    public boolean isOverRequest() {
        return account.owned() > requestBytes(job);
    }

    /** The part of its request that it has taken. */
    public long requestedInUseBytes() {
        return Math.min(account.owned(), requestBytes(job));
    }

    /** The shared memory that would stay after its end. */
    public long outlivingBytes() {
        return Math.max(0, account.heldAtLeast() - freedBytes);
    }

    public JobFootprint leaving() {
        return state == State.RUNNING ? new JobFootprint(job, account, freedBytes, cpuUsec, State.LEAVING) : this;
    }
}
