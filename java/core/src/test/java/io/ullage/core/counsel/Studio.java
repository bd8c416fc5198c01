package io.ullage.core.counsel;

import io.ullage.core.advice.Advice;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.scene.Cast;
import io.ullage.core.scene.Ground;
import io.ullage.core.scene.Note;
import io.ullage.core.scene.Scene;
import io.ullage.core.scene.Tenant;
import io.ullage.core.scene.Use;
import io.ullage.core.settings.AdvisorSettings;
import io.ullage.core.settings.EvictionSettings;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Colocation;
import io.ullage.core.workload.Level;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/** A node of two NUMA nodes and 16 GiB, on which each test stages its own scenes, a second apart. */
final class Studio {
    static final long GIB = 1024 * Amounts.MIB;

    final Map<Tenant, Use> uses = new LinkedHashMap<>();
    final List<String> evictions = new ArrayList<>();
    final List<Note> notes = new ArrayList<>();
    final SortedMap<Integer, Scene.NodeUse> nodes =
            new TreeMap<>(Map.of(0, new Scene.NodeUse(0, 8 * GIB, 4 * GIB), 1, new Scene.NodeUse(0, 8 * GIB, 4 * GIB)));
    Counsel counsel = new Counsel(List.of());
    AdvisorSettings advisor = AdvisorSettings.DEFAULTS;
    EvictionSettings eviction = EvictionSettings.DEFAULTS;
    long nowMs;
    long strangersMillis;
    long lentMillis;
    long lentBytes = 12 * GIB;
    boolean victimsLeave = true;
    Round round;
    private final Ground ground;
    private long serial;

    Studio(int cpus) {
        IdSet all = IdSet.below(cpus);
        IdSet first = IdSet.below(cpus / 2);
        lentMillis = cpus * 1000L;
        ground = new Ground(
                all,
                all,
                IdSet.EMPTY,
                lentMillis,
                16 * GIB,
                all.stream().mapToObj(IdSet::of).toList(),
                new TreeMap<>(Map.of(0, first, 1, all.minus(first))));
    }

    static Use busy(long cpuMillis, long loadMillis) {
        return new Use(cpuMillis, loadMillis, 0, 100 * Amounts.MIB, 0, 0);
    }

    Tenant add(String name, Level level, int priority, Use use) {
        return add(name, level, priority, Colocation.NONE, 0, 0, use);
    }

    Tenant add(
            String name, Level level, int priority, Colocation wishes, long requestMillis, long limitMillis, Use use) {
        var tenant = new Tenant(
                serial++, name, "default/" + name, level, priority, 30_000, wishes, requestMillis, limitMillis, 0);
        uses.put(tenant, use);
        return tenant;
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
                was.cpuMarginMillis(),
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
            var scene = new Scene(
                    nowMs,
                    nowMs,
                    new Cast(ground, List.copyOf(uses.keySet())),
                    List.copyOf(uses.values()),
                    strangersMillis,
                    new TreeMap<>(nodes),
                    new Scene.Lent(lentMillis, lentBytes));
            counsel.next(scene, settings).ifPresent(this::take);
        }
        return round.advice();
    }

    private void take(Round next) {
        round = next;
        notes.addAll(next.notes());
        if (next.ruling().victim() != null) {
            evictions.add(next.ruling().victim().tenant().uid() + "@" + nowMs / 1000);
            uses.keySet()
                    .removeIf(tenant ->
                            victimsLeave && tenant.equals(next.ruling().victim().tenant()));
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
