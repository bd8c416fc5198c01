package io.ullage.core.eviction;

import static java.util.Objects.requireNonNull;

import io.ullage.core.lending.CpuLending;
import io.ullage.core.nodesample.Region;
import io.ullage.core.nodesample.WorkloadEstimate;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.sampling.Field;
import io.ullage.core.settings.EvictionSettings;
import io.ullage.core.topology.IdSet;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;

/** Services that want more of some CPUs than those can give: by the load of a pool, or the use of a NUMA node. */
final class CpuPressureStrategy implements EvictionStrategy {
    /** @param members the services that are on these CPUs */
    record Area(String what, IdSet cpus, long millicores, Predicate<WorkloadEstimate> members) {
        long percent() {
            return millicores / (10L * cpus.size());
        }
    }

    private record Judged(Area area, Threshold.Outcome verdict) {}

    private final Function<EvictionInput, List<Area>> areas;
    private final EvictionSettings.Bounds bounds;
    private Map<String, Threshold> thresholds = Map.of();

    CpuPressureStrategy(Function<EvictionInput, List<Area>> areas, EvictionSettings.Bounds bounds) {
        this.areas = areas;
        this.bounds = bounds;
    }

    /** A pod that is ramping up runs on all the shared CPUs, and so counts only if its pool has them all. */
    static List<Area> poolLoads(EvictionInput input) {
        Map<String, Long> loads = new TreeMap<>();
        for (WorkloadEstimate estimate : input.estimates()) {
            Region region = estimate.region();
            if (region != null
                    && !region.isIsolated()
                    && (!estimate.rampingUp()
                            || cpusOf(region.name(), input)
                                    .equals(input.sample().resources().shared()))) {
                loads.merge(region.name(), estimate.loadMillicores(), Field::sum);
            }
        }
        return loads.entrySet().stream()
                .map(pool -> new Area(
                        "the load of pool " + pool.getKey(),
                        cpusOf(pool.getKey(), input),
                        pool.getValue(),
                        estimate -> estimate.region() != null
                                && estimate.region().name().equals(pool.getKey())))
                .toList();
    }

    static List<Area> nodeUses(EvictionInput input) {
        List<Area> areas = new ArrayList<>();
        input.sample().nodes().forEach((node, use) -> {
            IdSet cpus = input.sample().resources().sharedOn(node);
            if (!cpus.isEmpty()) {
                areas.add(new Area(
                        "the protected use of NUMA node " + node,
                        cpus,
                        use.protectedMillicores(),
                        estimate -> estimate.region() != null
                                && cpusOf(estimate.region().name(), input).intersects(cpus)));
            }
        });
        return areas;
    }

    private static IdSet cpusOf(String pool, EvictionInput input) {
        return requireNonNull(input.pools().get(pool)).cpus();
    }

    @Override
    public StrategyResult assess(EvictionInput input) {
        Map<String, Threshold> before = thresholds;
        thresholds = new HashMap<>();
        List<Judged> troubled = new ArrayList<>();
        for (Area area : areas.apply(input)) {
            Threshold threshold = Objects.requireNonNullElseGet(before.get(area.what()), () -> new Threshold(bounds));
            thresholds.put(area.what(), threshold);
            Threshold.Outcome verdict = threshold.judge(
                    area.millicores(),
                    area.cpus().size() * 1000L,
                    input.sample().atMs());
            if (verdict.overHard() || verdict.pressure() != PressureLevel.NONE) {
                troubled.add(new Judged(area, verdict));
            }
        }
        if (troubled.isEmpty()) {
            return StrategyResult.CALM;
        }
        IdSet pressed = IdSet.unionOf(troubled.stream()
                .filter(each -> each.verdict().overHard())
                .map(each -> each.area().cpus()));
        Judged worst = Collections.max(
                troubled,
                Comparator.comparing((Judged each) -> each.verdict().pressure())
                        .thenComparing(each -> each.area().percent()));
        Area area = worst.area();
        Threshold.Outcome verdict = worst.verdict();
        // Batch that has other CPUs is squeezed onto those, and its going would then relieve nobody.
        boolean batchInTheWay =
                pressed.containsAll(input.reclaim()) && area.cpus().intersects(input.reclaim());
        String cpus = Amounts.count(area.cpus().size(), "CPU");
        String reason = "%s is %d%% of its %s%s".formatted(area.what(), area.percent(), cpus, verdict.history());
        Predicate<WorkloadEstimate> inTheWay = each ->
                each.workload().isBatch() ? batchInTheWay : area.members().test(each);
        List<StrategyResult.Candidate> candidates = input.ranked(inTheWay, CpuPressureStrategy::burden)
                .map(each ->
                        new StrategyResult.Candidate(each.workload(), "load " + Amounts.cpu(each.loadMillicores())))
                .toList();
        var squeeze = new StrategyResult.Squeeze(pressed, false);
        return new StrategyResult(verdict.pressure(), reason, squeeze, candidates, area.percent() / 100.0);
    }

    /** A job that all but sleeps is in nobody's way. */
    private static long burden(WorkloadEstimate estimate) {
        return estimate.loadMillicores() < CpuLending.FLOOR_MILLICORES ? 0 : estimate.loadMillicores();
    }
}
