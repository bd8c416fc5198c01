package io.ullage.core.advice;

import static java.util.Objects.requireNonNull;

import io.ullage.core.cgroup.Pools;
import io.ullage.core.scene.Ground;
import io.ullage.core.scene.Scene;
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
    public record Plan(List<Standing> standings, Map<String, Pool> pools, IdSet reclaim) {}

    private final Histories histories = new Histories();
    private final PoolPlanner planner = new PoolPlanner();
    private final HeadroomGauge gauge = new HeadroomGauge();
    private final MemoryAdvisor memory = new MemoryAdvisor();

    public Plan plan(Scene scene, long elapsedMs, AdvisorSettings settings) {
        List<Standing> standings = histories.next(scene, elapsedMs, settings);
        Map<String, Pool> pools = new LinkedHashMap<>();
        planner.next(scene, standings, settings).forEach(pool -> pools.put(pool.name(), pool));
        return new Plan(
                standings,
                pools,
                requireNonNull(pools.remove(PoolSizes.RECLAIM)).cpus());
    }

    /**
     * @param takenCpus those that batch is to leave
     * @param takeCache whether batch is to lose its page cache
     */
    public Advice advise(
            Scene scene, Plan plan, IdSet takenCpus, boolean takeCache, long elapsedMs, AdvisorSettings settings) {
        Ground ground = scene.ground();
        IdSet lent = plan.reclaim().minus(takenCpus);
        List<Pool> pools = new ArrayList<>(plan.pools().values());
        HeadroomGauge.Reading headroom = gauge.next(scene, plan.standings(), pools, lent, elapsedMs, settings);
        pools.add(new Pool(PoolSizes.RECLAIM, lent, 0));
        if (!ground.reserved().isEmpty()) {
            pools.add(new Pool("reserve", ground.reserved(), 0));
        }
        Map<String, IdSet> cpusByUid = new HashMap<>();
        for (Standing standing : plan.standings()) {
            if (standing.region() != null && !standing.rampingUp()) {
                IdSet cpus = requireNonNull(plan.pools().get(standing.region().name()))
                        .cpus();
                if (!cpus.equals(ground.shared())) {
                    cpusByUid.put(standing.tenant().uid(), cpus);
                }
            }
        }
        return new Advice(
                pools,
                new Pools(cpusByUid, ground.lendable().minus(lent)),
                headroom.whole(),
                headroom.byNode(),
                memory.next(scene, plan.standings(), takeCache, settings.memory()));
    }
}
