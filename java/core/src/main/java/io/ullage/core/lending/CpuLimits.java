package io.ullage.core.lending;

import io.ullage.core.topology.IdSet;
import org.jspecify.annotations.Nullable;

/**
 * A CPU loan, as it is written to the kernel.
 *
 * @param cpus never empty: v1 refuses an empty set, and v2 takes it for "all"
 * @param quotaMillicores a cap on CPU time, or null for none
 * @param weightMillicores the request of a service that weighs as much as batch does, or 0 for the lowest priority
 */
public record CpuLimits(IdSet cpus, @Nullable Long quotaMillicores, boolean frozen, long weightMillicores) {
    public CpuLimits(IdSet cpus, @Nullable Long quotaMillicores, boolean frozen) {
        this(cpus, quotaMillicores, frozen, 0);
    }

    public CpuLimits {
        if (cpus.isEmpty()) {
            throw new IllegalArgumentException("batch keeps at least one CPU");
        }
    }

    /** Returns the limits that lend all of this, on all its CPUs. */
    public static CpuLimits of(Capacity capacity) {
        return new CpuLimits(capacity.cpus(), capacity.isQuotaLimited() ? capacity.millicores() : null, false);
    }

    public CpuLimits weighing(long millicores) {
        return new CpuLimits(cpus, quotaMillicores, frozen, millicores);
    }
}
