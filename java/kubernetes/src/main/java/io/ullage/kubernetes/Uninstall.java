package io.ullage.kubernetes;

import com.fasterxml.jackson.databind.JsonNode;
import io.ullage.core.failure.Failure;
import io.ullage.kubeclient.ApiServer;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/** Has every node restored, before an uninstall takes the agents' rights away. */
public final class Uninstall {
    private Uninstall() {}

    /** Patches a DaemonSet, and returns once the new pod is ready on every node. */
    public static void rollOut(String namespace, String name, JsonNode patch, Duration timeout)
            throws InterruptedException {
        String path = "/apis/apps/v1/namespaces/" + namespace + "/daemonsets/" + name;
        long deadlineNs = System.nanoTime() + timeout.toNanos();
        try (var api = new ApiServer(null)) {
            long generation = api.mergeByName(path, patch)
                    .require("patch the DaemonSet")
                    .at("/metadata/generation")
                    .asLong();
            while (true) {
                JsonNode status = api.get(path).body().path("status");
                int wanted = status.path("desiredNumberScheduled").asInt();
                int done = Math.min(
                        status.path("updatedNumberScheduled").asInt(),
                        status.path("numberReady").asInt());
                if (status.path("observedGeneration").asLong() >= generation && done == wanted) {
                    return;
                }
                if (System.nanoTime() - deadlineNs > 0) {
                    throw Failure.failed(
                            "only %d of %d nodes are ready; look at the pods of %s, or remove the nodes that are gone"
                                    .formatted(done, wanted, name));
                }
                TimeUnit.SECONDS.sleep(2);
            }
        }
    }
}
