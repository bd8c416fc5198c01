package io.ullage.core.eviction;

import io.ullage.core.nodesample.NodeSample;
import io.ullage.core.nodesample.WorkloadInfo;
import io.ullage.core.sampling.PeriodGate;
import io.ullage.core.settings.EvictionSettings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.PendingEvent;
import io.ullage.core.workload.Pod;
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

    /** How long after its grace a victim is waited for. One that was only evicted in a dry run never goes. */
    private static final long EXIT_MS = 5000;

    private static final class StrategyState {
        final EvictionStrategy strategy;

        @Nullable
        Long metSinceMs;

        long sparedSerial = -1;

        StrategyState(EvictionStrategy strategy) {
            this.strategy = strategy;
        }
    }

    private record LastVictim(WorkloadInfo workload, long atMs, StrategyResult.Squeeze squeeze) {}

    private final Map<EvictionSettings.Kind, StrategyState> states = new EnumMap<>(EvictionSettings.Kind.class);
    private final Map<EvictionSettings.Kind, Long> conditionsMetMs = new EnumMap<>(EvictionSettings.Kind.class);
    private final Deque<Long> evictionsMs = new ArrayDeque<>();
    private final Set<Long> evicted = new HashSet<>();
    private final Map<Long, Long> refusedMs = new HashMap<>();
    private @Nullable EvictionSettings statesUnder;
    private @Nullable LastVictim departure;
    private final PeriodGate logGate = new PeriodGate();
    private boolean logged;
    private boolean wasPaused;

    private StrategyResult.Squeeze squeezed = StrategyResult.Squeeze.NONE;

    /** For an eviction from before this manager's time, so that a restart does not end the cool-down. */
    public void recall(long evictedMs) {
        evictionsMs.addLast(evictedMs);
    }

    /** The last victim may not go after all. That spends no cool-down, and another is tried. */
    public void refused(WorkloadInfo victim, long nowMs) {
        if (evicted.remove(victim.serial())) {
            evictionsMs.pollLast();
            refusedMs.put(victim.serial(), nowMs);
        }
    }

    /** After a gap in the samples, what was seen before it says nothing of now. */
    public void forgetReadings(long nowMs) {
        states.clear();
        List<Long> past =
                evictionsMs.stream().map(atMs -> Math.min(atMs, nowMs)).toList();
        evictionsMs.clear();
        evictionsMs.addAll(past);
        conditionsMetMs.replaceAll((kind, atMs) -> Math.min(atMs, nowMs));
    }

    /** @param paused whether batch is held at its floor, so that its wait for a CPU says nothing */
    public EvictionDecision next(EvictionInput input, EvictionSettings settings, boolean paused) {
        forgetOutdatedStates(settings, paused);
        long nowMs = input.sample().atMs();
        refusedMs.values().removeIf(atMs -> Math.abs(nowMs - atMs) > MINUTE_MS);
        boolean settled = followDeparture(input.sample());
        StrategyResult.Squeeze squeeze = departure == null ? StrategyResult.Squeeze.NONE : departure.squeeze();
        List<EvictionDecision.Report> reports = new ArrayList<>();
        List<PendingEvent> events = new ArrayList<>();
        EvictionDecision.Victim victim = null;
        for (EvictionSettings.Kind kind : EvictionSettings.Kind.values()) {
            EvictionSettings.Rule rule = settings.rule(kind);
            if (rule.mode() == EvictionSettings.Mode.OFF) {
                conditionsMetMs.remove(kind);
                continue;
            }
            StrategyState state =
                    states.computeIfAbsent(kind, unused -> new StrategyState(EvictionStrategy.of(kind, settings)));
            StrategyResult result = state.strategy.assess(input);
            EvictionDecision.Report report = report(kind, state, result, nowMs, settings, events);
            reports.add(report);
            boolean wantsVictim = wantsVictim(report, paused);
            if (rule.mode() != EvictionSettings.Mode.ON) {
                spare(state, report.dryRun() && wantsVictim ? report : null, events);
                continue;
            }
            squeeze = squeeze.and(result.squeeze());
            logSqueeze(result, input, events);
            if (hasBeenTried(result) && wantsVictim && victim == null && settled && mayEvict(rule, settings, nowMs)) {
                victim = new EvictionDecision.Victim(
                        report.ranking().get(0).workload(), kind, report.reason(), report.describeRanking());
                departure = new LastVictim(victim.workload(), nowMs, result.squeeze());
                evicted.add(victim.workload().serial());
                evictionsMs.addLast(nowMs);
            }
        }
        remember(squeeze, events);
        return new EvictionDecision(reports, squeeze, victim, events);
    }

    /** What a pause has shown must not count towards an eviction after it. */
    private void forgetOutdatedStates(EvictionSettings settings, boolean paused) {
        if (!settings.equals(statesUnder)) {
            states.clear();
            statesUnder = settings;
        }
        if (wasPaused && !paused) {
            states.keySet().removeIf(EvictionSettings.Kind::isForCpu);
        }
        wasPaused = paused;
    }

    private static boolean wantsVictim(EvictionDecision.Report report, boolean paused) {
        return report.pressure() == PressureLevel.HARD
                && !report.ranking().isEmpty()
                && !(paused && report.strategy().isForCpu());
    }

    /** Not every new squeeze is logged, or a spiky service would push all else out of the log. */
    private void logSqueeze(StrategyResult result, EvictionInput input, List<PendingEvent> events) {
        IdSet cpus = result.squeeze().cpus();
        if (!squeezed.cpus().containsAll(cpus)
                && input.estimates().stream()
                        .anyMatch(estimate -> estimate.workload().isBatch())
                && logGate.isDue(input.sample().atMs(), MINUTE_MS)) {
            events.add(new PendingEvent(
                    Event.Kind.SQUEEZED, null, "batch gives up CPUs " + cpus + ": " + result.reason()));
            logged = true;
        }
    }

    /** A squeeze gets a round to work before anyone goes. */
    private boolean hasBeenTried(StrategyResult result) {
        return squeezed.and(result.squeeze()).equals(squeezed);
    }

    private void remember(StrategyResult.Squeeze squeeze, List<PendingEvent> events) {
        if (logged && squeeze.cpus().isEmpty()) {
            logged = false;
            events.add(new PendingEvent(Event.Kind.RELAXED, null, "batch may return to CPUs " + squeezed.cpus()));
        }
        squeezed = squeeze;
    }

    /** Returns whether this sample was measured wholly after the last victim had gone. */
    private boolean followDeparture(NodeSample sample) {
        if (!evicted.isEmpty()) {
            evicted.retainAll(sample.inventory().workloads().stream()
                    .map(WorkloadInfo::serial)
                    .collect(Collectors.toSet()));
        }
        boolean wasDeparting = departure != null;
        if (departure != null
                && (!evicted.contains(departure.workload().serial())
                        || Math.abs(sample.atMs() - departure.atMs())
                                > departure.workload().graceMs() + EXIT_MS)) {
            departure = null;
        }
        return !wasDeparting;
    }

    private EvictionDecision.Report report(
            EvictionSettings.Kind kind,
            StrategyState state,
            StrategyResult result,
            long nowMs,
            EvictionSettings settings,
            List<PendingEvent> events) {
        EvictionSettings.Rule rule = settings.rule(kind);
        PressureLevel pressure =
                confirmed(state, result.pressure(), nowMs, rule.grace().toMillis());
        boolean dryRun = rule.mode() == EvictionSettings.Mode.DRY_RUN;
        // Starved batch is no reason to keep services away from the node.
        if (pressure != PressureLevel.NONE && !dryRun && kind != EvictionSettings.Kind.SUPPRESSION) {
            if (conditionsMetMs.put(kind, nowMs) == null) {
                events.add(new PendingEvent(
                        Event.Kind.ADVISED, null, kind.label() + " pressure begins: " + result.reason()));
            }
        } else if (nowMs - conditionsMetMs.getOrDefault(kind, nowMs)
                > settings.transition().toMillis()) {
            conditionsMetMs.remove(kind);
            events.add(new PendingEvent(Event.Kind.ADVISED, null, kind.label() + " pressure has ended"));
        }
        List<StrategyResult.Candidate> ranking = result.candidates().stream()
                .filter(candidate -> !evicted.contains(candidate.workload().serial())
                        && !refusedMs.containsKey(candidate.workload().serial())
                        && !isExempt(candidate.workload(), settings))
                .sorted(Comparator.comparing((StrategyResult.Candidate each) ->
                                !each.workload().isBatch())
                        .thenComparing(each -> each.workload().priority()))
                .toList();
        return new EvictionDecision.Report(
                kind, dryRun, pressure, conditionsMetMs.containsKey(kind), result.reason(), result.figure(), ranking);
    }

    private static PressureLevel confirmed(StrategyState state, PressureLevel pressure, long nowMs, long graceMs) {
        state.metSinceMs = pressure == PressureLevel.NONE ? null : Objects.requireNonNullElse(state.metSinceMs, nowMs);
        return state.metSinceMs == null || nowMs - state.metSinceMs < graceMs ? PressureLevel.NONE : pressure;
    }

    private static boolean isExempt(WorkloadInfo workload, EvictionSettings settings) {
        return workload.level() == Level.SYSTEM
                || workload.priority() >= Pod.CLUSTER_CRITICAL
                || (!workload.isBatch() && !settings.evictServices())
                || settings.exemptNamespaces().contains(workload.namespace());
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

    /** A dry run logs each victim once, and spends no cool-down. */
    private static void spare(
            StrategyState state, EvictionDecision.@Nullable Report wanting, List<PendingEvent> events) {
        WorkloadInfo first = wanting == null ? null : wanting.ranking().get(0).workload();
        if (wanting != null && first != null && first.serial() != state.sparedSerial) {
            events.add(
                    new PendingEvent(Event.Kind.SPARED, first.name(), "a dry run would evict it: " + wanting.reason())
                            .with(wanting.describeRanking()));
        }
        state.sparedSerial = first == null ? -1 : first.serial();
    }
}
