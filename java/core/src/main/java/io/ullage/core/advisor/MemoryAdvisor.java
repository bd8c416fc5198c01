package io.ullage.core.advisor;

import io.ullage.core.nodesample.NodeSample;
import io.ullage.core.nodesample.WorkloadEstimate;
import io.ullage.core.nodesample.WorkloadUsage;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.sampling.Field;
import io.ullage.core.sampling.PeriodGate;
import io.ullage.core.settings.AdvisorSettings;
import io.ullage.core.topology.IdSet;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;

/** The cache reaper, the binder that keeps batch off pressed NUMA nodes, and the offloading of cold memory. */
final class MemoryAdvisor {
    private static final long REAP_PERIOD_MS = 10_000;
    private static final long OFFLOAD_PERIOD_MS = 30_000;
    private static final long OFFLOAD_STALL_PERMILLE = 100;

    private final PeriodGate reaping = new PeriodGate();
    private final PeriodGate offloading = new PeriodGate();

    /**
     * @param servicesStall whether services wait for memory, so that batch's page cache must go however much is free
     */
    MemoryAdvice next(
            NodeSample sample,
            List<WorkloadEstimate> estimates,
            boolean servicesStall,
            AdvisorSettings.Memory settings) {
        long missingBytes = 0;
        IdSet pressed = IdSet.EMPTY;
        for (Map.Entry<Integer, NodeSample.NodeUse> node : sample.nodes().entrySet()) {
            NodeSample.NodeUse use = node.getValue();
            // Twice the kernel's default distance between its watermarks.
            long watermark = Math.max(settings.watermarkBytes(), use.totalBytes() / 500);
            if (use.freeBytes() != Field.UNKNOWN && use.freeBytes() < 2 * watermark) {
                pressed = pressed.union(IdSet.of(node.getKey()));
                missingBytes += use.freeBytes() < watermark ? 2 * watermark - use.freeBytes() : 0;
            }
        }
        List<WorkloadEstimate> batch = estimates.stream()
                .filter(estimate -> estimate.workload().isBatch())
                .toList();
        List<MemoryAdvice.Reclaim> reclaims = new ArrayList<>();
        if ((servicesStall || (settings.reapCache() && missingBytes > 0))
                && reaping.isDue(sample.atMs(), REAP_PERIOD_MS)) {
            reclaims.addAll(
                    servicesStall
                            ? reap(batch, Long.MAX_VALUE, sample, "services wait for memory")
                            : reap(
                                    batch,
                                    missingBytes,
                                    sample,
                                    "NUMA node " + pressed + " is short of " + Amounts.bytes(missingBytes)));
        }
        if (settings.offload() && offloading.isDue(sample.atMs(), OFFLOAD_PERIOD_MS)) {
            batch.stream()
                    .map(MemoryAdvisor::offload)
                    .filter(reclaim -> reclaim.bytes() > 0)
                    .forEach(reclaims::add);
        }
        boolean binds = settings.bindBatch() && pressed.size() < sample.nodes().size();
        return new MemoryAdvice(reclaims, binds ? pressed : IdSet.EMPTY);
    }

    private static List<MemoryAdvice.Reclaim> reap(
            List<WorkloadEstimate> batch, long targetBytes, NodeSample sample, String reason) {
        List<MemoryAdvice.Reclaim> reclaims = new ArrayList<>();
        long reaped = 0;
        for (WorkloadEstimate job : batch.stream()
                .sorted(Comparator.comparingLong(job -> -job.use().cacheBytes()))
                .toList()) {
            long cache = job.use().cacheBytes();
            if (reaped <= targetBytes && cache >= sample.resources().memoryBytes() / 200) {
                reclaims.add(new MemoryAdvice.Reclaim(job.workload(), cache, false, reason));
                reaped += cache;
            }
        }
        return reclaims;
    }

    /** A hundredth of what it holds, and less the more it misses what was taken before. */
    private static MemoryAdvice.Reclaim offload(WorkloadEstimate job) {
        WorkloadUsage use = job.use();
        long ease = use.memoryStallPermille() == Field.UNKNOWN ? 0 : OFFLOAD_STALL_PERMILLE - use.memoryStallPermille();
        long held = Math.max(0, use.unreclaimableBytes() + use.cacheBytes());
        return new MemoryAdvice.Reclaim(job.workload(), held / 100 * ease / OFFLOAD_STALL_PERMILLE, true, "it is cold");
    }
}
