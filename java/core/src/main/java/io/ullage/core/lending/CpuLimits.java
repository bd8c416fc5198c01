package io.ullage.core.lending;

import io.ullage.core.topology.IdSet;
import org.jspecify.annotations.Nullable;

/**
 * A CPU loan, as it is written to the kernel.
 *
 * @param cpus never empty: v1 refuses an empty set, and v2 takes it for "all"
 * @param quotaMillicores a cap on CPU time, or null for none
 */
public record CpuLimits(IdSet cpus, @Nullable Long quotaMillicores, boolean frozen) {
    public CpuLimits {
        if (cpus.isEmpty()) {
            throw new IllegalArgumentException("batch keeps at least one CPU");
        }
    }
}
