package io.ullage.core.eviction;

import io.ullage.core.scene.Note;
import io.ullage.core.scene.Pace;
import io.ullage.core.scene.Scene;
import io.ullage.core.scene.Tenant;
import io.ullage.core.settings.EvictionSettings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Ranks;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Asks the strategies, and lets one victim go at a time. */
public final class EvictionManager {

    private static final long MINUTE_MS = 60_000;

    /** How long after its grace a victim is waited for. One that was only evicted on paper never goes. */
    private static final long EXIT_MS = 5000;

    private static final class Watch {
        final Strategy strategy;

        @Nullable
        Long metSinceMs;

        long sparedSerial = -1;

        Watch(Strategy strategy) {
            this.strategy = strategy;
        }
    }

    private record Departure(Tenant tenant, long atMs, Finding.Squeeze squeeze) {}

    private final Map<EvictionSettings.Kind, Watch> watches = new EnumMap<>(EvictionSettings.Kind.class);
    private final Map<EvictionSettings.Kind, Long> conditionsMetMs = new EnumMap<>(EvictionSettings.Kind.class);
    private final Deque<Long> evictionsMs = new ArrayDeque<>();
    private final Set<Long> evicted = new HashSet<>();
    private final Map<Long, Long> refusedMs = new HashMap<>();
    private @Nullable EvictionSettings watchedUnder;
    private @Nullable Departure departure;
    private final Pace telling = new Pace();
    private boolean told;

    private Finding.Squeeze squeezed = Finding.Squeeze.NONE;

    /** For an eviction from before this manager's time, so that a restart does not end the cool-down. */
    public void recall(long evictedMs) {
        evictionsMs.addLast(evictedMs);
    }

    /** The last victim may not go after all. That spends no cool-down, and another is tried. */
    public void refused(Tenant victim, long nowMs) {
        if (evicted.remove(victim.serial())) {
            evictionsMs.pollLast();
            refusedMs.put(victim.serial(), nowMs);
        }
    }

    /** After a gap in the scenes, what was seen before it says nothing of now. */
    public void forgetReadings(long nowMs) {
        watches.clear();
        List<Long> past =
                evictionsMs.stream().map(atMs -> Math.min(atMs, nowMs)).toList();
        evictionsMs.clear();
        evictionsMs.addAll(past);
        conditionsMetMs.replaceAll((kind, atMs) -> Math.min(atMs, nowMs));
    }

    public Ruling next(Situation situation, EvictionSettings settings) {
        if (!settings.equals(watchedUnder)) {
            watches.clear();
            watchedUnder = settings;
        }
        long nowMs = situation.scene().atMs();
        refusedMs.values().removeIf(atMs -> Math.abs(nowMs - atMs) > MINUTE_MS);
        boolean settled = followDeparture(situation.scene());
        Finding.Squeeze squeeze = departure == null ? Finding.Squeeze.NONE : departure.squeeze();
        List<Ruling.Report> reports = new ArrayList<>();
        List<Note> notes = new ArrayList<>();
        Ruling.Victim victim = null;
        for (EvictionSettings.Kind kind : EvictionSettings.Kind.values()) {
            EvictionSettings.Rule rule = settings.rule(kind);
            if (rule.mode() == EvictionSettings.Mode.OFF) {
                conditionsMetMs.remove(kind);
                continue;
            }
            Watch watch = watches.computeIfAbsent(kind, unused -> new Watch(Strategy.of(kind, settings)));
            Finding finding = watch.strategy.assess(situation);
            Ruling.Report report = report(kind, watch, finding, nowMs, settings, notes);
            reports.add(report);
            boolean wantsVictim =
                    report.pressure() == Pressure.HARD && !report.ranking().isEmpty();
            if (report.dryRun()) {
                spare(watch, wantsVictim ? report : null, notes);
                continue;
            }
            squeeze = squeeze.and(finding.squeeze());
            tell(finding, situation, notes);
            if (hasBeenTried(finding) && wantsVictim && victim == null && settled && mayEvict(rule, settings, nowMs)) {
                victim = new Ruling.Victim(report.ranking().get(0).tenant(), kind, explain(report));
                departure = new Departure(victim.tenant(), nowMs, finding.squeeze());
                evicted.add(victim.tenant().serial());
                evictionsMs.addLast(nowMs);
            }
        }
        remember(squeeze, notes);
        return new Ruling(reports, squeeze, victim, notes);
    }

    /** Not every new squeeze is told of, or a spiky service would push all else out of the log. */
    private void tell(Finding finding, Situation situation, List<Note> notes) {
        IdSet cpus = finding.squeeze().cpus();
        if (!squeezed.cpus().containsAll(cpus)
                && situation.standings().stream()
                        .anyMatch(standing -> standing.tenant().isBatch())
                && telling.isDue(situation.scene().atMs(), MINUTE_MS)) {
            notes.add(new Note(Event.Kind.SQUEEZED, null, "batch gives up CPUs " + cpus + ": " + finding.reason()));
            told = true;
        }
    }

    /** A squeeze gets a round to work before anyone goes. */
    private boolean hasBeenTried(Finding finding) {
        return squeezed.and(finding.squeeze()).equals(squeezed);
    }

    private void remember(Finding.Squeeze squeeze, List<Note> notes) {
        if (told && squeeze.cpus().isEmpty()) {
            told = false;
            notes.add(new Note(Event.Kind.RELAXED, null, "batch may return to CPUs " + squeezed.cpus()));
        }
        squeezed = squeeze;
    }

    /** Returns whether this scene was measured wholly after the last victim had gone. */
    private boolean followDeparture(Scene scene) {
        if (!evicted.isEmpty()) {
            evicted.retainAll(
                    scene.cast().tenants().stream().map(Tenant::serial).collect(Collectors.toSet()));
        }
        boolean wasDeparting = departure != null;
        if (departure != null
                && (!evicted.contains(departure.tenant().serial())
                        || Math.abs(scene.atMs() - departure.atMs())
                                > departure.tenant().graceMs() + EXIT_MS)) {
            departure = null;
        }
        return !wasDeparting;
    }

    private Ruling.Report report(
            EvictionSettings.Kind kind,
            Watch watch,
            Finding finding,
            long nowMs,
            EvictionSettings settings,
            List<Note> notes) {
        EvictionSettings.Rule rule = settings.rule(kind);
        Pressure pressure =
                confirmed(watch, finding.pressure(), nowMs, rule.grace().toMillis());
        boolean dryRun = rule.mode() == EvictionSettings.Mode.DRY_RUN;
        // Starved batch is no reason to keep services away from the node.
        if (pressure != Pressure.NONE && !dryRun && kind != EvictionSettings.Kind.SUPPRESSION) {
            if (conditionsMetMs.put(kind, nowMs) == null) {
                notes.add(new Note(Event.Kind.ADVISED, null, kind.label() + " pressure begins: " + finding.reason()));
            }
        } else if (nowMs - conditionsMetMs.getOrDefault(kind, nowMs)
                > settings.transition().toMillis()) {
            conditionsMetMs.remove(kind);
            notes.add(new Note(Event.Kind.ADVISED, null, kind.label() + " pressure has ended"));
        }
        List<Finding.Candidate> ranking = finding.candidates().stream()
                .filter(candidate -> !evicted.contains(candidate.tenant().serial())
                        && !refusedMs.containsKey(candidate.tenant().serial())
                        && !isExempt(candidate.tenant(), settings))
                .sorted(Comparator.comparing(
                                (Finding.Candidate each) -> !each.tenant().isBatch())
                        .thenComparing(each -> each.tenant().priority()))
                .toList();
        return new Ruling.Report(
                kind, dryRun, pressure, conditionsMetMs.containsKey(kind), finding.reason(), finding.figure(), ranking);
    }

    private static Pressure confirmed(Watch watch, Pressure pressure, long nowMs, long graceMs) {
        watch.metSinceMs = pressure == Pressure.NONE ? null : Objects.requireNonNullElse(watch.metSinceMs, nowMs);
        return watch.metSinceMs == null || nowMs - watch.metSinceMs < graceMs ? Pressure.NONE : pressure;
    }

    private static boolean isExempt(Tenant tenant, EvictionSettings settings) {
        return tenant.level() == Level.SYSTEM
                || tenant.priority() >= Pod.CLUSTER_CRITICAL
                || (!tenant.isBatch() && !settings.evictServices())
                || settings.exemptNamespaces().contains(tenant.namespace());
    }

    private boolean mayEvict(EvictionSettings.Rule rule, EvictionSettings settings, long nowMs) {
        while (evictionsMs.size() > settings.maxPerMinute()) {
            evictionsMs.removeFirst();
        }
        return evictionsMs.isEmpty()
                || (nowMs - evictionsMs.getLast() >= rule.coolDown().toMillis()
                        && (evictionsMs.size() < settings.maxPerMinute()
                                || nowMs - evictionsMs.getFirst() >= MINUTE_MS));
    }

    /** A dry run tells of each victim once, and spends no cool-down. */
    private static void spare(Watch watch, Ruling.@Nullable Report wanting, List<Note> notes) {
        Tenant first = wanting == null ? null : wanting.ranking().get(0).tenant();
        if (wanting != null && first != null && first.serial() != watch.sparedSerial) {
            notes.add(new Note(Event.Kind.SPARED, first.name(), "a dry run would evict it: " + explain(wanting)));
        }
        watch.sparedSerial = first == null ? -1 : first.serial();
    }

    private static String explain(Ruling.Report report) {
        return Ranks.after(
                report.reason(),
                report.ranking().stream().map(Finding.Candidate::describe).toList());
    }
}
