package io.ullage.agent.guard;

import io.ullage.core.lending.Capacity;
import io.ullage.core.lending.CpuLending;
import io.ullage.core.lending.CpuLimits;
import io.ullage.core.lending.MemoryLoan;
import io.ullage.core.quantity.DiskRate;
import io.ullage.core.topology.IdSet;
import java.util.Map;

/**
 * What batch may have of each resource.
 *
 * @param atNs when the reading began that the memory loan rests on
 * @param lendableCpus the CPUs outside which batch is known not to run
 * @param restingCpuLimits those that stand while no agent runs
 * @param objectives by the service that has one
 * @param diskCaps by the name of each disk on which batch is capped
 */
public record Loans(
        long atNs,
        CpuLending.Loan cpu,
        CpuLimits cpuLimits,
        IdSet lendableCpus,
        CpuLimits restingCpuLimits,
        Map<String, ObjectiveStatus> objectives,
        MemoryLoan memory,
        Map<String, DiskRate> diskCaps) {
    /** Returns all of the budget, which stands until each guard has published its first loan. */
    static Loans of(Budget budget, long nowNs) {
        Capacity all = budget.capacity();
        return new Loans(
                nowNs,
                new CpuLending(all, 0).opening(nowNs),
                new CpuLimits(all.cpus(), null, false),
                all.cpus(),
                CpuLimits.of(budget.unadvised()),
                Map.of(),
                MemoryLoan.unread(all.memoryBytes(), 0),
                Map.of());
    }

    public Loans withCpu(
            CpuLending.Loan loan,
            CpuLimits limits,
            IdSet lendable,
            CpuLimits resting,
            Map<String, ObjectiveStatus> statuses) {
        return new Loans(atNs, loan, limits, lendable, resting, statuses, memory, diskCaps);
    }

    public Loans withMemory(MemoryLoan loan, long readNs) {
        return new Loans(readNs, cpu, cpuLimits, lendableCpus, restingCpuLimits, objectives, loan, diskCaps);
    }

    public Loans withDiskCaps(Map<String, DiskRate> caps) {
        return new Loans(atNs, cpu, cpuLimits, lendableCpus, restingCpuLimits, objectives, memory, caps);
    }

    /** Returns the lowest cap on any disk, or {@link Long#MAX_VALUE} if there is none. */
    public long diskBytesPerSecond() {
        return diskCaps.values().stream().mapToLong(DiskRate::bytes).min().orElse(Long.MAX_VALUE);
    }
}
