package io.ullage.agent.guard.space;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Suppliers;
import com.google.common.collect.Maps;
import io.ullage.agent.guard.Budget;
import io.ullage.agent.guard.GuardContext;
import io.ullage.agent.guard.ResourceGuard;
import io.ullage.agent.guard.Tick;
import io.ullage.core.eviction.Eviction;
import io.ullage.core.space.Gauge;
import io.ullage.core.space.SpaceWatch;
import io.ullage.core.space.Writes;
import io.ullage.core.workload.Allocation;
import io.ullage.linux.backend.WorkloadProbe;
import io.ullage.linux.process.ProcessWrites;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Ends the jobs that are filling a filesystem. It writes no limit and holds no job, so it leaves nothing to undo. A
 * look at a filesystem can wait for its disk, so this guard needs a thread of its own.
 */
public final class SpaceGuard implements ResourceGuard<List<SpaceGuard.Level>, SpaceGuard.Decision> {
    private static final long LONGEST_SLEEP_NS = TimeUnit.SECONDS.toNanos(30);

    /** However many processes batch has, looking at them takes a quarter of the time at most. */
    private static final int PERIOD_PER_LOOK = 4;

    /** How much a gauge shows, and how much of that batch must leave. */
    public record Level(Gauge gauge, long free, long floor) {}

    /** The jobs that are to end now, and the time until the next reading. */
    public record Decision(List<Eviction> evictions, long sleepNs) {}

    private final GuardContext context;
    private final WorkloadProbe workloads;
    private final SpaceSensor sensor;
    private final Map<Gauge, SpaceWatch> watches = new HashMap<>();
    private volatile Supplier<List<Allocation>> allocations = List::of;
    private volatile Consumer<Eviction> evictor = eviction -> {};

    public SpaceGuard(GuardContext context, WorkloadProbe workloads) {
        this.context = context;
        this.workloads = workloads;
        sensor = new SpaceSensor(context.failures());
    }

    /** Says where the jobs are listed and who ends them, which is known only after the guards have started. */
    public void watch(Supplier<List<Allocation>> all, Consumer<Eviction> ender) {
        evictor = ender;
        allocations = all;
    }

    @Override
    public Decision open(Tick tick) {
        return new Decision(List.of(), SpaceWatch.SHORTEST_SLEEP_NS);
    }

    @Override
    public List<Level> read(Tick tick) {
        return tick.budget().batchRuns() ? sensor.read(tick.budget().disk().free(), tick.nowNs()) : List.of();
    }

    @Override
    public Decision decide(Decision before, @Nullable List<Level> levels, Tick tick) {
        if (!tick.budget().batchRuns()) {
            watches.clear();
            return open(tick);
        }

        Map<String, Allocation> jobs = new HashMap<>();
        var writes = Suppliers.memoize(() -> lookAtJobs(jobs));
        watches.keySet()
                .retainAll(requireNonNull(levels).stream().map(Level::gauge).collect(Collectors.toSet()));
        List<Eviction> evictions = new ArrayList<>();
        long sleepNs = LONGEST_SLEEP_NS;
        for (Level level : levels) {
            SpaceWatch watch = watches.computeIfAbsent(level.gauge(), SpaceWatch::new);
            for (SpaceWatch.Verdict verdict :
                    watch.next(level.free(), level.floor(), tick.nowNs(), () -> requireNonNull(writes.get()))) {
                Eviction eviction = Eviction.of(
                        requireNonNull(jobs.get(verdict.uid())), Eviction.Cause.FULL_DISK, verdict.reason());
                evictions.add(verdict.kill() ? eviction.withoutGrace() : eviction);
            }
            sleepNs = Math.min(sleepNs, watch.sleepNs());
        }
        return new Decision(
                evictions,
                Math.max(sleepNs, PERIOD_PER_LOOK * (context.runtime().nowNs() - tick.nowNs())));
    }

    /** Returns what each job is writing, and adds the jobs to {@code found}. Both are by uid. */
    private Map<String, Writes> lookAtJobs(Map<String, Allocation> found) {
        allocations.get().stream().filter(Allocation::isBatch).forEach(job -> found.put(job.uid(), job));
        return Map.copyOf(Maps.transformValues(found, job -> ProcessWrites.of(workloads.processes(job))));
    }

    @Override
    public void apply(Decision before, Decision after, Tick tick) {
        after.evictions().forEach(evictor);
    }

    /** Each eviction is logged where it is carried out. */
    @Override
    public void describe(Decision before, Decision after, Tick tick) {}

    @Override
    public long periodNs(Decision decision, Budget budget) {
        return budget.batchRuns() ? decision.sleepNs() : LONGEST_SLEEP_NS;
    }

    @Override
    public Decision stop(Decision decision, Tick tick) {
        return decision;
    }
}
