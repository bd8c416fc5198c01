package io.ullage.core.advisor;

import io.ullage.core.nodesample.NodeInventory;
import io.ullage.core.nodesample.NodeResources;
import io.ullage.core.nodesample.NodeSample;
import io.ullage.core.nodesample.WorkloadInfo;
import io.ullage.core.nodesample.WorkloadUsage;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.settings.AdvisorSettings;
import io.ullage.core.settings.EvictionSettings;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.ColocationOptions;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.PendingEvent;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/** A node of two NUMA nodes and 16 GiB, on which each test makes its own samples, a second apart. */
final class AdvisorFixture {
    static final long GIB = 1024 * Amounts.MIB;

    final Map<WorkloadInfo, WorkloadUsage> uses = new LinkedHashMap<>();
    final List<String> evictions = new ArrayList<>();
    final List<PendingEvent> events = new ArrayList<>();
    final SortedMap<Integer, NodeSample.NodeUse> nodes = new TreeMap<>(
            Map.of(0, new NodeSample.NodeUse(0, 8 * GIB, 4 * GIB), 1, new NodeSample.NodeUse(0, 8 * GIB, 4 * GIB)));
    AdvisorCycle cycle = new AdvisorCycle(List.of());
    AdvisorSettings advisor = AdvisorSettings.DEFAULTS;
    EvictionSettings eviction = EvictionSettings.DEFAULTS.besideKubelet();
    boolean paused;
    long nowMs;
    long unmanagedMillicores;
    long lentMillicores;
    long lentBytes = 12 * GIB;
    boolean victimsLeave = true;
    CycleResult round;
    private final NodeResources resources;
    private long serial;

    AdvisorFixture(int cpus) {
        IdSet all = IdSet.below(cpus);
        IdSet first = IdSet.below(cpus / 2);
        lentMillicores = cpus * 1000L;
        resources = new NodeResources(
                all,
                all,
                IdSet.EMPTY,
                lentMillicores,
                16 * GIB,
                all.stream().mapToObj(IdSet::of).toList(),
                new TreeMap<>(Map.of(0, first, 1, all.minus(first))));
    }

    static WorkloadUsage busy(long millicores, long loadMillicores) {
        return new WorkloadUsage(millicores, loadMillicores, 0, 100 * Amounts.MIB, 0, 0);
    }

    WorkloadInfo add(String name, Level level, int priority, WorkloadUsage use) {
        return add(name, level, priority, ColocationOptions.NONE, 0, 0, use);
    }

    WorkloadInfo add(
            String name,
            Level level,
            int priority,
            ColocationOptions options,
            long requestMillicores,
            long limitMillicores,
            WorkloadUsage use) {
        var workload = new WorkloadInfo(
                serial++,
                name,
                "default/" + name,
                level,
                priority,
                30_000,
                options,
                requestMillicores,
                limitMillicores,
                0);
        uses.put(workload, use);
        return workload;
    }

    void rule(EvictionSettings.Kind kind, EvictionSettings.Mode mode, boolean evictServices) {
        Map<EvictionSettings.Kind, EvictionSettings.Rule> rules = new EnumMap<>(eviction.rules());
        rules.put(
                kind,
                new EvictionSettings.Rule(
                        mode, eviction.rule(kind).grace(), eviction.rule(kind).coolDown()));
        eviction = new EvictionSettings(
                rules,
                eviction.bounds(),
                eviction.maxTolerance(),
                eviction.toleranceDuration(),
                evictServices,
                eviction.maxPerMinute(),
                eviction.transition(),
                List.of());
    }

    void advise(boolean feedback, boolean isolation, AdvisorSettings.Memory memory) {
        AdvisorSettings was = advisor;
        advisor = new AdvisorSettings(
                was.period(),
                was.rampUp(),
                was.loadAverage(),
                was.recovery(),
                was.overlap(),
                feedback,
                isolation,
                was.marginMillicores(),
                was.reclaimReserveCpus(),
                was.regulation(),
                memory);
    }

    /** Each eviction is noted as {@code NAME@SECOND}. */
    Advice play(int seconds) {
        Settings usual = Settings.DEFAULTS;
        var settings = new Settings(
                usual.capacity(),
                usual.backend(),
                usual.maxPods(),
                usual.guard(),
                usual.sampleInterval(),
                usual.placement(),
                usual.reservations(),
                usual.cgroups(),
                usual.network(),
                usual.sockets(),
                usual.access(),
                advisor,
                eviction,
                usual.disk(),
                usual.kubernetes());
        for (int second = 0; second < seconds; second++) {
            nowMs += 1000;
            var sample = new NodeSample(
                    nowMs,
                    nowMs,
                    new NodeInventory(resources, List.copyOf(uses.keySet())),
                    List.copyOf(uses.values()),
                    unmanagedMillicores,
                    new TreeMap<>(nodes),
                    new NodeSample.Lent(lentMillicores, lentBytes, Long.MAX_VALUE));
            cycle.next(sample, settings, paused).ifPresent(this::take);
        }
        return round.advice();
    }

    private void take(CycleResult next) {
        round = next;
        events.addAll(next.events());
        if (next.decision().victim() != null) {
            evictions.add(next.decision().victim().workload().uid() + "@" + nowMs / 1000);
            uses.keySet()
                    .removeIf(workload -> victimsLeave
                            && workload.equals(next.decision().victim().workload()));
        }
    }

    IdSet pool(String name) {
        return round.advice().pools().stream()
                .filter(pool -> pool.name().equals(name))
                .findFirst()
                .orElseThrow()
                .cpus();
    }
}
