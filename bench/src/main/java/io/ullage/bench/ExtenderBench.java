package io.ullage.bench;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.bench.Target.Figure;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.zones.Scoring;
import io.ullage.core.zones.ZoneReport;
import io.ullage.formats.kubernetes.NrtCodec;
import io.ullage.harness.cluster.ControlPlane;
import io.ullage.harness.cluster.FakeNodes;
import io.ullage.kubeclient.ApiServer;
import io.ullage.scheduler.ClusterCache;
import io.ullage.scheduler.Extender;
import io.ullage.scheduler.cache.ZoneCache;
import java.lang.management.ManagementFactory;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;

/** The extender by itself, over many nodes. */
final class ExtenderBench {
    private ExtenderBench() {}

    static List<Figure> run(boolean quick) {
        int few = quick ? 5 : 500;
        Runnable small = call(few);
        long before = usedHeap();
        Runnable large = call(10 * few);
        double mib = (double) (usedHeap() - before) / Amounts.MIB;
        List<Long> smallNs = new ArrayList<>();
        List<Long> largeNs = new ArrayList<>();
        for (int round = 0; round < 101; round++) {
            smallNs.add(time(small));
            largeNs.add(time(large));
        }
        return List.of(
                Target.MANY_OVER_FEW_NODES.measured(
                        Bench.median(largeNs) / Bench.median(smallNs),
                        "%.1f ms against %.1f",
                        Bench.median(largeNs) / 1e6,
                        Bench.median(smallNs) / 1e6),
                Target.SCHEDULER_HEAP_MIB.measured(mib, "the cache of %d nodes and %d pods", 10 * few, 300 * few));
    }

    private static long usedHeap() {
        ManagementFactory.getMemoryMXBean().gc();
        return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    }

    private static long time(Runnable call) {
        long startNs = System.nanoTime();
        call.run();
        return System.nanoTime() - startNs;
    }

    /** Each node has 30 pods, of which 5 are pinned. */
    private static Runnable call(int nodes) {
        var cluster = new ClusterCache(ZoneCache.Kind.EXACT, line -> {});
        ObjectNode request = ApiServer.object();
        ObjectNode assigned = FakeNodes.pinnedPod("pinned");
        ObjectNode plain = ControlPlane.pod("plain", "{cpu: 500m}", "{}");
        ZoneReport empty = NrtCodec.describe(FakeNodes.node(32), List.of());
        for (int node = 0; node < nodes; node++) {
            request.withArrayProperty("NodeNames").add("node-" + node);
            cluster.topologies()
                    .changed(NrtCodec.write("node-" + node, empty, Instant.now().plusSeconds(3600)));
            for (int i = 0; i < 30; i++) {
                ObjectNode pod = i < 5 ? assigned : plain;
                pod.withObjectProperty("metadata").put("uid", new UUID(node, i).toString());
                pod.withObjectProperty("spec").put("nodeName", "node-" + node);
                cluster.pods().changed(pod);
            }
        }
        assigned.withObjectProperty("metadata").put("uid", "next");
        request.set("Pod", assigned);
        var extender = new Extender(cluster, new Scoring(Scoring.Strategy.LEAST_ALLOCATED, Map.of()));
        ObjectNode limits = assigned.withObject("/spec/containers/0/resources/limits");
        var mebibytes = new AtomicInteger(1024);
        return () -> {
            // Each pod differs from the one before, so that no judgement is reused.
            limits.put("memory", mebibytes.incrementAndGet() + "Mi");
            if (extender.filter(request).path("NodeNames").size()
                    != extender.prioritize(request).size()) {
                throw new IllegalStateException("a node with room was refused");
            }
        };
    }
}
