package io.ullage.agent.guard.cpu;

import io.ullage.agent.guard.Budget;
import io.ullage.agent.guard.GuardContext;
import io.ullage.agent.guard.GuardSampler;
import io.ullage.agent.guard.ResourceGuard;
import io.ullage.agent.guard.Sensor;
import io.ullage.agent.guard.Tick;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.core.lending.CpuLending;
import io.ullage.core.sampling.Field;
import io.ullage.core.topology.IdSet;
import io.ullage.linux.host.StallSourceScanner;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.sampling.Meter;
import io.ullage.linux.sampling.SampleFiles;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads how much CPU the services and batch use, and which services wait for one. */
public final class CpuSensor implements Sensor<CpuLending.Reading> {
    /**
     * CPU time that is counted in ticks of 4 or 10 ms is averaged over about this long, as is batch's under a quota.
     */
    private static final double WINDOW_NS = 100e6;

    private final GuardSampler files;
    private final StallSourceScanner scanner;
    private final DutyCycle scanning;
    private final Meter whole;
    private final Map<String, Meter> stalls = new HashMap<>();
    private volatile @Nullable Budget budget;
    private Map<String, Path> stallFiles = Map.of();
    private boolean perCpu;
    private double protectedMillicores;
    private double batchMillicores;

    public CpuSensor(GuardContext context, GuardSampler files, StallSourceScanner scanner) {
        this.files = files;
        this.scanner = scanner;
        whole = new Meter(files.sampler());
        scanning = context.runtime().dutyCycle("stall-scanner", this::scan, context.failures()::addFailure);
        files.beforeSweep(this::watch);
    }

    @Override
    public void start() {
        scanning.start();
    }

    private long scan(long nowNs) {
        Budget current = budget;
        return nowNs
                + (current != null && current.batchRuns()
                        ? scanner.step(
                                current.sources().capacityLimited(),
                                current.capacity().cpus())
                        : ResourceGuard.VERIFY_NS);
    }

    private void watch(Budget next) {
        Budget before = budget;
        budget = next;
        if (before == null || !next.sources().cpu().equals(before.sources().cpu())) {
            perCpu = next.sources().cpu().rows().contains(List.of(Procfs.CPU_TIMES));
            whole.watch(next.sources().cpu());
        }
        if (before == null
                || next.batchRuns() != before.batchRuns()
                || !next.capacity().equals(before.capacity())) {
            scanning.wake();
        }
        Map<String, Path> wanted = next.batchRuns() ? scanner.sources() : Map.of();
        if (!wanted.equals(stallFiles)) {
            wanted.keySet().forEach(name -> stalls.computeIfAbsent(name, unused -> new Meter(files.sampler())));
            stalls.forEach((name, meter) -> {
                Path file = wanted.get(name);
                meter.watch(file == null ? SampleFiles.NONE : SampleFiles.row(List.of(file)));
            });
            stalls.values().removeIf(Meter::isEmpty);
            stallFiles = wanted;
        }
    }

    @Override
    public CpuLending.@Nullable Reading read(Tick tick) {
        files.sweep(tick);
        long elapsedNs = tick.elapsedNs();
        long wholeUsec = perCpu ? Field.UNKNOWN : whole.growth(Field.CPU_USAGE_USEC);
        long batchUsec = Math.max(0, files.batch().growth(Field.CPU_USAGE_USEC));
        if (perCpu) {
            IdSet cpus = tick.budget().capacity().cpus();
            long niceUsec = Field.UNKNOWN;
            for (int id = cpus.first(); id >= 0; id = cpus.next(id + 1)) {
                wholeUsec = Field.sum(wholeUsec, files.sampler().cpuBusyUsec(id));
                niceUsec = Field.sum(niceUsec, files.sampler().cpuNiceUsec(id));
            }
            // Children that come and go between two scans are in no row, but their nice value shows.
            batchUsec = Math.max(batchUsec, niceUsec);
        }
        if (wholeUsec == Field.UNKNOWN) {
            return null;
        }
        double smoothing = 1 - Math.exp(-elapsedNs / WINDOW_NS);
        double weight = tick.budget().sources().coarseCpu() ? smoothing : 1;
        long batchNow = Field.perMille(batchUsec, elapsedNs);
        protectedMillicores += weight * (Field.perMille(wholeUsec, elapsedNs) - batchNow - protectedMillicores);
        batchMillicores += smoothing * (batchNow - batchMillicores);
        return new CpuLending.Reading(
                Math.max(0, Math.round(protectedMillicores)),
                Math.round(batchMillicores),
                stallsAbove(tick.budget().settings().stallPercent() * 10L, elapsedNs));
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

    @Override
    public void close() {
        scanning.close();
    }
}
