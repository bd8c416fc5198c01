package io.ullage.harness;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import io.ullage.harness.cluster.ControlPlane;
import io.ullage.harness.cluster.FakeNodes;
import io.ullage.harness.cluster.FlakyProxy;
import io.ullage.kubeclient.ApiServer;
import io.ullage.kubeclient.Watch;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Watches of a real API server, over a bad network. */
@Timeout(400)
class WatchIT {
    private static final Watch.Kind PODS = new Watch.Kind("", "v1", "pods", true, Map.of(), Map.of());

    private static final class Follower implements Watch.Listener {
        private volatile String note = "";

        @Override
        public void changed(JsonNode pod) {
            note = pod.path("metadata").path("annotations").path("note").asText();
        }

        @Override
        public void gone(String uid, String name) {}
    }

    @Test
    void catchUpAfterTheirConnectionsAreCutOrFallSilent() throws Exception {
        assumeTrue(ControlPlane.isAvailable(), ControlPlane.REQUIREMENT);
        try (var box = new Sandbox(null);
                var plane = new ControlPlane(box);
                var proxy = new FlakyProxy(plane);
                var api = new ApiServer(proxy.kubeconfig())) {
            plane.add(FakeNodes.pinnedPod("pod"));
            List<Follower> followers = Stream.generate(Follower::new).limit(30).toList();
            List<Watch> watches = followers.stream()
                    .map(follower -> api.watch(PODS, follower, Throwable::printStackTrace))
                    .toList();
            annotate(plane, "first");
            awaitAll(followers, "first");

            proxy.setTroubled(true);
            for (int i = 0; proxy.cuts() < 60; i++) {
                annotate(plane, "número " + i);
            }
            proxy.setTroubled(false);
            annotate(plane, "after the cuts");
            awaitAll(followers, "after the cuts");

            proxy.silenceOpenConnections();
            annotate(plane, "after the silence");
            awaitAll(followers, "after the silence");
            watches.forEach(Watch::close);
        }
    }

    private static void annotate(ControlPlane plane, String note) {
        plane.api
                .merge(ControlPlane.PODS + "/pod", ControlPlane.json("{metadata: {annotations: {note: " + note + "}}}"))
                .require("annotate the pod");
    }

    private static void awaitAll(List<Follower> followers, String note) {
        Awaitility.await()
                .atMost(Duration.ofSeconds(90))
                .untilAsserted(() -> assertThat(followers)
                        .extracting(follower -> follower.note)
                        .containsOnly(note));
    }
}
