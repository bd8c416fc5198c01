package io.ullage.core.lending;

import io.ullage.core.quantity.Amounts;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import org.jspecify.annotations.Nullable;

/** What Ullage may hand out: the least of the machine, the cgroups around the agent, and the configured slice. */
public record Capacity(IdSet cpus, long millicores, long memoryBytes) {
    public Capacity within(Settings.Slice slice) {
        return new Capacity(cpus, lesser(millicores, slice.millicores()), lesser(memoryBytes, slice.memoryBytes()));
    }

    private static long lesser(long amount, @Nullable Long bound) {
        return bound == null ? amount : Math.min(amount, bound);
    }

    /** Whether a quota limits CPU time, so that batch can use up what a service needs without being in its way. */
    public boolean isQuotaLimited() {
        return millicores < cpus.size() * 1000L;
    }

    public String describe() {
        return Amounts.cpu(millicores) + " CPU (on " + cpus + ") and " + Amounts.bytes(memoryBytes);
    }

    /** With the least CPU time that batch is ever left. */
    public Capacity atFloor() {
        return new Capacity(cpus, CpuLending.FLOOR_MILLICORES, memoryBytes);
    }

    /** The part that is on these CPUs. */
    public Capacity on(IdSet someCpus) {
        return new Capacity(someCpus, Math.min(millicores, someCpus.size() * 1000L), memoryBytes);
    }
}
