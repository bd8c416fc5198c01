package io.ullage.agent.sampling;

import static java.util.Objects.requireNonNull;

import io.ullage.agent.actuator.RunningWorkload;
import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.conductor.Snapshot;
import io.ullage.agent.guard.Guard;
import io.ullage.agent.guard.Loans;
import io.ullage.agent.queue.QueueSummary;
import io.ullage.agent.state.EventLog;
import io.ullage.agent.threads.AgentRuntime;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.agent.threads.Listeners;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.lending.Capacity;
import io.ullage.core.nodesample.Pool;
import io.ullage.core.sampling.Field;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Booking;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.sampling.SampleFiles;
import io.ullage.linux.sampling.Sampler;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Sweeps the machine, both levels and every workload, on a thread of its own. Cheap files every time, expensive ones
 * rarely.
 */
public final class SamplingLoop implements AutoCloseable {
    public static final int WINDOW = 10;
    private static final long EXPENSIVE_PERIOD_NS = TimeUnit.SECONDS.toNanos(5);
    /** With fewer rows than this, a sweep costs so little that none need rest. */
    private static final int MANY_ROWS = 50;

    private static final String MACHINE = "machine";
    private static final SampleFiles MACHINE_FILES = SampleFiles.row(Stream.concat(
                    Stream.of(Procfs.CPU_TIMES, Procfs.MEMINFO),
                    Stream.of("cpu", "memory", "io")
                            .map(Procfs.ROOT.resolve("pressure")::resolve)
                            .filter(Files::exists))
            .toList());

    /** What sampling has cost so far. */
    public record Cost(long sweeps, long sweepNs, long failedReads, int files) {}

    private final Conductor conductor;
    private final Guard guard;
    private final AgentRuntime runtime;
    private final SampleTable table;
    private final BackendKind backend;
    private final boolean observing;
    private final ProcessId self = ProcessStat.of(Procfs.ownPid()).orElseThrow().id();
    private final Sampler sampler = Sampler.withSpareDescriptors();
    private final UsageTable rows;
    private final Listeners<RawSweep> sweeps = new Listeners<>();
    private final Listeners<SweepRates> rates = new Listeners<>();
    private final AtomicReference<long[]> protectedMillicoresByCpu;
    private final DutyCycle thread;
    private @Nullable Snapshot followed;
    private long sweptNs;
    private long expensiveSweptNs;

    private volatile List<Pool> pools = List.of();
    private volatile Cost cost = new Cost(0, 0, 0, 0);

    /** @param protectedMillicoresByCpu where to publish how much protected work each CPU does */
    public SamplingLoop(
            AgentRuntime runtime,
            Conductor conductor,
            Guard guard,
            SampleTable table,
            BackendKind backend,
            boolean observing,
            AtomicReference<long[]> protectedMillicoresByCpu,
            EventLog events) {
        this.runtime = runtime;
        sweptNs = runtime.nowNs();
        expensiveSweptNs = sweptNs;

        this.table = table;
        this.backend = backend;
        this.observing = observing;
        this.protectedMillicoresByCpu = protectedMillicoresByCpu;
        rows = new UsageTable(sampler, table);
        this.conductor = conductor;
        this.guard = guard;
        thread = runtime.dutyCycle("sampler", this::step, events::addFailure);
        conductor.changes().subscribe(changed -> thread.wake());
    }

    /** The first sweep is the caller's, so that the table is never empty. */
    public void start() {
        sweep(conductor.snapshot(), runtime.nowNs());
        thread.start();
    }

    public Listeners<RawSweep> sweeps() {
        return sweeps;
    }

    /** Each sweep again, once its rates have been worked out. */
    public Listeners<SweepRates> rates() {
        return rates;
    }

    public List<UsageRow> latest() {
        return rows.usages();
    }

    /** For the table, from the next sweep on. */
    public void showPools(List<Pool> advised) {
        pools = advised;
    }

    public Cost cost() {
        return cost;
    }

    private long step(long nowNs) {
        Snapshot snapshot = conductor.snapshot();
        long intervalNs = snapshot.settings().sampleInterval().toNanos();
        if (nowNs - sweptNs >= intervalNs) {
            sweep(snapshot, nowNs);
        }
        return sweptNs + intervalNs;
    }

    private void sweep(Snapshot snapshot, long nowNs) {
        if (!snapshot.equals(followed)) {
            followed = snapshot;
            rows.follow(subjectsOf(snapshot), snapshot.settings().guard().stallPercent() * 10L);
        }
        long elapsedNs = nowNs - sweptNs;
        boolean expensive = rows.hasNewFiles() || nowNs - expensiveSweptNs >= EXPENSIVE_PERIOD_NS;
        sweptNs = nowNs;
        long startNs = runtime.nowNs();
        // A reader of the stream is promised every figure.
        rows.allowRest(rows.byName().size() >= MANY_ROWS && !sweeps.hasListeners());
        int failures = sampler.sweep(expensive);
        long endNs = runtime.nowNs();
        cost = new Cost(
                cost.sweeps() + 1,
                cost.sweepNs() + endNs - startNs,
                cost.failedReads() + failures,
                sampler.fileCount());
        sweeps.publish(new RawSweep(cost.sweeps(), endNs, rows.meters()));

        rows.measure(elapsedNs, expensive);
        expensiveSweptNs = expensive ? nowNs : expensiveSweptNs;
        publish(snapshot, elapsedNs);
    }

    private void publish(Snapshot snapshot, long elapsedNs) {
        Loans lent = guard.loans();
        Capacity capacity = snapshot.capacity();
        QueueSummary queue = conductor.jobs().summary();
        table.put(new AgentSummary(
                self,
                sweptNs,
                snapshot.settings().sampleInterval().toNanos(),
                rows.bound(),
                backend,
                observing,
                capacity.millicores(),
                capacity.memoryBytes(),
                lent.cpu().millicores(),
                lent.memory().bytes(),
                lent.diskBytesPerSecond(),
                conductor.strandedBytes(),
                lent.cpu().frozen(),
                snapshot.paused(),
                queue.queued(),
                queue.running(),
                queue.longestWait().toMillis(),
                pools));
        protectedMillicoresByCpu.set(IntStream.range(0, capacity.cpus().bound())
                .mapToLong(cpu ->
                        Field.perMille(Math.max(0, sampler.cpuBusyUsec(cpu) - sampler.cpuNiceUsec(cpu)), elapsedNs))
                .toArray());
        rates.publish(new SweepRates(
                snapshot,
                sweptNs,
                rows.byName(),
                lent,
                cpu -> Field.perMille(sampler.cpuBusyUsec(cpu), elapsedNs),
                cpu -> Field.perMille(sampler.cpuNiceUsec(cpu), elapsedNs)));
    }

    private static List<UsageTable.Subject> subjectsOf(Snapshot snapshot) {
        List<UsageTable.Subject> subjects =
                new ArrayList<>(List.of(new UsageTable.Subject(MACHINE, null, MACHINE_FILES, 0, false)));
        for (Level level : List.of(Level.SHARED, Level.RECLAIMED)) {
            subjects.add(new UsageTable.Subject(
                    level.label(), level, requireNonNull(snapshot.levels().get(level)), 0, false));
        }
        for (RunningWorkload workload : snapshot.workloads()) {
            Allocation allocation = workload.allocation();
            subjects.add(new UsageTable.Subject(
                    allocation.pod().fullName(),
                    allocation.level(),
                    workload.sources(),
                    allocation.grant().bookings().mapToLong(Booking::egressMbps).sum(),
                    snapshot.shaping().covers(allocation, snapshot.node())));
        }
        return subjects;
    }

    @Override
    public void close() {
        thread.close();
        sampler.close();
    }
}
