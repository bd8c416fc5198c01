package io.ullage.core.advice;

import io.ullage.core.quantity.Amounts;
import io.ullage.core.sampling.Field;
import io.ullage.core.scene.Pace;
import io.ullage.core.scene.Scene;
import io.ullage.core.scene.Use;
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

    private final Pace reaping = new Pace();
    private final Pace offloading = new Pace();

    /**
     * @param servicesStall whether services wait for memory, so that batch's page cache must go however much is free
     */
    MemoryAdvice next(Scene scene, List<Standing> standings, boolean servicesStall, AdvisorSettings.Memory settings) {
        long missingBytes = 0;
        IdSet pressed = IdSet.EMPTY;
        for (Map.Entry<Integer, Scene.NodeUse> node : scene.nodes().entrySet()) {
            Scene.NodeUse use = node.getValue();
            // Twice the kernel's default distance between its watermarks.
            long watermark = Math.max(settings.watermarkBytes(), use.totalBytes() / 500);
            if (use.freeBytes() != Field.UNKNOWN && use.freeBytes() < 2 * watermark) {
                pressed = pressed.union(IdSet.of(node.getKey()));
                missingBytes += use.freeBytes() < watermark ? 2 * watermark - use.freeBytes() : 0;
            }
        }
        List<Standing> batch = standings.stream()
                .filter(standing -> standing.tenant().isBatch())
                .toList();
        List<MemoryAdvice.Reclaim> reclaims = new ArrayList<>();
        if ((servicesStall || (settings.reapCache() && missingBytes > 0))
                && reaping.isDue(scene.atMs(), REAP_PERIOD_MS)) {
            reclaims.addAll(
                    servicesStall
                            ? reap(batch, Long.MAX_VALUE, scene, "services wait for memory")
                            : reap(
                                    batch,
                                    missingBytes,
                                    scene,
                                    "NUMA node " + pressed + " is short of " + Amounts.bytes(missingBytes)));
        }
        if (settings.offload() && offloading.isDue(scene.atMs(), OFFLOAD_PERIOD_MS)) {
            batch.stream()
                    .map(MemoryAdvisor::offload)
                    .filter(reclaim -> reclaim.bytes() > 0)
                    .forEach(reclaims::add);
        }
        boolean binds = settings.bindBatch() && pressed.size() < scene.nodes().size();
        return new MemoryAdvice(reclaims, binds ? pressed : IdSet.EMPTY);
    }

    private static List<MemoryAdvice.Reclaim> reap(List<Standing> batch, long targetBytes, Scene scene, String reason) {
        List<MemoryAdvice.Reclaim> reclaims = new ArrayList<>();
        long reaped = 0;
        for (Standing job : batch.stream()
                .sorted(Comparator.comparingLong(job -> -job.use().cacheBytes()))
                .toList()) {
            long cache = job.use().cacheBytes();
            if (reaped <= targetBytes && cache >= scene.ground().memoryBytes() / 200) {
                reclaims.add(new MemoryAdvice.Reclaim(job.tenant(), cache, false, reason));
                reaped += cache;
            }
        }
        return reclaims;
    }

    /** A hundredth of what it holds, and less the more it misses what was taken before. */
    private static MemoryAdvice.Reclaim offload(Standing job) {
        Use use = job.use();
        long ease = use.memoryStallPermille() == Field.UNKNOWN ? 0 : OFFLOAD_STALL_PERMILLE - use.memoryStallPermille();
        long held = Math.max(0, use.pinnedBytes() + use.cacheBytes());
        return new MemoryAdvice.Reclaim(job.tenant(), held / 100 * ease / OFFLOAD_STALL_PERMILLE, true, "it is cold");
    }
}
