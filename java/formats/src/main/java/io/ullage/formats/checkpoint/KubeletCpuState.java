package io.ullage.formats.checkpoint;

import io.ullage.core.admission.AllocationTotals;
import io.ullage.core.node.Node;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Resources;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** {@code cpu_manager_state}. */
record KubeletCpuState(String policyName, String defaultCpuSet, Map<String, Map<String, String>> entries, long checksum)
        implements GoCheckpoint {
    static final String FORMAT = "kubelet-cpu";

    KubeletCpuState {
        entries = Objects.requireNonNullElse(entries, Map.of());
    }

    static KubeletCpuState of(List<Allocation> allocations, Node node) {
        boolean isStatic = node.settings().placement().staticCpus();
        String policy = isStatic ? "static" : "none";
        IdSet shared = isStatic ? new AllocationTotals(allocations).layout(node).sharedPool() : IdSet.EMPTY;
        Map<String, Map<String, String>> entries = GoCheckpoint.byContainer(
                allocations,
                holding -> !holding.share().cpus().isEmpty(),
                holding -> holding.share().cpus().toString());
        var unsealed = new KubeletCpuState(policy, shared.toString(), entries, 0);
        return new KubeletCpuState(policy, shared.toString(), entries, GoCheckpoint.fnv1a(unsealed.dump()));
    }

    /** The kubelet skips the check of this file when the checksum is 0. */
    @Override
    public boolean passesCheck() {
        return checksum == 0 || GoCheckpoint.super.passesCheck();
    }

    @Override
    public String dump() {
        return "(*state.CPUManagerCheckpoint){PolicyName:(string)%s DefaultCPUSet:(string)%s Entries:(map[string]map[string]string)%s Checksum:(checksum.Checksum)0}"
                .formatted(policyName, defaultCpuSet, GoCheckpoint.print(entries));
    }

    @Override
    public Map<String, String> facts() {
        return Map.of("policyName", policyName, "defaultCpuSet", defaultCpuSet);
    }

    @Override
    public List<Checkpoint.Holding> holdings() {
        List<Checkpoint.Holding> holdings = new ArrayList<>();
        entries.forEach((uid, containers) ->
                containers.forEach((container, cpus) -> holdings.add(holding(uid, container, cpus))));
        return holdings;
    }

    static Checkpoint.Holding holding(String uid, String container, String cpus) {
        return new Checkpoint.Holding(
                uid, null, container, Grant.Share.NONE.withCpus(IdSet.parse(cpus)), Resources.NONE);
    }
}
