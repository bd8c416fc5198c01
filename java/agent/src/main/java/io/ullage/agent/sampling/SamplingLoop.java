package io.ullage.agent.sampling;

import static java.util.Objects.requireNonNull;

import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.conductor.Snapshot;
import io.ullage.agent.guard.Guard;
import io.ullage.agent.guard.Loans;
import io.ullage.agent.lifecycle.Placed;
import io.ullage.agent.state.EventLog;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.agent.threads.Feed;
import io.ullage.core.advice.Pool;
import io.ullage.core.sampling.Field;
import io.ullage.core.sampling.SampleRing;
import io.ullage.core.undo.BackendKind;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Booking;
import io.ullage.core.workload.Capacity;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.process.Procfs;
import io.ullage.linux.sampling.Meter;
import io.ullage.linux.sampling.Sampler;
import io.ullage.linux.sampling.Sources;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Sweeps the machine, both levels and every workload, on a thread of its own. Cheap files every time, dear ones rarely.
 */
public final class SamplingLoop implements AutoCloseable {
    public static final int WINDOW = 10;
    private static final long DEAR_PERIOD_NS = TimeUnit.SECONDS.toNanos(5);
    private static final String MACHINE = "machine";
    private static final Sources MACHINE_FILES = Sources.row(Stream.concat(
                    Stream.of(Procfs.CPU_TIMES, Procfs.MEMINFO),
                    Stream.of("cpu", "memory", "io")
                            .map(Procfs.ROOT.resolve("pressure")::resolve)
                            .filter(Files::exists))
            .toList());

    // A row's series in the ring.
    private static final int CPU = 0;
    private static final int STALL = 1;
    private static final int SERIES_PER_ROW = 2;

    /** What sampling has cost so far. */
    public record Cost(long sweeps, long sweepNs, long failedReads, int files) {}

    private static final class Row {
        final int slot;
        final Meter meter;

        @Nullable
        Level level;

        long memoryStall = Field.UNKNOWN;
        long ioStall = Field.UNKNOWN;
        long bookedMbps;
        boolean enforced;

        Row(int slot, Meter meter) {
            this.slot = slot;
            this.meter = meter;
        }

        int series(int which) {
            return slot * SERIES_PER_ROW + which;
        }
    }

    private final Supplier<Snapshot> snapshots;
    private final Supplier<Loans> loans;
    private final SampleTable table;
    private final BackendKind backend;
    private final boolean observing;
    private final ProcessId self = ProcessStat.of(Procfs.ownPid()).orElseThrow().id();
    private final Sampler sampler = Sampler.withSpareDescriptors();
    private final Map<String, Row> rows = new LinkedHashMap<>();
    private final Map<String, Meter> meters = new LinkedHashMap<>();
    private final BitSet slots = new BitSet();
    private final Feed<Sweep> sweeps = new Feed<>();
    private final Feed<Measures> measures = new Feed<>();
    private final AtomicReference<long[]> protectedMillisByCpu;
    private final DutyCycle thread;
    private SampleRing ring = new SampleRing(WINDOW, 64);
    private @Nullable Snapshot followed;
    private boolean hasNewRows;
    private long sweptNs = System.nanoTime();
    private long dearSweptNs = sweptNs;
    private volatile List<Usage> latest = List.of();
    private volatile List<Pool> pools = List.of();
    private volatile Cost cost = new Cost(0, 0, 0, 0);

    /** @param protectedMillisByCpu where to publish how much protected work each CPU does */
    public SamplingLoop(
            Conductor conductor,
            Guard guard,
            SampleTable table,
            BackendKind backend,
            boolean observing,
            AtomicReference<long[]> protectedMillisByCpu,
            EventLog events) {
        this.table = table;
        this.backend = backend;
        this.observing = observing;
        this.protectedMillisByCpu = protectedMillisByCpu;
        snapshots = conductor::snapshot;
        loans = guard::loans;
        thread = new DutyCycle("sampler", this::step, events::addFailure);
        conductor.changes().subscribe(changed -> thread.wake());
    }

    /** The first sweep is the caller's, so that the table is never empty. */
    public void start() {
        sweep(snapshots.get(), System.nanoTime());
        thread.start();
    }

    public Feed<Sweep> sweeps() {
        return sweeps;
    }

    /** Each sweep again, once its rates have been worked out. */
    public Feed<Measures> measures() {
        return measures;
    }

    public List<Usage> latest() {
        return latest;
    }

    /** For the table, from the next sweep on. */
    public void showPools(List<Pool> advised) {
        pools = advised;
    }

    public Cost cost() {
        return cost;
    }

    private long step(long nowNs) {
        Snapshot snapshot = snapshots.get();
        long intervalNs = snapshot.settings().sampleInterval().toNanos();
        if (nowNs - sweptNs >= intervalNs) {
            sweep(snapshot, nowNs);
        }
        return sweptNs + intervalNs;
    }

    private void sweep(Snapshot snapshot, long nowNs) {
        if (!snapshot.equals(followed)) {
            follow(snapshot);
        }
        long elapsedNs = nowNs - sweptNs;
        boolean dear = hasNewRows || nowNs - dearSweptNs >= DEAR_PERIOD_NS;
        hasNewRows = false;
        sweptNs = nowNs;
        long startNs = System.nanoTime();
        int failures = sampler.sweep(dear);
        long endNs = System.nanoTime();
        cost = new Cost(
                cost.sweeps() + 1,
                cost.sweepNs() + endNs - startNs,
                cost.failedReads() + failures,
                sampler.fileCount());
        sweeps.publish(new Sweep(cost.sweeps(), endNs, meters));

        ring.advance();
        for (Row row : rows.values()) {
            ring.put(row.series(CPU), rate(row, Field.CPU_USAGE_USEC, elapsedNs));
            ring.put(row.series(STALL), rate(row, Field.CPU_SOME_STALL_USEC, elapsedNs));
            if (dear) {
                row.memoryStall = rate(row, Field.MEMORY_SOME_STALL_USEC, nowNs - dearSweptNs);
                row.ioStall = rate(row, Field.IO_SOME_STALL_USEC, nowNs - dearSweptNs);
            }
        }
        dearSweptNs = dear ? nowNs : dearSweptNs;
        ring.summarise(WINDOW);
        publish(snapshot, elapsedNs);
    }

    private void publish(Snapshot snapshot, long elapsedNs) {
        List<Usage> usages = new ArrayList<>(rows.size());
        rows.forEach((name, row) -> {
            var usage = new Usage(
                    name,
                    row.level,
                    rate(row, Field.CPU_USAGE_USEC, elapsedNs),
                    ring.mean(row.series(CPU)),
                    rate(row, Field.CPU_THROTTLED_USEC, elapsedNs),
                    rate(row, Field.CPU_SOME_STALL_USEC, elapsedNs),
                    ring.countAbove(row.series(STALL)),
                    memoryBytes(row.meter),
                    row.memoryStall,
                    row.ioStall,
                    row.bookedMbps,
                    row.enforced);
            table.put(row.slot, usage);
            usages.add(usage);
        });
        latest = usages;
        Loans lent = loans.get();
        Capacity capacity = snapshot.capacity();
        table.put(new Overview(
                self,
                sweptNs,
                snapshot.settings().sampleInterval().toNanos(),
                slots.length(),
                backend,
                observing,
                capacity.cpuMillis(),
                capacity.memoryBytes(),
                lent.cpu().millis(),
                lent.memory().bytes(),
                lent.cpu().frozen(),
                snapshot.paused(),
                pools));
        protectedMillisByCpu.set(IntStream.range(0, capacity.cpus().bound())
                .mapToLong(cpu ->
                        Field.perMille(Math.max(0, sampler.cpuBusyUsec(cpu) - sampler.cpuNiceUsec(cpu)), elapsedNs))
                .toArray());
        measures.publish(new Measures(
                snapshot,
                sweptNs,
                usages,
                meters,
                lent,
                cpu -> Field.perMille(sampler.cpuBusyUsec(cpu), elapsedNs),
                cpu -> Field.perMille(sampler.cpuNiceUsec(cpu), elapsedNs)));
    }

    private static long rate(Row row, Field field, long elapsedNs) {
        return Field.perMille(row.meter.growth(field), elapsedNs);
    }

    private static long memoryBytes(Meter meter) {
        long available = meter.value(Field.MEMORY_AVAILABLE_BYTES);
        return available == Field.UNKNOWN
                ? meter.value(Field.MEMORY_USAGE_BYTES)
                : meter.value(Field.MEMORY_TOTAL_BYTES) - available;
    }

    private void follow(Snapshot snapshot) {
        followed = snapshot;
        long stallPermille = snapshot.settings().guard().stallPercent() * 10L;
        Set<String> leaving = new HashSet<>(rows.keySet());
        leaving.remove(watch(MACHINE, null, MACHINE_FILES, stallPermille));
        for (Level level : List.of(Level.SHARED, Level.RECLAIMED)) {
            leaving.remove(
                    watch(level.label(), level, requireNonNull(snapshot.levels().get(level)), stallPermille));
        }
        for (Placed workload : snapshot.workloads()) {
            Allocation allocation = workload.allocation();
            leaving.remove(watch(allocation.pod().fullName(), allocation.level(), workload.sources(), stallPermille));
            Row row = requireNonNull(rows.get(allocation.pod().fullName()));
            row.bookedMbps =
                    allocation.grant().bookings().mapToLong(Booking::egressMbps).sum();
            row.enforced = snapshot.enforcement().covers(allocation, snapshot.node());
        }
        for (String name : leaving) {
            Row row = requireNonNull(rows.remove(name));
            meters.remove(name);
            row.meter.watch(Sources.NONE);
            slots.clear(row.slot);
            table.put(row.slot, null);
        }
    }

    private String watch(String name, @Nullable Level level, Sources sources, long stallPermille) {
        Row row = rows.computeIfAbsent(name, unused -> addRow(stallPermille));
        row.level = level;
        hasNewRows |= row.meter.watch(sources);
        meters.put(name, row.meter);
        return name;
    }

    private Row addRow(long stallPermille) {
        var row = new Row(slots.nextClearBit(0), new Meter(sampler));
        slots.set(row.slot);
        if (row.series(STALL) >= ring.series()) {
            ring = ring.widenedTo(2 * ring.series());
        }
        ring.reset(row.series(CPU), Long.MAX_VALUE);
        ring.reset(row.series(STALL), stallPermille);
        return row;
    }

    @Override
    public void close() {
        thread.close();
        sampler.close();
    }
}
