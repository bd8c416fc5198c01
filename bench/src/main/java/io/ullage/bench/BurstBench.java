package io.ullage.bench;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.sun.net.httpserver.HttpServer;
import io.ullage.bench.Target.Figure;
import io.ullage.harness.Sandbox;
import io.ullage.harness.cluster.ControlPlane;
import io.ullage.harness.cluster.FakeNodes;
import io.ullage.linux.kernel.Polling;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/** A stock kube-scheduler fills a cluster with pinned pods, under each cache, an idle extender and none. */
final class BurstBench {
    private static final List<String> OTHERS = List.of("none", "passthrough", "discard-reserved");
    private static final int WARM_ROUNDS = 3;

    private record Burst(int decided, int refused, long spanNs) {}

    /** A cluster of one arm's own. Its extender lasts from burst to burst, as a real one does. */
    private static final class Arm implements AutoCloseable {
        final List<Burst> bursts = new ArrayList<>();

        private final String name;
        private final Sandbox box = new Sandbox(null);
        private final HttpServer idle = idleExtender();
        private final int port = Sandbox.freePort();
        private @Nullable ControlPlane plane;

        Arm(String name) throws IOException {
            this.name = name;
        }

        void burst(int count) throws IOException {
            if (plane == null) {
                plane = new ControlPlane(box);
                if (!name.startsWith("no")) {
                    plane.startExtender(plane.kubeconfig, port, "--cache", name);
                }
            } else {
                plane.removePodsAndNodes();
            }
            int pods = count * FakeNodes.PODS_PER_NODE;
            try (var nodes = new FakeNodes(plane, count)) {
                nodes.addPods(pods);
                Process scheduler = switch (name) {
                    case "none" -> plane.startScheduler(0);
                    case "nothing" -> plane.startScheduler(idle.getAddress().getPort(), "filter", "prioritize");
                    default -> plane.startScheduler(port, "filter", "prioritize", "bind");
                };
                Polling.until(Duration.ofSeconds(OTHERS.contains(name) ? 30 : 90), () -> nodes.decided() == pods);
                bursts.add(new Burst(nodes.decided(), nodes.refusals().size(), nodes.spanNs()));
                scheduler.destroyForcibly().onExit().join();
            }
        }

        double coldSeconds() {
            return bursts.get(0).spanNs() / 1e9;
        }

        double warmSeconds() {
            return Bench.median(bursts.stream()
                            .skip(bursts.size() > 1 ? 1 : 0)
                            .map(Burst::spanNs)
                            .toList())
                    / 1e9;
        }

        String refusals() {
            return "%s %d of %d"
                    .formatted(name, bursts.get(0).refused(), bursts.get(0).decided());
        }

        @Override
        public void close() {
            CloseHelper.closeAll(() -> idle.stop(0), plane, box);
        }
    }

    private BurstBench() {}

    static List<Figure> run(boolean quick) throws IOException {
        if (!ControlPlane.isAvailable()) {
            return List.of(Target.PODS_REFUSED.skipped(ControlPlane.REQUIREMENT));
        }
        int nodes = quick ? 2 : 50;
        int pods = nodes * FakeNodes.PODS_PER_NODE;
        List<String> refusals = new ArrayList<>();
        for (String name : quick ? List.<String>of() : OTHERS) {
            try (var arm = new Arm(name)) {
                arm.burst(nodes);
                refusals.add(arm.refusals());
            }
        }
        try (var exact = new Arm("exact");
                var nothing = new Arm("nothing");
                var overReserve = new Arm("over-reserve")) {
            for (int round = 0; round <= (quick ? 0 : WARM_ROUNDS); round++) {
                for (Arm arm : List.of(exact, nothing, overReserve)) {
                    arm.burst(nodes);
                }
            }
            refusals.add(overReserve.refusals());
            return List.of(
                    Target.PODS_REFUSED.measured(
                            exact.bursts.stream()
                                    .mapToInt(each -> each.refused() + pods - each.decided())
                                    .sum(),
                            "%s",
                            String.join(", ", refusals)),
                    Target.BURST_OVER_OVER_RESERVE.measured(
                            exact.warmSeconds() / overReserve.warmSeconds(),
                            "%.1f s against %.1f; at first %.1f against %.1f",
                            exact.warmSeconds(),
                            overReserve.warmSeconds(),
                            exact.coldSeconds(),
                            overReserve.coldSeconds()),
                    Target.THROUGHPUT_OVER_IDLE_EXTENDER.measured(
                            nothing.warmSeconds() / exact.warmSeconds(),
                            "%.0f pods a second against %.0f; at first %.0f against %.0f",
                            pods / exact.warmSeconds(),
                            pods / nothing.warmSeconds(),
                            pods / exact.coldSeconds(),
                            pods / nothing.coldSeconds()));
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
}
