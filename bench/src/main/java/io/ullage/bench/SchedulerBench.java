package io.ullage.bench;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.Iterables;
import com.sun.net.httpserver.HttpServer;
import io.ullage.bench.Target.Figure;
import io.ullage.cluster.ApiServer;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.zones.NodeTopology;
import io.ullage.core.zones.Scoring;
import io.ullage.formats.kubernetes.TopologyObjects;
import io.ullage.harness.Sandbox;
import io.ullage.harness.cluster.ControlPlane;
import io.ullage.harness.cluster.ModelNodes;
import io.ullage.linux.kernel.Polling;
import io.ullage.scheduler.Cluster;
import io.ullage.scheduler.Extender;
import io.ullage.scheduler.cache.ZoneCache;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;

/** The extender under a stock kube-scheduler, and by itself over many nodes. */
final class SchedulerBench {
    private static final List<String> COMPARED = List.of("exact", "nothing", "over-reserve");
    private static final List<String> OTHERS = List.of("none", "passthrough", "discard-reserved");

    private record Burst(int decided, int refused, long spanNs) {}

    private SchedulerBench() {}

    static List<Figure> burst(boolean quick) throws IOException {
        if (!ControlPlane.isAvailable()) {
            return List.of(Target.PODS_REFUSED.skipped(ControlPlane.REQUIREMENT));
        }
        int nodes = quick ? 2 : 50;
        Map<String, List<Burst>> bursts = new LinkedHashMap<>();
        for (int round = 0; round < (quick ? 1 : 3); round++) {
            for (String arm : round == 0 && !quick ? Iterables.concat(OTHERS, COMPARED) : COMPARED) {
                bursts.computeIfAbsent(arm, unused -> new ArrayList<>()).add(burst(arm, nodes));
            }
        }
        ToDoubleFunction<String> seconds = arm -> Bench.median(requireNonNull(bursts.get(arm)).stream()
                        .map(Burst::spanNs)
                        .toList())
                / 1e9;
        List<Burst> ours = requireNonNull(bursts.get("exact"));
        return List.of(
                Target.PODS_REFUSED.measured(
                        ours.stream()
                                .mapToInt(each -> each.refused() + nodes * ModelNodes.PODS_PER_NODE - each.decided())
                                .sum(),
                        "%s",
                        bursts.entrySet().stream()
                                .map(arm -> "%s %d of %d"
                                        .formatted(
                                                arm.getKey(),
                                                arm.getValue().get(0).refused(),
                                                arm.getValue().get(0).decided()))
                                .collect(Collectors.joining(", "))),
                Target.BURST_OVER_OVER_RESERVE.measured(
                        seconds.applyAsDouble("exact") / seconds.applyAsDouble("over-reserve"),
                        "%.1f s against %.1f",
                        seconds.applyAsDouble("exact"),
                        seconds.applyAsDouble("over-reserve")),
                Target.THROUGHPUT_OVER_IDLE_EXTENDER.measured(
                        seconds.applyAsDouble("nothing") / seconds.applyAsDouble("exact"),
                        "%.0f pods a second against %.0f",
                        nodes * ModelNodes.PODS_PER_NODE / seconds.applyAsDouble("exact"),
                        nodes * ModelNodes.PODS_PER_NODE / seconds.applyAsDouble("nothing")));
    }

    private static Burst burst(String arm, int count) throws IOException {
        HttpServer idle = idleExtender();
        try (var box = new Sandbox(null);
                var plane = new ControlPlane(box);
                var nodes = new ModelNodes(plane, count)) {
            int port = Sandbox.freePort();
            if (!arm.startsWith("no")) {
                plane.startExtender(plane.kubeconfig, port, "--cache", arm);
            }
            nodes.addPods(count * ModelNodes.PODS_PER_NODE);
            switch (arm) {
                case "none" -> plane.startScheduler(0);
                case "nothing" -> plane.startScheduler(idle.getAddress().getPort(), "filter", "prioritize");
                default -> plane.startScheduler(port, "filter", "prioritize", "bind");
            }
            Polling.until(
                    Duration.ofSeconds(OTHERS.contains(arm) ? 30 : 90),
                    () -> nodes.decided() == count * ModelNodes.PODS_PER_NODE);
            return new Burst(nodes.decided(), nodes.refusals().size(), nodes.spanNs());
        } finally {
            idle.stop(0);
        }
    }

    /** It passes every node, scores none, and leaves the binding to the scheduler. */
    private static HttpServer idleExtender() throws IOException {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        var json = new ObjectMapper();
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 64);
        server.createContext("/", exchange -> {
            try (exchange) {
                var request =
                        (ObjectNode) json.readTree(exchange.getRequestBody().readAllBytes());
                byte[] reply = json.writeValueAsBytes(
                        exchange.getRequestURI().getPath().equals("/filter") ? request.retain("NodeNames") : List.of());
                exchange.sendResponseHeaders(200, reply.length);
                exchange.getResponseBody().write(reply);
            }
        });
        server.start();
        return server;
    }

    static List<Figure> scale(boolean quick) {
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
                Target.SCHEDULER_HEAP_MIB.measured(mib, "the books of %d nodes and %d pods", 10 * few, 300 * few));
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
        var cluster = new Cluster(ZoneCache.Kind.EXACT, line -> {});
        ObjectNode request = ApiServer.object();
        ObjectNode pinned = ModelNodes.pinnedPod("pinned");
        ObjectNode plain = ControlPlane.pod("plain", "{cpu: 500m}", "{}");
        NodeTopology empty = TopologyObjects.describe(ModelNodes.node(32), List.of());
        for (int node = 0; node < nodes; node++) {
            request.withArrayProperty("NodeNames").add("node-" + node);
            cluster.topologies()
                    .changed(TopologyObjects.write(
                            "node-" + node, empty, Instant.now().plusSeconds(3600)));
            for (int i = 0; i < 30; i++) {
                ObjectNode pod = i < 5 ? pinned : plain;
                pod.withObjectProperty("metadata").put("uid", new UUID(node, i).toString());
                pod.withObjectProperty("spec").put("nodeName", "node-" + node);
                cluster.pods().changed(pod);
            }
        }
        pinned.withObjectProperty("metadata").put("uid", "next");
        request.set("Pod", pinned);
        var extender = new Extender(cluster, new Scoring(Scoring.Strategy.LEAST_ALLOCATED, Map.of()));
        return () -> {
            if (extender.filter(request).path("NodeNames").size()
                    != extender.prioritize(request).size()) {
                throw new IllegalStateException("a node with room was refused");
            }
        };
    }
}
