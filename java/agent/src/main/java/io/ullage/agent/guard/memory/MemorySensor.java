package io.ullage.agent.guard.memory;

import static java.util.Objects.requireNonNull;

import io.ullage.agent.guard.GuardContext;
import io.ullage.agent.guard.GuardSampler;
import io.ullage.agent.guard.ResourceGuard;
import io.ullage.agent.guard.Sensor;
import io.ullage.agent.guard.Tick;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.lending.MemoryLending;
import io.ullage.core.memory.MachineShortfall;
import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.memory.MemoryCounters;
import io.ullage.core.memory.MemoryEstimator;
import io.ullage.core.memory.PerCpuFreePages;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.sampling.Field;
import io.ullage.ffi.LibC;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.host.GuardSources;
import io.ullage.linux.host.MemorySources;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.sampling.Meter;
import io.ullage.linux.sampling.SampleFiles;
import io.ullage.linux.sampling.Sampler;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/** Reads what the services need and what batch holds. */
public final class MemorySensor implements Sensor<MemoryGuard.Reading> {
    /** While memory is plentiful and its use stands still, the expensive files are read only this often. */
    private static final long QUIET_PERIOD_NS = TimeUnit.MILLISECONDS.toNanos(500);

    private static final long LEAST_LAG_BYTES = Amounts.MIB;
    private static final SampleFiles MEMINFO = SampleFiles.row(List.of(Procfs.MEMINFO));

    private final GuardSampler files;
    private final Sampler sampler;
    private final MemoryStatMonitor monitor;
    private final UsageAlarm alarm;
    private final Meter counted;
    private final Meter batch;
    private final Meter excluded;
    private final Meter meminfo;
    private final List<Meter> floors = new ArrayList<>();
    private final MemoryEstimator estimator = new MemoryEstimator();
    private final PerCpuFreePages freePages = new PerCpuFreePages();
    private final long pageBytes = LibC.getpagesize();
    private volatile @Nullable MemorySources sources;
    private volatile Runnable tickNow = () -> {};
    private List<Path> usageFiles = List.of();
    private long unusedBytes;
    private boolean countsMachine;
    private boolean quiet;
    private long flushedLag;
    private long expensiveUsage;
    private long expensiveAgeNs;

    public MemorySensor(GuardContext context, GuardSampler files, Backend backend) {
        this.files = files;
        sampler = files.sampler();
        batch = files.batch();
        counted = new Meter(sampler);
        excluded = new Meter(sampler);
        meminfo = new Meter(sampler);
        monitor = new MemoryStatMonitor(context, backend, () -> requireNonNull(sources));
        alarm = new UsageAlarm(context.runtime(), () -> tickNow.run(), context.failures());
        files.beforeSweep(budget -> watch(budget.sources()));
    }

    @Override
    public void wakeWith(Runnable tickNow) {
        this.tickNow = tickNow;
    }

    @Override
    public void start() {
        monitor.start();
        alarm.start();
    }

    private void watch(GuardSources all) {
        MemorySources wanted = all.memory();
        if (wanted.equals(sources)) {
            return;
        }
        sources = wanted;
        countsMachine = wanted.countsMachine();
        usageFiles = usageFilesOf(all);
        counted.watch(wanted.counted());
        excluded.watch(wanted.excluded());
        meminfo.watch(
                countsMachine
                        ? SampleFiles.NONE
                        : wanted.surrounding().rows().isEmpty() ? MEMINFO : wanted.surrounding());
        while (floors.size() < wanted.floors().size()) {
            floors.add(new Meter(sampler));
        }
        for (int i = 0; i < floors.size(); i++) {
            floors.get(i)
                    .watch(i < wanted.floors().size() ? wanted.floors().get(i).unit() : SampleFiles.NONE);
        }
    }

    /** Returns the v1 files whose thresholds tell of all growth. The machine as a whole has none. */
    private static List<Path> usageFilesOf(GuardSources all) {
        MemorySources memory = all.memory();
        if (memory.backend() != BackendKind.CGROUP_V1 || memory.countsMachine()) {
            return List.of();
        }
        return (memory.capacityLimited() ? memory.counted().plus(all.batch()) : memory.counted())
                .rows().stream()
                        .flatMap(List::stream)
                        .filter(file -> file.endsWith("memory.usage_in_bytes"))
                        .toList();
    }

    @Override
    public MemoryGuard.@Nullable Reading read(Tick tick) {
        quiet &= expensiveAgeNs + tick.elapsedNs() < QUIET_PERIOD_NS;
        files.skipExpensive(quiet);
        files.sweep(tick);
        alarm.onRead(
                tick.nowNs(),
                tick.budget().batchRuns()
                        ? tick.budget().settings().interval().toNanos()
                        : ResourceGuard.IDLE_PERIOD_NS);
        // A balloon or a new pool of huge pages lowers capacity at once, long before the host is next inspected.
        long ordinary = MemoryCounters.ordinaryBytes(machine()::value) - MemoryCounters.ordinaryBytes(excluded::value);
        long limitBytes = Math.min(
                Math.min(
                        tick.budget().capacity().memoryBytes(),
                        requireNonNull(sources).totalBytes()),
                ordinary > 0 ? ordinary : Long.MAX_VALUE);
        // Past this a kubelet evicts, and it may choose a service.
        long capacityBytes = Math.min(limitBytes, tick.budget().settings().allocatableBytes());
        long reserveBytes =
                MemoryLending.reserveOf(capacityBytes, tick.budget().settings().memoryReserveBytes());
        MemoryLending.Reading figures = read(limitBytes, capacityBytes, reserveBytes, tick.elapsedNs());
        // A cgroup that has been removed has lost its thresholds, even if it is back by now.
        boolean armed = alarm.watch(UsageAlarm.Thresholds.of(
                counted.isGone() || batch.isGone() ? List.of() : usageFiles, capacityBytes, reserveBytes));
        // Once memory is full, growth displaces cache and crosses no threshold.
        return figures == null
                ? null
                : new MemoryGuard.Reading(capacityBytes, figures, armed ? unusedBytes - reserveBytes : 0);
    }

    private Meter machine() {
        return countsMachine ? counted : meminfo;
    }

    private MemoryLending.@Nullable Reading read(
            long limitBytes, long capacityBytes, long reserveBytes, long elapsedNs) {
        MemorySources watched = requireNonNull(sources);
        // In a slice all services may have gone. The whole cannot.
        MemoryAccount all = watched.capacityLimited() ? accountOf(counted) : counted.memory();
        MemoryAccount machine = countsMachine ? all : meminfo.memory();
        MemoryAccount borrowed = accountOf(batch);
        MemoryAccount foreign = accountOf(excluded);
        if (all == null || machine == null || borrowed == null || foreign == null || !arePossible(all, borrowed)) {
            quiet = false;
            return null;
        }
        MemoryAccount whole =
                countsMachine ? freePages.discount(all, MemoryCounters.listedBytes(counted::value), elapsedNs) : all;
        MemoryAccount services =
                watched.capacityLimited() ? whole : whole.minus(foreign).minus(borrowed.sorted());
        judgeQuiet(services.usage(), borrowed.usage(), capacityBytes, reserveBytes, elapsedNs);
        unusedBytes = capacityBytes - services.usage() - borrowed.usage();
        reportLag(Math.abs(all.unsorted()) + Math.abs(borrowed.unsorted()));
        var sample = new MemoryEstimator.Sample(
                services,
                borrowed,
                machine,
                all.statistics(),
                monitor.cacheUse(),
                watched.backend() == BackendKind.PROCESS && !watched.capacityLimited() && !batch.isEmpty(),
                watched.backend() == BackendKind.CGROUP_V1
                        ? machine().value(Field.MEMORY_RECLAIMABLE_SLAB_BYTES)
                        : Field.UNKNOWN,
                refaults(watched) * pageBytes,
                watched.capacityLimited()
                        ? Field.perMille(counted.growth(Field.CPU_USAGE_USEC), elapsedNs)
                        : Field.UNKNOWN,
                elapsedNs);
        MachineShortfall shortfall = shortfall(watched, machine, all, limitBytes);
        var reading = new MemoryLending.Reading(
                estimator.next(sample, capacityBytes - shortfall.freeBytes(), reserveBytes),
                shortfall.lendableBytes(),
                Math.max(0, machine().value(Field.MEMORY_SWAP_FREE_BYTES)),
                elapsedNs);
        return withFloors(reading, watched.floors());
    }

    private MachineShortfall shortfall(
            MemorySources watched, MemoryAccount machine, MemoryAccount all, long limitBytes) {
        return watched.surrounding().rows().isEmpty()
                ? MachineShortfall.NONE
                : MachineShortfall.of(machine, MemoryCounters.ordinaryBytes(meminfo::value), all, limitBytes);
    }

    private void reportLag(long lagBytes) {
        if (lagBytes - flushedLag > LEAST_LAG_BYTES) {
            monitor.onLag();
            flushedLag = lagBytes;
        }
        flushedLag = Math.min(flushedLag, lagBytes);
    }

    private MemoryLending.@Nullable Reading withFloors(MemoryLending.Reading bare, List<MemorySources.Floor> wanted) {
        MemoryLending.Reading reading = bare;
        for (int i = 0; i < wanted.size(); i++) {
            MemoryAccount unit = accountOf(floors.get(i));
            if (unit == null) {
                return null;
            }
            reading = reading.keeping(wanted.get(i).bytes(), unit);
        }
        return reading;
    }

    private static @Nullable MemoryAccount accountOf(Meter meter) {
        return meter.isGone() ? MemoryAccount.NONE : meter.memory();
    }

    private boolean arePossible(MemoryAccount all, MemoryAccount borrowed) {
        return isPossible(all) && isPossible(borrowed);
    }

    /** Until they have been measured exactly, processes that share pages can add up to more than there is. */
    private boolean isPossible(MemoryAccount account) {
        MemorySources watched = requireNonNull(sources);
        return (watched.backend() == BackendKind.PROCESS && account.doubtful() > watched.totalBytes())
                || account.isPossibleWithin(
                        watched.totalBytes(), Math.max(0, machine().value(Field.MEMORY_SWAP_TOTAL_BYTES)));
    }

    private long refaults(MemorySources watched) {
        long all = counted.growth(Field.MEMORY_REFAULTS);
        long borrowed = watched.capacityLimited() || batch.isEmpty() ? 0 : batch.growth(Field.MEMORY_REFAULTS);
        return all == Field.UNKNOWN || borrowed == Field.UNKNOWN ? 0 : all - borrowed;
    }

    /** When memory is full, one use can displace another with no change in the total. */
    private void judgeQuiet(
            long servicesBytes, long batchBytes, long capacityBytes, long reserveBytes, long elapsedNs) {
        long usage = servicesBytes + batchBytes;
        expensiveUsage = quiet ? expensiveUsage : usage;
        expensiveAgeNs = quiet ? expensiveAgeNs + elapsedNs : 0;
        quiet = Math.abs(usage - expensiveUsage) < reserveBytes / 64 && usage < capacityBytes - 4 * reserveBytes;
    }

    @Override
    public void close() {
        CloseHelper.closeAll(monitor, alarm);
    }
}
