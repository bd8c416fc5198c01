package io.ullage.agent.guard;

import io.ullage.core.lending.CpuLending;
import io.ullage.core.sampling.Field;
import io.ullage.core.topology.IdSet;
import io.ullage.linux.backend.GuardSources;
import io.ullage.linux.process.Procfs;
import io.ullage.linux.sampling.Meter;
import io.ullage.linux.sampling.Sampler;
import io.ullage.linux.sampling.Sources;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The guard's own descriptors: one native call a tick, turned into the policies' readings. */
final class GuardSampler implements AutoCloseable {
    private static final int DESCRIPTORS = 512;
    /**
     * CPU time that is counted in ticks of 4 or 10 ms is averaged over about this long, as is batch's under a quota.
     */
    private static final double WINDOW_NS = 100e6;

    private final Sampler sampler = new Sampler(Math.min(DESCRIPTORS, Procfs.descriptorLimit() / 4));
    private final Meter cpu = new Meter(sampler);

    private final Meter batch = new Meter(sampler);
    private final Map<String, Meter> stalls = new HashMap<>();
    private final MemorySampler memory = new MemorySampler(sampler, batch);
    private @Nullable GuardSources signals;
    private Map<String, Path> stallFiles = Map.of();

    private boolean perCpu;
    private double protectedMillis;
    private double batchMillis;

    void sweep(GuardSources wanted, Map<String, Path> wantedStalls) {
        if (!wanted.equals(signals)) {
            perCpu = wanted.cpu().rows().contains(List.of(Procfs.CPU_TIMES));
            cpu.watch(wanted.cpu());
            batch.watch(wanted.batch());
            memory.watch(wanted.memory());
        }
        signals = wanted;
        if (!wantedStalls.equals(stallFiles)) {
            watchStalls(wantedStalls);
        }
        stallFiles = wantedStalls;
        sampler.sweep(!memory.isQuiet());
    }

    private void watchStalls(Map<String, Path> wanted) {
        wanted.keySet().forEach(name -> stalls.computeIfAbsent(name, unused -> new Meter(sampler)));
        stalls.forEach((name, meter) -> {
            Path file = wanted.get(name);
            meter.watch(file == null ? Sources.NONE : Sources.row(List.of(file)));
        });
        stalls.values().removeIf(Meter::isEmpty);
    }

    CpuLending.@Nullable Reading cpu(Budget budget, long elapsedNs) {
        long wholeUsec = perCpu ? Field.UNKNOWN : cpu.growth(Field.CPU_USAGE_USEC);
        long batchUsec = Math.max(0, batch.growth(Field.CPU_USAGE_USEC));
        if (perCpu) {
            IdSet cpus = budget.capacity().cpus();
            long niceUsec = Field.UNKNOWN;
            for (int id = cpus.first(); id >= 0; id = cpus.next(id + 1)) {
                wholeUsec = Field.sum(wholeUsec, sampler.cpuBusyUsec(id));
                niceUsec = Field.sum(niceUsec, sampler.cpuNiceUsec(id));
            }
            // Children that come and go between two scans are in no row, but their nice value shows.
            batchUsec = Math.max(batchUsec, niceUsec);
        }
        if (wholeUsec == Field.UNKNOWN) {
            return null;
        }
        double smoothing = 1 - Math.exp(-elapsedNs / WINDOW_NS);
        double weight = budget.signals().coarseCpu() ? smoothing : 1;
        long batchNow = Field.perMille(batchUsec, elapsedNs);
        protectedMillis += weight * (Field.perMille(wholeUsec, elapsedNs) - batchNow - protectedMillis);
        batchMillis += smoothing * (batchNow - batchMillis);
        return new CpuLending.Reading(
                Math.max(0, Math.round(protectedMillis)),
                Math.round(batchMillis),
                stallsAbove(budget.settings().stallPercent() * 10L, elapsedNs));
    }

    private List<CpuLending.Stall> stallsAbove(long permille, long elapsedNs) {
        List<CpuLending.Stall> found = new ArrayList<>(0);
        stalls.forEach((name, meter) -> {
            long stall = Field.perMille(
                    Field.sum(meter.growth(Field.CPU_SOME_STALL_USEC), meter.growth(Field.CPU_WAIT_USEC)), elapsedNs);
            if (stall >= permille) {
                found.add(new CpuLending.Stall(name, Math.min(1000, stall))); // A wait is counted when it ends.
            }
        });
        found.sort(Comparator.comparingLong(stall -> -stall.permille()));
        return found;
    }

    MemorySampler memory() {
        return memory;
    }

    @Override
    public void close() {
        sampler.close();
    }
}
