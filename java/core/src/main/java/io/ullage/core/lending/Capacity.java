package io.ullage.core.lending;

import io.ullage.core.quantity.Amounts;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import org.jspecify.annotations.Nullable;

/** What Ullage may hand out: the least of the machine, the cgroups around the agent, and the configured slice. */
public record Capacity(IdSet cpus, long cpuMillis, long memoryBytes) {
    public Capacity within(Settings.Slice slice) {
        return new Capacity(cpus, lesser(cpuMillis, slice.cpuMillis()), lesser(memoryBytes, slice.memoryBytes()));
    }

    private static long lesser(long amount, @Nullable Long bound) {
        return bound == null ? amount : Math.min(amount, bound);
    }

    /** Whether CPU time is rationed, so that batch can use up what a service needs without being in its way. */
    public boolean isCpuRationed() {
        return cpuMillis < cpus.size() * 1000L;
    }

    public String describe() {
        return Amounts.cpu(cpuMillis) + " CPU (on " + cpus + ") and " + Amounts.bytes(memoryBytes);
    }

    /** With the least CPU time that batch is ever left. */
    public Capacity atFloor() {
        return new Capacity(cpus, CpuLending.FLOOR_MILLIS, memoryBytes);
    }

    /** The part that is on these CPUs. */
    public Capacity on(IdSet someCpus) {
        return new Capacity(someCpus, Math.min(cpuMillis, someCpus.size() * 1000L), memoryBytes);
    }
}
