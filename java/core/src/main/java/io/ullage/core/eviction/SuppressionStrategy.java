package io.ullage.core.eviction;

import io.ullage.core.nodesample.NodeSample;
import io.ullage.core.nodesample.WorkloadEstimate;
import io.ullage.core.nodesample.WorkloadInfo;
import io.ullage.core.nodesample.WorkloadUsage;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.topology.IdSet;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Batch that has long had much less than it requested, and would be better off elsewhere. */
final class SuppressionStrategy implements EvictionStrategy {
    private static final long STARVED_MILLICORES = 100;

    private final @Nullable Double maxTolerance;
    private final long durationMs;
    private Map<Long, Long> sinceMs = Map.of();

    SuppressionStrategy(@Nullable Double maxTolerance, long durationMs) {
        this.maxTolerance = maxTolerance;
        this.durationMs = durationMs;
    }

    @Override
    public StrategyResult assess(EvictionInput input) {
        NodeSample sample = input.sample();
        // A job that asks for much and then sleeps starves nobody, itself included.
        List<WorkloadEstimate> starved = input.ranked(
                        each -> each.workload().isBatch()
                                && each.loadMillicores() - each.use().millicores() >= STARVED_MILLICORES,
                        each -> each.workload().requestMillicores())
                .toList();
        long requested = starved.stream()
                .mapToLong(each -> each.workload().requestMillicores())
                .sum();
        long supply = supply(input);
        Map<Long, Long> before = sinceMs;
        sinceMs = new HashMap<>();
        List<StrategyResult.Candidate> picks = new ArrayList<>();
        long left = requested;
        for (WorkloadEstimate job : starved) {
            WorkloadInfo workload = job.workload();
            double tolerance = tolerance(workload);
            if (tolerance < Math.ceil(left / 1000.0) * 1000 / Math.max(1, supply)) {
                long startMs = before.getOrDefault(workload.serial(), sample.atMs());
                sinceMs.put(workload.serial(), startMs);
                if (sample.atMs() - startMs > durationMs) {
                    picks.add(new StrategyResult.Candidate(
                            workload,
                            "requests " + Amounts.cpu(workload.requestMillicores()) + ", tolerates " + tolerance));
                    left -= workload.requestMillicores();
                }
            }
        }
        return picks.isEmpty()
                ? StrategyResult.CALM
                : new StrategyResult(
                        PressureLevel.HARD,
                        "starved batch requests %s CPU and can get %s, which has been beyond a tolerance for more than %d s"
                                .formatted(Amounts.cpu(requested), Amounts.cpu(supply), durationMs / 1000),
                        StrategyResult.Squeeze.NONE,
                        picks,
                        (double) requested / (double) Math.max(1, supply));
    }

    /** What batch uses, and what is idle of its pool, taking each node's protected work to be spread evenly. */
    private static long supply(EvictionInput input) {
        NodeSample sample = input.sample();
        long left = input.reclaim().size() * 1000L;
        for (Map.Entry<Integer, NodeSample.NodeUse> node : sample.nodes().entrySet()) {
            IdSet cpus = sample.resources().sharedOn(node.getKey());
            left -= Math.max(0, node.getValue().protectedMillicores())
                    * cpus.intersect(input.reclaim()).size()
                    / Math.max(1, cpus.size());
        }
        return Math.max(
                sample.total(true, WorkloadUsage::millicores),
                Math.min(left, sample.lent().millicores()));
    }

    private double tolerance(WorkloadInfo workload) {
        return Math.min(
                Objects.requireNonNullElse(workload.options().tolerance(), Double.POSITIVE_INFINITY),
                Objects.requireNonNullElse(maxTolerance, Double.POSITIVE_INFINITY));
    }
}
