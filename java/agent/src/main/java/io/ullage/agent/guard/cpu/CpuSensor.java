package io.ullage.agent.guard.cpu;

import io.ullage.agent.guard.Budget;
import io.ullage.agent.guard.GuardContext;
import io.ullage.agent.guard.GuardSampler;
import io.ullage.agent.guard.Sensor;
import io.ullage.agent.guard.Tick;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.core.lending.CpuControls;
import io.ullage.core.lending.CpuFloor;
import io.ullage.core.lending.CpuLending;
import io.ullage.core.sampling.Field;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.backend.ProtectedSet;
import io.ullage.linux.bpf.RunQueueProbe;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.host.StallSourceScanner;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ActiveThreadCounter;
import io.ullage.linux.sampling.Meter;
import io.ullage.linux.sampling.SampleFiles;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/** Reads how much CPU the services and batch use, which of them wait for one, and the objectives' latencies. */
public final class CpuSensor implements Sensor<CpuLending.Reading> {
    /**
     * CPU time that is counted in ticks of 4 or 10 ms is averaged over about this long, as is batch's under a quota.
     */
    private static final double WINDOW_NS = 100e6;

    /** Protected work that uses less cannot keep a whole CPU from batch. */
    private static final long BUSY_MILLICORES = 800;

    private static final long WAITING_PERMILLE = 500;
    private static final int CENSUS_READS = 64;

    private final GuardContext context;
    private final GuardSampler files;
    private final StallSourceScanner scanner;
    private final boolean watchesStall;
    private final boolean keepsFloor;
    private final DutyCycle scanning;
    private final Meter whole;
    private final Meter batchPressure;
    private final StallReader stalls;
    private final LatencyMonitors latencies;
    private volatile @Nullable Budget budget;
    private volatile Runnable tickNow = () -> {};
    private boolean hasRunnableBatch;
    private long countedNs;
    private boolean perCpu;
    private double protectedMillicores;
    private double batchMillicores;

    /** @param probe null to go by PSI alone */
    public CpuSensor(
            GuardContext context, GuardSampler files, StallSourceScanner scanner, @Nullable RunQueueProbe probe) {
        this.context = context;
        countedNs = context.runtime().nowNs();
        this.files = files;
        this.scanner = scanner;
        CpuControls controls = context.controls().cpuControls();
        watchesStall = !controls.idleClass();
        keepsFloor = controls.weight();
        whole = new Meter(files.sampler());
        batchPressure = new Meter(files.sampler());
        if (keepsFloor) {
            batchPressure.watch(new SampleFiles(scanner.levels().batchCgroups().stream()
                    .filter(ProtectedSet::hasPsi)
                    .map(cgroup -> List.of(cgroup.file(Controller.UNIFIED, "cpu.pressure")))
                    .toList()));
        }
        stalls = new StallReader(context, files.sampler(), watchesStall ? probe : null);
        latencies = new LatencyMonitors(context, () -> tickNow.run());
        scanning = context.runtime().dutyCycle("stall-scanner", this::scan, context.failures()::addFailure);
        files.beforeSweep(this::watch);
    }

    @Override
    public void wakeWith(Runnable wake) {
        tickNow = wake;
    }

    @Override
    public void start() {
        scanning.start();
        stalls.start(tickNow);
    }

    private long scan(long nowNs) {
        Budget current = budget;
        if (current == null || !current.batchRuns()) {
            stalls.watchWithProbe(List.of(), List.of());
            return nowNs + TimeUnit.HOURS.toNanos(1); // It is woken when batch comes.
        }
        Map<String, StallSourceScanner.Source> before = scanner.sources();
        long pauseNs = scanner.step(
                current.sources().capacityLimited(), current.capacity().cpus(), watchesStall);
        if (watchesStall) {
            stalls.watchWithProbe(scanner.sources().values(), scanner.levels().batchCgroups());
        }
        if (!before.equals(scanner.sources())) {
            tickNow.run();
        }
        return nowNs + pauseNs;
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
        boolean canSqueeze = next.batchRuns() && next.capacity().millicores() > CpuLending.FLOOR_MILLICORES;
        stalls.watch(
                canSqueeze ? scanner.sources() : Map.of(), context.runtime().nowNs());
        latencies.follow(next.settings().objectives());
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
                new CpuLending.BatchUse(Math.round(batchMillicores), batchNow, keepsFloor && batchWaits(tick)),
                stalls.read(tick),
                stalls.polls(),
                latencies.latest(tick.nowNs()));
    }

    /** Against a slice the use of other processes is not known, and they can starve batch too. */
    private boolean batchWaits(Tick tick) {
        if (protectedMillicores < BUSY_MILLICORES && !tick.budget().sources().capacityLimited()) {
            return false;
        }
        long stall = Field.perMille(batchPressure.growth(Field.CPU_SOME_STALL_USEC), tick.elapsedNs());
        if (stall != Field.UNKNOWN) {
            return stall >= WAITING_PERMILLE;
        }
        if (tick.nowNs() - countedNs >= CpuFloor.PERIOD_NS / 2) {
            countedNs = tick.nowNs();
            var census = new ActiveThreadCounter(CENSUS_READS);
            hasRunnableBatch = scanner.levels().pidsOf(Level.RECLAIMED).stream()
                    .anyMatch(pid -> census.isRunnable(new ProcessId(pid, 0)));
        }
        return hasRunnableBatch;
    }

    @Override
    public void close() {
        CloseHelper.closeAll(scanning, stalls, latencies);
    }
}
