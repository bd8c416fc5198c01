package io.ullage.scheduler;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.ullage.formats.kubernetes.ApiPod;
import io.ullage.harness.Sandbox;
import io.ullage.harness.cluster.ControlPlane;
import io.ullage.harness.cluster.FakeNodes;
import io.ullage.scheduler.cache.NodeCache;
import io.ullage.scheduler.cache.ZoneCache;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Binds through a real API server, with no watch to tell what becomes of the pods. Each has a node of its name. */
@Timeout(200)
class AssumedPodsIT {
    private static final List<String> NAMES = List.of("lives", "deleted", "finished", "replaced");

    private final ClusterCache cluster = new ClusterCache(ZoneCache.Kind.EXACT, line -> {});

    @Test
    void keepTheirRoomUntilTheApiServerSaysThatTheyEnded() throws Exception {
        assumeTrue(ControlPlane.isAvailable(), ControlPlane.REQUIREMENT);
        try (var box = new Sandbox(null);
                var plane = new ControlPlane(box)) {
            var unseen = new AssumedPods(plane.api, cluster, Duration.ZERO);
            var binder = new Binder(plane.api, cluster, unseen);
            for (String name : NAMES) {
                ApiPod pod = ApiPod.read(plane.api
                        .post(ControlPlane.PODS, FakeNodes.pinnedPod(name))
                        .require("make a pod"));
                assertThat(binder.bind(pod, name, () -> {})).isEmpty();
            }
            unseen.check();
            assertThat(occupiedNodes()).isEqualTo(NAMES);

            plane.kubectl("delete", "pod", "--force", "deleted", "replaced");
            plane.add(FakeNodes.pinnedPod("replaced"));
            plane.api
                    .merge(ControlPlane.PODS + "/finished/status", ControlPlane.json("{status: {phase: Succeeded}}"))
                    .require("finish the pod");
            cluster.takeRoomier();
            unseen.check();
            assertThat(occupiedNodes()).containsExactly("lives");
            assertThat(cluster.takeRoomier()).hasSize(3);

            plane.tell("stop apiserver");
            unseen.check();
            assertThat(occupiedNodes()).containsExactly("lives");
        }
    }

    private List<String> occupiedNodes() {
        return NAMES.stream()
                .filter(node -> !cluster.with(node, NodeCache::isVacant))
                .toList();
    }
}
