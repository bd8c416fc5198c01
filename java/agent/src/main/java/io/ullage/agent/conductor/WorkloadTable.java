package io.ullage.agent.conductor;

import io.ullage.agent.guard.Budget;
import io.ullage.agent.lifecycle.ReconcileResult;
import io.ullage.agent.lifecycle.RunningWorkload;
import io.ullage.core.admission.AllocationTotals;
import io.ullage.core.cgroup.DesiredCgroups;
import io.ullage.core.lending.CpuBoost;
import io.ullage.core.network.ShapingStatus;
import io.ullage.core.node.Node;
import io.ullage.core.node.SettingsValidator;
import io.ullage.core.settings.Settings;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Capacity;
import io.ullage.linux.backend.GuardSources;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The conductor's state: the workloads that are there, and what is promised to those on their way. */
final class WorkloadTable {
    private final Map<String, RunningWorkload> workloads = new LinkedHashMap<>();
    private final AllocationTotals totals = new AllocationTotals(List.of());
    private ReconcileResult survey;

    WorkloadTable(ReconcileResult first) {
        survey = first;
        first.changed().forEach(this::settle);
    }

    void update(ReconcileResult next) {
        survey = next;
        next.released()
                .forEach(release -> Optional.ofNullable(
                                workloads.remove(release.allocation().uid()))
                        .map(RunningWorkload::allocation)
                        .ifPresent(totals::remove));
        next.changed().forEach(this::settle);
    }

    /** Takes in a workload, in place of any earlier version of it. */
    void settle(RunningWorkload workload) {
        totals.add(workload.allocation());
        Optional.ofNullable(workloads.put(workload.allocation().uid(), workload))
                .map(RunningWorkload::allocation)
                .ifPresent(totals::remove);
    }

    Optional<Allocation> find(String uid) {
        return Optional.ofNullable(workloads.get(uid)).map(RunningWorkload::allocation);
    }

    List<Allocation> allocations() {
        return workloads.values().stream().map(RunningWorkload::allocation).toList();
    }

    List<Allocation> jobs() {
        return workloads.values().stream()
                .map(RunningWorkload::allocation)
                .filter(Allocation::isBatch)
                .toList();
    }

    AllocationTotals totals() {
        return totals;
    }

    Node node() {
        return survey.node();
    }

    Snapshot snapshot(ShapingStatus enforcement, boolean paused) {
        return new Snapshot(
                totals.layout(node()),
                List.copyOf(workloads.values()),
                survey.levels(),
                enforcement,
                totals.hasBatch(),
                paused);
    }

    Budget budget(long[] protectedMillisByCpu, boolean paused, CpuBoost boost) {
        DesiredCgroups layout = totals.layout(node());
        Capacity lendable = layout.lendable();
        GuardSources signals = lendable.cpus().equals(node().cpus().all())
                ? survey.signals()
                : survey.signals().onSomeCpus();
        // Admission lends nothing new under such settings. The jobs that run are judged as if they were not there.
        boolean misfit = SettingsValidator.ofLending(node()).isPresent();
        Settings.GuardSettings settings = node().settings().guard();
        return new Budget(
                paused ? lendable.atFloor() : lendable,
                paused ? layout.spare().atFloor() : layout.spare(),
                node().cpus().cores(),
                protectedMillisByCpu,
                misfit ? settings.withDefaultMemory() : settings,
                misfit ? signals.withoutFloors() : signals,
                totals.hasBatch(),
                boost);
    }
}
