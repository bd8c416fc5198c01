package io.ullage.core.eviction;

import io.ullage.core.lending.MemoryLending;
import io.ullage.core.nodesample.NodeSample;
import io.ullage.core.nodesample.WorkloadEstimate;
import io.ullage.core.nodesample.WorkloadUsage;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.settings.EvictionSettings;
import io.ullage.core.topology.IdSet;
import java.util.Optional;

/** Services that wait for memory while there is none to spare. A sudden shortage is the guard's to relieve. */
final class MemoryStallStrategy implements EvictionStrategy {
    private final Threshold threshold;

    MemoryStallStrategy(EvictionSettings.Bounds bounds) {
        threshold = new Threshold(bounds);
    }

    @Override
    public StrategyResult assess(EvictionInput input) {
        NodeSample sample = input.sample();
        Optional<WorkloadEstimate> worst = input.ranked(
                        each -> !each.workload().isBatch(), each -> each.use().memoryStallPermille())
                .findFirst();
        // While the loan is not used up, a service that stalls is at a limit of its own.
        long unusedBytes = sample.lent().memoryBytes()
                - sample.total(true, WorkloadUsage::unreclaimableBytes)
                - sample.total(true, WorkloadUsage::cacheBytes);
        boolean full = unusedBytes < sample.resources().memoryBytes() / 20 + MemoryLending.FLOOR_BYTES;
        long stall = worst.filter(unused -> full)
                .map(each -> each.use().memoryStallPermille())
                .orElse(0L);
        Threshold.Outcome verdict = threshold.judge(stall, 1000, sample.atMs());
        if (stall == 0 || (!verdict.overHard() && verdict.pressure() == PressureLevel.NONE)) {
            return StrategyResult.CALM;
        }
        WorkloadEstimate sufferer = worst.orElseThrow();
        return new StrategyResult(
                verdict.pressure(),
                "the memory stall of %s is %d%%%s".formatted(sufferer.workload().name(), stall / 10, verdict.history()),
                new StrategyResult.Squeeze(IdSet.EMPTY, true),
                input.ranked(
                                each -> each.use().unreclaimableBytes() >= MemoryLending.FLOOR_BYTES,
                                MemoryStallStrategy::unrequestedBytes)
                        .map(each -> new StrategyResult.Candidate(
                                each.workload(),
                                "holds " + Amounts.bytes(each.use().unreclaimableBytes())))
                        .toList(),
                stall / 1000.0);
    }

    /** A service has a right to what it requested. */
    private static long unrequestedBytes(WorkloadEstimate estimate) {
        return estimate.use().unreclaimableBytes()
                - (estimate.workload().isBatch() ? 0 : estimate.workload().requestBytes());
    }
}
