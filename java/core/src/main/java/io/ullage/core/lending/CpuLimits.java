package io.ullage.core.lending;

import io.ullage.core.topology.IdSet;
import org.jspecify.annotations.Nullable;

/**
 * A CPU loan, as the kernel is told it.
 *
 * @param cpus never empty: v1 refuses an empty set, and v2 takes it for "all"
 * @param quotaMillis a cap on CPU time, or null for none
 */
public record CpuLimits(IdSet cpus, @Nullable Long quotaMillis, boolean frozen) {
    public CpuLimits {
        if (cpus.isEmpty()) {
            throw new IllegalArgumentException("batch keeps at least one CPU");
        }
    }
}
