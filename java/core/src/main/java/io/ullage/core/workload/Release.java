package io.ullage.core.workload;

/**
 * A workload that has gone, and what was found in its cgroup.
 *
 * @param oomKilled whether the kernel had killed a process of it
 * @param sharedBytes the shared memory that was still charged to it
 */
public record Release(Allocation allocation, boolean oomKilled, long sharedBytes) {}
