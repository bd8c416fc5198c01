package io.ullage.core.memory;

import io.ullage.core.quantity.Amounts;
import io.ullage.core.sampling.Field;
import java.util.concurrent.TimeUnit;

/**
 * Cgroup v1 counts dentries and inodes, which can be dropped, in one figure with pipes and page tables, which cannot.
 * The machine counts them apart. So a change of that figure is taken to be droppable as far as the machine's
 * reclaimable slab changed with it. For one thread.
 */
final class KernelMemorySplit {
    /** The two counters move in batches, which drown a smaller change. */
    private static final long LEAST_CHANGE_BYTES = 4 * Amounts.MIB;

    /** Over a longer time the machine's figure is mostly the doing of others. */
    private static final long LONGEST_SPAN_NS = TimeUnit.SECONDS.toNanos(2);

    private long reclaimable;
    private long kernelThen = Field.UNKNOWN;
    private long slabThen;
    private long ageNs;

    /** Returns how much of {@code kernelBytes} can be dropped. */
    long next(long kernelBytes, long machineSlabBytes, long elapsedNs) {
        ageNs += elapsedNs;
        boolean first = kernelThen == Field.UNKNOWN;
        long change = first ? 0 : kernelBytes - kernelThen;
        if (first || Math.abs(change) >= LEAST_CHANGE_BYTES || ageNs > LONGEST_SPAN_NS) {
            long slabChange = machineSlabBytes - slabThen;
            reclaimable += Math.max(Math.min(0, change), Math.min(Math.max(0, change), slabChange));
            kernelThen = kernelBytes;
            slabThen = machineSlabBytes;
            ageNs = 0;
        }
        reclaimable = Math.max(0, Math.min(reclaimable, Math.min(kernelBytes, machineSlabBytes)));
        return reclaimable;
    }
}
