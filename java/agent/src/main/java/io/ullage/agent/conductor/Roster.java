package io.ullage.agent.conductor;

import io.ullage.agent.guard.Budget;
import io.ullage.agent.lifecycle.Placed;
import io.ullage.agent.lifecycle.Survey;
import io.ullage.core.admission.Holdings;
import io.ullage.core.cgroup.Layout;
import io.ullage.core.lending.CpuBoost;
import io.ullage.core.network.Enforcement;
import io.ullage.core.node.Misfits;
import io.ullage.core.node.Node;
import io.ullage.core.settings.Settings;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Capacity;
import io.ullage.linux.backend.Signals;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The conductor's state: the workloads that are there, and what is promised to those on their way. */
final class Roster {
    private final Map<String, Placed> workloads = new LinkedHashMap<>();
    private final Holdings holdings = new Holdings(List.of());
    private Survey survey;

    Roster(Survey first) {
        survey = first;
        first.changed().forEach(this::settle);
    }

    void update(Survey next) {
        survey = next;
        next.released()
                .forEach(release -> Optional.ofNullable(
                                workloads.remove(release.allocation().uid()))
                        .map(Placed::allocation)
                        .ifPresent(holdings::remove));
        next.changed().forEach(this::settle);
    }

    /** Takes in a workload, in place of any earlier version of it. */
    void settle(Placed workload) {
        holdings.add(workload.allocation());
        Optional.ofNullable(workloads.put(workload.allocation().uid(), workload))
                .map(Placed::allocation)
                .ifPresent(holdings::remove);
    }

    Optional<Allocation> find(String uid) {
        return Optional.ofNullable(workloads.get(uid)).map(Placed::allocation);
    }

    List<Allocation> allocations() {
        return workloads.values().stream().map(Placed::allocation).toList();
    }

    List<Allocation> jobs() {
        return workloads.values().stream()
                .map(Placed::allocation)
                .filter(Allocation::isBatch)
                .toList();
    }

    Holdings holdings() {
        return holdings;
    }

    Node node() {
        return survey.node();
    }

    Snapshot snapshot(Enforcement enforcement, boolean paused) {
        return new Snapshot(
                holdings.layout(node()),
                List.copyOf(workloads.values()),
                survey.levels(),
                enforcement,
                holdings.hasBatch(),
                paused);
    }

    Budget budget(long[] protectedMillisByCpu, boolean paused, CpuBoost boost) {
        Layout layout = holdings.layout(node());
        Capacity lendable = layout.lendable();
        Signals signals = lendable.cpus().equals(node().cpus().all())
                ? survey.signals()
                : survey.signals().onSomeCpus();
        // Admission lends nothing new under such settings. The jobs that run are judged as if they were not there.
        boolean misfit = Misfits.ofLending(node()).isPresent();
        Settings.GuardSettings settings = node().settings().guard();
        return new Budget(
                paused ? lendable.atFloor() : lendable,
                paused ? layout.spare().atFloor() : layout.spare(),
                node().cpus().cores(),
                protectedMillisByCpu,
                misfit ? settings.withDefaultMemory() : settings,
                misfit ? signals.withoutFloors() : signals,
                holdings.hasBatch(),
                boost);
    }
}
