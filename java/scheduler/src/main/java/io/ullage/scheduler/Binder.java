package io.ullage.scheduler;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.util.concurrent.Striped;
import io.ullage.core.workload.Pod;
import io.ullage.core.zones.ZoneFit;
import io.ullage.core.zones.ZonePlacement;
import io.ullage.formats.kubernetes.ApiPod;
import io.ullage.formats.kubernetes.PlacementAnnotation;
import io.ullage.kubeclient.ApiServer;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;

/**
 * Checks, reserves and binds. A reservation is dropped only once no attempt to bind can still succeed, and never
 * because time has passed.
 */
final class Binder {
    private static final int ATTEMPTS = 3;

    /** A Binding that the API server has not answered. */
    private record UnconfirmedBind(Pod pod, String node) {}

    private final ApiServer api;
    private final ClusterCache cluster;
    private final Striped<Lock> locks = Striped.lazyWeakLock(1024);
    private final Map<String, UnconfirmedBind> unconfirmed = new ConcurrentHashMap<>();
    private final AssumedPods assumed;

    Binder(ApiServer api, ClusterCache cluster, AssumedPods assumed) {
        this.api = api;
        this.cluster = cluster;
        this.assumed = assumed;
    }

    /**
     * Returns why it could not, if it could not.
     *
     * @param onReserved is run once the node's cache has decided
     */
    Optional<String> bind(ApiPod pod, String node, Runnable onReserved) {
        String uid = pod.pod().uid();
        Lock lock = locks.get(uid);
        lock.lock();
        try {
            UnconfirmedBind earlier = unconfirmed.get(uid);
            if (earlier != null && settle(earlier).isEmpty()) {
                return Optional.of("an earlier attempt to bind the pod has had no answer yet");
            }
            if (cluster.isBound(uid)) {
                return cluster.isBoundTo(uid, node)
                        ? Optional.empty()
                        : Optional.of("the pod is bound to another node");
            }
            ZoneFit.Verdict verdict = cluster.with(node, cache -> cache.reserve(uid, pod.pod()));
            onReserved.run();
            return verdict.fits() ? post(pod, node, verdict.placement()) : Optional.ofNullable(verdict.refusal());
        } finally {
            lock.unlock();
        }
    }

    private Optional<String> post(ApiPod known, String node, ZonePlacement placement) {
        Pod pod = known.pod();
        String path = ApiServer.podPath(pod.namespace(), pod.name());
        ObjectNode binding = ApiServer.object().put("apiVersion", "v1").put("kind", "Binding");
        binding.putObject("target").put("kind", "Node").put("name", node);
        ObjectNode metadata = binding.putObject("metadata")
                .put("name", pod.name())
                .put("uid", pod.uid())
                .put("resourceVersion", known.resourceVersion());
        // One that its author wrote is overwritten, since the node would honour it.
        if (!placement.equals(ZonePlacement.NONE) || known.annotations().containsKey(PlacementAnnotation.ANNOTATION)) {
            String text =
                    placement.equals(ZonePlacement.NONE) ? "" : PlacementAnnotation.write(placement, pod.uid(), node);
            metadata.putObject("annotations").put(PlacementAnnotation.ANNOTATION, text);
        }
        ApiServer.Reply reply = api.post(path + "/binding", binding);
        for (int attempt = 1; reply.status() == 409 && attempt < ATTEMPTS; attempt++) {
            JsonNode fresh = api.get(path).body();
            if (!fresh.path("metadata").path("uid").asText().equals(pod.uid())
                    || fresh.path("spec").has("nodeName")) {
                break;
            }
            metadata.put(
                    "resourceVersion",
                    fresh.path("metadata").path("resourceVersion").asText());
            reply = api.post(path + "/binding", binding);
        }
        boolean bound = reply.isOk();
        if (reply.status() == 0 || reply.status() == 409 || reply.status() >= 500) {
            var bind = new UnconfirmedBind(pod, node);
            unconfirmed.put(pod.uid(), bind);
            bound = settle(bind).orElse(false);
        } else {
            unreserve(pod, node, bound);
        }
        return bound ? Optional.empty() : Optional.of(reply.message());
    }

    /**
     * Changes the pod, so that a Binding still on its way fails its precondition. Empty if that had no answer either.
     */
    private Optional<Boolean> settle(UnconfirmedBind bind) {
        Pod pod = bind.pod();
        ApiServer.Reply fenced = PodToucher.touch(api, pod, "ullage.io/fence");
        boolean isGone = fenced.isGone() || fenced.status() == 409 || fenced.status() == 422;
        if (!fenced.isOk() && !isGone) {
            return Optional.empty();
        }
        boolean bound = fenced.isOk()
                && fenced.body().path("spec").path("nodeName").asText().equals(bind.node());
        unreserve(pod, bind.node(), bound);
        unconfirmed.remove(pod.uid());
        return Optional.of(bound);
    }

    private void unreserve(Pod pod, String node, boolean bound) {
        cluster.unreserve(node, pod.uid(), bound);
        if (bound) {
            assumed.add(pod, node);
        }
    }

    void settleUnconfirmed() {
        for (String uid : unconfirmed.keySet()) {
            Lock lock = locks.get(uid);
            if (lock.tryLock()) {
                try {
                    Optional.ofNullable(unconfirmed.get(uid)).ifPresent(this::settle);
                } finally {
                    lock.unlock();
                }
            }
        }
    }

    int unconfirmed() {
        return unconfirmed.size();
    }
}
