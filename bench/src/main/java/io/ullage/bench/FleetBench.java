package io.ullage.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.util.concurrent.Uninterruptibles;
import io.ullage.bench.Target.Figure;
import io.ullage.formats.kubernetes.AgentLease;
import io.ullage.harness.Sandbox;
import io.ullage.harness.ScratchCgroup;
import io.ullage.harness.cluster.ChartRelease;
import io.ullage.harness.cluster.ControlPlane;
import io.ullage.harness.cluster.FakeContainerd;
import io.ullage.kubeclient.JsonServer;
import io.ullage.kubernetes.controller.ConversionWebhook;
import io.ullage.linux.kernel.Polling;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.URLConnection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** What the chart costs a cluster. */
final class FleetBench {
    private static final int NODES = 5000;

    private FleetBench() {}

    /** Counts in the API server's audit log, and then kills the agent. */
    static List<Figure> steadyNode(boolean quick) throws IOException {
        if (quick || !ControlPlane.isAvailable()) {
            return List.of(
                    Target.WRITES_A_MINUTE.skipped(quick ? "it takes minutes to count" : ControlPlane.REQUIREMENT));
        }
        try (var box = new Sandbox(ScratchCgroup.create());
                var plane = new ControlPlane(box);
                var runtime = new FakeContainerd(box)) {
            plane.addNode("n1", 64);
            var release = new ChartRelease(box, plane, "ullage");
            release.install(release.placesOfFakeRuntime() + "lending: true\nconfig: {cpuManagerPolicy: static}");
            release.startController(Sandbox.freePort());
            IntStream.range(0, 30).forEach(i -> NriBench.add(plane, runtime, i));
            Process agent = box.serve(release.agentOptions("n1"));
            runtime.accept();

            Uninterruptibles.sleepUninterruptibly(Duration.ofSeconds(90));
            int before = plane.writes().size();
            Uninterruptibles.sleepUninterruptibly(Duration.ofMinutes(4));
            double perMinute = (plane.writes().size() - before) / 4.0;

            // The worst moment to die is just after a renewal.
            Supplier<JsonNode> lease = () ->
                    plane.api.get(AgentLease.collectionIn("ullage") + "/n1").body();
            JsonNode last = lease.get();
            Polling.until(Duration.ofMinutes(2), () -> !lease.get().equals(last));
            agent.destroyForcibly();
            long killedNs = System.nanoTime();
            Polling.until(
                    Duration.ofMinutes(5),
                    () -> plane.api.get("/api/v1/nodes/n1").body().toString().contains("Silent"));
            return List.of(
                    Target.WRITES_A_MINUTE.measured(
                            perMinute, "%.0f a second for %,d nodes", perMinute * NODES / 60, NODES),
                    Target.SILENT_NODE_SECONDS.measured(
                            (System.nanoTime() - killedNs) / 1e9, "killed just after a renewal"));
        }
    }

    /** The echo is a second verb of the same server, which sends the review back. */
    static List<Figure> webhook(boolean quick) throws IOException {
        ObjectNode review = ControlPlane.json("request: {uid: a, namespace: default}");
        ObjectNode pod = ControlPlane.pod("executor", "{cpu: 2, memory: 4Gi}", "metadata: {annotations: {team: data}}");
        pod.withObject("/spec/containers/0/resources").set("requests", ControlPlane.json("{cpu: 1100m, memory: 3Gi}"));
        IntStream.range(0, 30)
                .forEach(i -> pod.withArray("/spec/containers/0/env")
                        .addObject()
                        .put("name", "SPARK_OPTION_" + i)
                        .put("value", "v".repeat(40)));
        review.withObjectProperty("request").set("object", pod);

        int port = Sandbox.freePort();
        var options = new JsonServer.Options(
                new InetSocketAddress(InetAddress.getLoopbackAddress(), port), null, null, null, null);
        var verbs = Map.<String, UnaryOperator<JsonNode>>of(
                "convert", new ConversionWebhook(() -> true)::review, "echo", body -> body);
        var server = new JsonServer(options, new JsonServer.Service(verbs, Optional::empty, Map.of(), ""));
        try (server) {
            byte[] body = review.toString().getBytes(UTF_8);
            Rounds<Long> rounds = Rounds.play(
                    List.of("convert", "echo"),
                    quick ? 1 : 41,
                    (verb, round) -> p99Ns(port, verb, body, quick ? 100 : 1000));
            double convertNs = rounds.median("convert", ns -> ns);
            double echoNs = rounds.median("echo", ns -> ns);
            return List.of(Target.WEBHOOK_OVER_ECHO.measured(
                    convertNs / echoNs, "%.2f ms against %.2f", convertNs / 1e6, echoNs / 1e6));
        }
    }

    private static long p99Ns(int port, String verb, byte[] body, int calls) throws IOException {
        List<Long> tookNs = new ArrayList<>(calls);
        for (int i = 0; i < calls; i++) {
            long startNs = System.nanoTime();
            URLConnection call =
                    URI.create("http://127.0.0.1:" + port + "/" + verb).toURL().openConnection();
            call.setDoOutput(true);
            call.getOutputStream().write(body);
            try (InputStream reply = call.getInputStream()) {
                reply.transferTo(OutputStream.nullOutputStream());
            }
            tookNs.add(System.nanoTime() - startNs);
        }
        return Bench.p99(tookNs);
    }
}
