package io.ullage.harness;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.ullage.harness.cluster.ControlPlane;
import io.ullage.harness.cluster.FakeNodes;
import io.ullage.harness.cluster.FlakyProxy;
import io.ullage.linux.kernel.Polling;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import org.awaitility.Awaitility;
import org.awaitility.core.ThrowingRunnable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The extender between a stock kube-scheduler and a real API server. */
@Timeout(400)
class SchedulerIT {
    private static final int NODES = 6;
    private static final int FULL = NODES * FakeNodes.PODS_PER_NODE;

    private static void within(int seconds, ThrowingRunnable assertion) {
        Awaitility.await().atMost(Duration.ofSeconds(seconds)).untilAsserted(assertion);
    }

    @Test
    void noZoneIsOverCommittedThoughRepliesAreLostAndTheExtenderIsKilled() throws Exception {
        assumeTrue(ControlPlane.isAvailable(), ControlPlane.REQUIREMENT);
        try (var box = new Sandbox(null);
                var plane = new ControlPlane(box);
                var nodes = new FakeNodes(plane, NODES);
                var proxy = new FlakyProxy(plane)) {
            int port = Sandbox.freePort();
            Process extender = plane.startExtender(proxy.kubeconfig(), port);
            nodes.addPods(FULL + 3);
            proxy.setTroubled(true);
            plane.startScheduler(port, "filter", "prioritize", "bind");
            Polling.until(Duration.ofMinutes(2), () -> nodes.decided() >= FULL / 4);
            extender.destroyForcibly().waitFor();
            proxy.setTroubled(false);
            plane.startExtender(proxy.kubeconfig(), port);
            proxy.setTroubled(true);
            Polling.until(Duration.ofMinutes(2), () -> nodes.decided() >= FULL * 9 / 10);
            proxy.setTroubled(false);
            within(120, () -> assertThat(nodes.decided()).isEqualTo(FULL));
            assertThat(proxy.cuts()).isPositive();

            within(
                    60,
                    () -> assertThat(plane.kubectl(
                                    "get", "pods", "--field-selector=spec.nodeName=", "-o", "jsonpath={..message}"))
                            .contains("cannot align container main: no NUMA node has 3 of cpu"));
            plane.kubectl(
                    "delete",
                    "pod",
                    "--force",
                    plane.kubectl(
                            "get",
                            "pods",
                            "--field-selector=spec.nodeName=n0",
                            "-o",
                            "jsonpath={.items[0].metadata.name}"));
            within(60, () -> assertThat(nodes.decided()).isEqualTo(FULL + 1));
            assertThat(nodes.refusals()).isEmpty();
            assertThat(nodes.misplaced()).isEmpty();
        }
    }

    @Test
    void servesOnlyClientsWithACertificateAndAnswersBadRequestsPlainly() throws Exception {
        try (var box = new Sandbox(null)) {
            Files.writeString(
                    box.directory.resolve("nowhere.conf"),
                    "current-context: a\ncontexts: [{name: a, context: {cluster: a}}]\n"
                            + "clusters: [{name: a, cluster: {server: 'http://127.0.0.1:"
                            + Sandbox.freePort() + "'}}]");
            assertThat(box.ullage("scheduler", "--kubeconfig", "nowhere.conf", "--listen", "0.0.0.0:1")
                            .err())
                    .contains("can bind pods");
            for (String name : List.of("ours", "other")) {
                box.finish(("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=%1$s "
                                + "-addext subjectAltName=IP:127.0.0.1 -keyout %1$s.key -out %1$s.crt")
                        .formatted(name)
                        .split(" "));
            }
            int port = Sandbox.freePort();
            int probes = Sandbox.freePort();
            box.startUllage(
                    "scheduler",
                    "--kubeconfig",
                    "nowhere.conf",
                    "--listen",
                    ":" + port,
                    "--metrics",
                    ":" + probes,
                    "--tls-cert",
                    "ours.crt",
                    "--tls-key",
                    "ours.key",
                    "--client-ca",
                    "ours.crt");
            Awaitility.await()
                    .atMost(Duration.ofMinutes(1))
                    .ignoreExceptions()
                    .untilAsserted(() ->
                            assertThat(Sandbox.fetch(probes, "/metrics")).contains("ullage_scheduler_active 0.0"));
            Files.write(box.directory.resolve("big"), new byte[9 << 20]);

            assertThat(post(box, "ours", "https://127.0.0.1:" + port + "/bind", "{}"))
                    .contains("not the active one")
                    .endsWith("200");
            assertThat(post(box, "other", "https://127.0.0.1:" + port + "/bind", "{}"))
                    .isEqualTo("000");
            assertThat(post(box, "ours", "http://127.0.0.1:" + probes + "/bind", "{}"))
                    .endsWith("404");
            assertThat(post(box, "ours", "https://127.0.0.1:" + port + "/prioritize", "{"))
                    .contains("not JSON")
                    .endsWith("400");
            assertThat(post(box, "ours", "https://127.0.0.1:" + port + "/prioritize", "{}"))
                    .contains("no Pod")
                    .endsWith("400");
            assertThat(post(box, "ours", "https://127.0.0.1:" + port + "/prioritize", "@big"))
                    .endsWith("413");
        }
    }

    private static String post(Sandbox box, String client, String url, String body) throws IOException {
        return box.finish(
                        "curl",
                        "-s",
                        "--noproxy",
                        "*",
                        "--cacert",
                        "ours.crt",
                        "--cert",
                        client + ".crt",
                        "--key",
                        client + ".key",
                        "-w",
                        "%{http_code}",
                        "--data-binary",
                        body,
                        url)
                .out();
    }
}
