package io.ullage.core.lending;

/**
 * What a back end can do about batch's CPU.
 *
 * @param idleClass whether the kernel itself keeps all batch behind all protected work
 * @param quota whether batch's CPU time can be capped. If not, a squeeze has to take CPUs away
 * @param cpuset whether a squeeze may take CPUs away and break nothing else
 * @param weight whether batch can be given a weight for a while, to keep it from starving
 */
public record CpuControls(boolean idleClass, boolean quota, boolean cpuset, boolean weight) {
    public static final CpuControls CPUSET_ONLY = new CpuControls(false, false, true, false);
}
