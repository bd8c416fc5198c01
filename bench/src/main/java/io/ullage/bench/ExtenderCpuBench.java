package io.ullage.bench;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.bench.Target.Figure;
import io.ullage.harness.Sandbox;
import io.ullage.harness.cluster.ControlPlane;
import io.ullage.harness.cluster.FakeNodes;
import io.ullage.kubeclient.ApiServer;
import io.ullage.linux.kernel.Polling;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/** The extender's own CPU time for a pod. Pods come one at a time, so that it competes with nothing for a CPU. */
final class ExtenderCpuBench {
    private static final int ROUNDS = 9;
    private static final int WARM_ROUNDS = 3;
    private static final Duration LAST_REPORTS = Duration.ofMillis(2500);
    private static final ObjectMapper JSON = new ObjectMapper();

    private final ControlPlane plane;
    private final int port = Sandbox.freePort();
    private final Process extender;

    private ExtenderCpuBench(ControlPlane plane) throws IOException {
        this.plane = plane;
        extender = plane.startExtender(plane.kubeconfig, port);
    }

    static List<Figure> run(boolean quick) throws IOException {
        if (!ControlPlane.isAvailable()) {
            return List.of(Target.EXTENDER_CPU_MILLIS.skipped(ControlPlane.REQUIREMENT));
        }
        try (var box = new Sandbox(null);
                var plane = new ControlPlane(box)) {
            var bench = new ExtenderCpuBench(plane);
            List<Long> podNs = new ArrayList<>();
            for (int round = 0; round < (quick ? 1 : ROUNDS); round++) {
                podNs.add(bench.fill(quick ? 1 : 50));
                plane.removePodsAndNodes();
            }
            return List.of(Target.EXTENDER_CPU_MILLIS.measured(
                    Bench.median(podNs.subList(Math.max(0, podNs.size() - WARM_ROUNDS), podNs.size())) / 1e6,
                    "by round, %s",
                    podNs.stream().map(ns -> "%.2f".formatted(ns / 1e6)).toList()));
        }
    }

    /** Returns the CPU time for each pod, with the reports of its node. */
    private long fill(int nodeCount) throws IOException {
        int pods = nodeCount * FakeNodes.PODS_PER_NODE;
        List<String> names =
                IntStream.range(0, nodeCount).mapToObj(i -> "n" + i).toList();
        try (var nodes = new FakeNodes(plane, nodeCount)) {
            nodes.addPods(pods);
            JsonNode pending = plane.api.get(ControlPlane.PODS).require("list the pods");
            Duration before = cpuTime();
            for (JsonNode pod : pending.path("items")) {
                schedule(pod, names);
            }
            if (!Polling.until(Duration.ofSeconds(30), () -> nodes.decided() == pods)) {
                throw new IOException("a pod that was bound did not reach its node");
            }
            LockSupport.parkNanos(LAST_REPORTS.toNanos());
            return cpuTime().minus(before).toNanos() / pods;
        }
    }

    private Duration cpuTime() {
        return extender.info().totalCpuDuration().orElseThrow();
    }

    /** Makes the calls of kube-scheduler. */
    private void schedule(JsonNode pod, List<String> nodes) throws IOException {
        ObjectNode request = ApiServer.object().putPOJO("NodeNames", nodes).set("Pod", pod);
        request.set("NodeNames", call("filter", request).path("NodeNames"));
        JsonNode best = call("prioritize", request)
                .valueStream()
                .max(Comparator.comparingInt(node -> node.path("Score").asInt()))
                .orElseThrow(() -> new IOException("no node has room for a pod"));
        JsonNode metadata = pod.path("metadata");
        ObjectNode binding = ApiServer.object()
                .put("PodName", metadata.path("name").asText())
                .put("PodNamespace", metadata.path("namespace").asText())
                .put("PodUID", metadata.path("uid").asText())
                .put("Node", best.path("Host").asText());
        String error = call("bind", binding).path("Error").asText();
        if (!error.isEmpty()) {
            throw new IOException(error);
        }
    }

    private JsonNode call(String verb, JsonNode request) throws IOException {
        var connection = (HttpURLConnection)
                URI.create("http://127.0.0.1:" + port + "/" + verb).toURL().openConnection();
        connection.setDoOutput(true);
        JSON.writeValue(connection.getOutputStream(), request);
        try (InputStream reply = connection.getInputStream()) {
            return JSON.readTree(reply.readAllBytes());
        }
    }
}
