package io.ullage.agent.conductor;

import io.ullage.agent.actuator.RunningWorkload;
import io.ullage.core.cgroup.DesiredCgroups;
import io.ullage.core.lending.Capacity;
import io.ullage.core.network.NicAccount;
import io.ullage.core.node.Node;
import io.ullage.core.node.ShapingStatus;
import io.ullage.core.settings.Settings;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.WorkloadNames;
import io.ullage.linux.sampling.SampleFiles;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The conductor's state at one moment, for any thread to read. */
public record Snapshot(
        DesiredCgroups layout,
        List<RunningWorkload> workloads,
        Map<Level, SampleFiles> levels,
        ShapingStatus shaping,
        boolean hasBatch,
        boolean paused) {
    public Node node() {
        return layout.node();
    }

    public Settings settings() {
        return node().settings();
    }

    public Capacity capacity() {
        return node().usable();
    }

    public List<Allocation> allocations() {
        return workloads.stream().map(RunningWorkload::allocation).toList();
    }

    public List<NicAccount> nics() {
        return node().accounts(workloads.stream()
                .flatMap(workload -> workload.allocation().grant().bookings())
                .toList());
    }

    public Optional<Allocation> withUid(String uid) {
        for (RunningWorkload workload : workloads) {
            if (workload.allocation().uid().equals(uid)) {
                return Optional.of(workload.allocation());
            }
        }
        return Optional.empty();
    }

    /** @param name {@code NAME} or {@code NAMESPACE/NAME} */
    public Optional<RunningWorkload> find(String name) {
        return WorkloadNames.oneOf(
                workloads.stream(), workload -> workload.allocation().pod().fullName(), name);
    }
}
