package io.ullage.agent.simulation;

import io.ullage.agent.guard.Loans;
import io.ullage.core.advisor.AdvisorCycle;
import io.ullage.core.advisor.CycleResult;
import io.ullage.core.eviction.Eviction;
import io.ullage.core.nodesample.NodeInventory;
import io.ullage.core.nodesample.NodeResources;
import io.ullage.core.nodesample.NodeSample;
import io.ullage.core.nodesample.WorkloadInfo;
import io.ullage.core.nodesample.WorkloadUsage;
import io.ullage.core.settings.Settings;
import io.ullage.core.workload.Allocation;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;

/** Shows the real advisor and eviction strategies a sample of the fake host. */
final class SimulatedAdvisor {
    /** How far the time of day is from the clock that never jumps. */
    long skewMs;

    private final FakeHost host;
    private final List<Long> evictionsMs = new ArrayList<>();
    private final Map<Allocation, WorkloadInfo> known = new HashMap<>();
    private AdvisorCycle cycle = new AdvisorCycle(List.of());

    SimulatedAdvisor(FakeHost host) {
        this.host = host;
    }

    void restart() {
        cycle = new AdvisorCycle(List.copyOf(evictionsMs));
        known.clear();
    }

    /** Puts the advice in force, and returns the eviction that was decided on, if any. */
    Optional<Eviction> advise(SimulatedAgent agent) {
        List<Allocation> allocations = agent.conductor.snapshot().allocations();
        Optional<CycleResult> result = cycle.next(sample(agent, allocations), Settings.DEFAULTS.besideKubelet());
        result.ifPresent(round -> agent.conductor.follow(round.advice()));
        return result.map(round -> round.decision().victim()).map(victim -> {
            evictionsMs.add(result.get().sample().unixMs());
            return victim.toEviction(
                    agent.conductor.snapshot().withUid(victim.workload().uid()).orElseThrow());
        });
    }

    private NodeSample sample(SimulatedAgent agent, List<Allocation> allocations) {
        long all = host.capacity().millicores();
        long wanted = host.kernel.total(false, process -> process.millicores);
        long served = Math.min(wanted, all);
        long batchWanted = host.kernel.total(true, process -> process.millicores);
        Loans loans = agent.guard.loans();
        long batchServed = Math.min(batchWanted, Math.min(loans.cpu().millicores(), all - served));
        List<WorkloadUsage> uses = new ArrayList<>();
        for (Allocation allocation : allocations) {
            List<FakeProcess> processes = host.kernel.in(allocation);
            long load =
                    processes.stream().mapToLong(process -> process.millicores).sum();
            long got = allocation.isBatch()
                    ? load * batchServed / Math.max(1, batchWanted)
                    : load * served / Math.max(1, wanted);
            uses.add(
                    host.faults.failing.contains(Faults.Call.READ_CPU)
                            ? WorkloadUsage.UNKNOWN
                            : new WorkloadUsage(
                                    got,
                                    load,
                                    got < load ? 1000 : 0,
                                    processes.stream()
                                            .mapToLong(process -> process.bytes)
                                            .sum(),
                                    0,
                                    0));
            known.computeIfAbsent(allocation, unused -> WorkloadInfo.of(known.size(), allocation));
        }
        var use = new NodeSample.NodeUse(served / 2, FakeHost.MEMORY_BYTES / 2, FakeHost.MEMORY_BYTES / 4);
        long nowMs = TimeUnit.NANOSECONDS.toMillis(host.runtime.nowNs());
        return new NodeSample(
                nowMs,
                nowMs + skewMs,
                new NodeInventory(
                        NodeResources.of(agent.conductor.snapshot().layout()),
                        allocations.stream().map(known::get).toList()),
                uses,
                0,
                new TreeMap<>(Map.of(0, use, 1, use)),
                new NodeSample.Lent(loans.cpu().millicores(), loans.memory().bytes(), loans.diskBytesPerSecond()));
    }
}
