package io.ullage.core.nodesample;

import io.ullage.core.sampling.Field;

/**
 * What a workload did since the last sample. Any figure may be {@link Field#UNKNOWN}.
 *
 * @param loadMillicores its threads that ran or wanted to, in thousandths
 * @param stallPermille its wait for a CPU, less what its own quota caused
 */
public record WorkloadUsage(
        long millicores,
        long loadMillicores,
        long stallPermille,
        long unreclaimableBytes,
        long cacheBytes,
        long memoryStallPermille) {
    public static final WorkloadUsage UNKNOWN =
            new WorkloadUsage(Field.UNKNOWN, Field.UNKNOWN, Field.UNKNOWN, Field.UNKNOWN, Field.UNKNOWN, Field.UNKNOWN);

    /** A workload has at most as many threads as Linux has ids. */
    private static final long MAX_LOAD_MILLICORES = 1000L << 22;

    /** A counter that wrapped or a clock that jumped gives figures that no machine could. The bounds are generous. */
    public boolean isPossibleOn(int cpus, long memoryBytes) {
        return millicores <= 2000L * cpus
                && loadMillicores <= MAX_LOAD_MILLICORES
                && stallPermille <= 2000
                && memoryStallPermille <= 2000
                && unreclaimableBytes <= 2 * memoryBytes;
    }

    public WorkloadUsage withLoad(long load) {
        return new WorkloadUsage(millicores, load, stallPermille, unreclaimableBytes, cacheBytes, memoryStallPermille);
    }
}
