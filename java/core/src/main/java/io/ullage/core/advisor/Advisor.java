package io.ullage.core.advisor;

import static java.util.Objects.requireNonNull;

import io.ullage.core.cgroup.PoolAssignment;
import io.ullage.core.nodesample.NodeResources;
import io.ullage.core.nodesample.NodeSample;
import io.ullage.core.nodesample.Pool;
import io.ullage.core.nodesample.WorkloadEstimate;
import io.ullage.core.settings.AdvisorSettings;
import io.ullage.core.topology.IdSet;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Sizes the pools, and once eviction has said what to take from batch, works out the rest. */
public final class Advisor {
    /** @param pools the services', by name */
    public record Plan(List<WorkloadEstimate> estimates, Map<String, Pool> pools, IdSet reclaim) {}

    private final LoadEstimator loadEstimator = new LoadEstimator();
    private final PoolPlanner planner = new PoolPlanner();
    private final HeadroomEstimator gauge = new HeadroomEstimator();
    private final MemoryAdvisor memory = new MemoryAdvisor();

    public Plan plan(NodeSample sample, long elapsedMs, AdvisorSettings settings) {
        List<WorkloadEstimate> estimates = loadEstimator.next(sample, elapsedMs, settings);
        Map<String, Pool> pools = new LinkedHashMap<>();
        planner.next(sample, estimates, settings).forEach(pool -> pools.put(pool.name(), pool));
        Pool reclaim = requireNonNull(pools.remove(PoolSizes.RECLAIM));
        return new Plan(estimates, pools, reclaim.cpus());
    }

    /**
     * @param takenCpus those that batch is to leave
     * @param takeCache whether batch is to lose its page cache
     */
    public Advice advise(
            NodeSample sample,
            Plan plan,
            IdSet takenCpus,
            boolean takeCache,
            long elapsedMs,
            AdvisorSettings settings) {
        NodeResources resources = sample.resources();
        IdSet lent = plan.reclaim().minus(takenCpus);
        List<Pool> pools = new ArrayList<>(plan.pools().values());
        HeadroomEstimator.Reading headroom = gauge.next(sample, plan.estimates(), pools, lent, elapsedMs, settings);
        pools.add(new Pool(PoolSizes.RECLAIM, lent, 0));
        if (!resources.reserved().isEmpty()) {
            pools.add(new Pool("reserve", resources.reserved(), 0));
        }
        Map<String, IdSet> cpusByUid = new HashMap<>();
        for (WorkloadEstimate estimate : plan.estimates()) {
            if (estimate.region() != null && !estimate.rampingUp()) {
                IdSet cpus = requireNonNull(plan.pools().get(estimate.region().name()))
                        .cpus();
                if (!cpus.equals(resources.shared())) {
                    cpusByUid.put(estimate.workload().uid(), cpus);
                }
            }
        }
        return new Advice(
                pools,
                new PoolAssignment(cpusByUid, resources.lendable().minus(lent)),
                headroom.whole(),
                headroom.byNode(),
                memory.next(sample, plan.estimates(), takeCache, settings.memory()));
    }
}
