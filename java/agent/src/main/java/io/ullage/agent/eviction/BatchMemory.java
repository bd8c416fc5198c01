package io.ullage.agent.eviction;

import io.ullage.core.eviction.JobFootprint;
import io.ullage.core.workload.Allocation;
import io.ullage.linux.cgroup.CgroupSwapper;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Measures and moves the memory of batch jobs. No call blocks. A simulation brings its own. */
public interface BatchMemory {
    /** It reads only counters, so it is quick. Fails if a job that is there cannot be read. */
    CompletableFuture<List<JobFootprint>> measure(List<Allocation> jobs);

    /**
     * Asks the kernel what its counters cannot tell, so that later readings are nearer the truth. It may take long.
     *
     * @param reclaim whether to have it drop all that it can from batch
     */
    CompletableFuture<?> probe(List<Allocation> jobs, boolean reclaim);

    /** Names the largest pieces of shared memory on the machine that no process's end would free. */
    CompletableFuture<List<String>> nameShared();

    /** Returns false where no job may be frozen. */
    boolean canSwap();

    /** Holds the job, and moves about this much of it to swap. */
    CompletableFuture<CgroupSwapper.Step> swapOut(Allocation job, long bytes);

    CompletableFuture<?> resume(Allocation job);
}
