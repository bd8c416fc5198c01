package io.ullage.scheduler;

import com.fasterxml.jackson.databind.JsonNode;
import io.ullage.core.workload.Pod;
import io.ullage.formats.manifest.PodTemplate;
import io.ullage.kubeclient.ApiServer;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The pods that were bound from here, and that the watch has yet to show. It never shows one that began and ended in a
 * gap between two lists, so the API server is asked about those that are late.
 */
final class AssumedPods {
    private static final int MAX_ASKED_A_ROUND = 5;

    private record AssumedPod(String path, String node, long dueNs) {}

    private final ApiServer api;
    private final ClusterCache cluster;
    private final Duration timeout;
    private final Map<String, AssumedPod> byUid = new ConcurrentHashMap<>();

    AssumedPods(ApiServer api, ClusterCache cluster, Duration timeout) {
        this.api = api;
        this.cluster = cluster;
        this.timeout = timeout;
    }

    void add(Pod pod, String node) {
        byUid.put(pod.uid(), new AssumedPod(ApiServer.podPath(pod.namespace(), pod.name()), node, nextDueNs()));
    }

    private long nextDueNs() {
        return System.nanoTime() + timeout.toNanos();
    }

    /** Frees the room of those that have ended. For one thread. */
    void check() {
        byUid.keySet().removeIf(cluster::isBound);
        byUid.entrySet().stream()
                .filter(entry -> System.nanoTime() - entry.getValue().dueNs() >= 0)
                .limit(MAX_ASKED_A_ROUND)
                .toList()
                .forEach(entry -> ask(entry.getKey(), entry.getValue()));
    }

    private void ask(String uid, AssumedPod pod) {
        ApiServer.Reply reply = api.get(pod.path());
        if (reply.isGone() || (reply.isOk() && showsEnd(reply.body(), uid))) {
            byUid.remove(uid);
            cluster.forget(pod.node(), uid);
        } else {
            byUid.put(uid, new AssumedPod(pod.path(), pod.node(), nextDueNs()));
        }
    }

    private static boolean showsEnd(JsonNode namesake, String uid) {
        return !namesake.path("metadata").path("uid").asText().equals(uid)
                || PodTemplate.ENDED_PHASES.contains(
                        namesake.path("status").path("phase").asText());
    }
}
