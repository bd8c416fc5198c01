package io.ullage.scheduler;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import io.ullage.core.failure.Failure;
import io.ullage.core.workload.Pod;
import io.ullage.core.zones.Scoring;
import io.ullage.core.zones.ZoneFit;
import io.ullage.formats.kubernetes.ApiPod;
import io.ullage.kubeclient.ApiServer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The verbs {@code filter}, {@code prioritize} and {@code bind}, from JSON to JSON. Thread-safe. */
public final class Extender {
    private final ClusterCache cluster;
    private final FitCache fitCache;
    private final InFlightPods open = new InFlightPods();
    private final UnschedulablePods waiting = new UnschedulablePods();
    private final Cache<String, ApiPod> seen = CacheBuilder.newBuilder()
            .maximumSize(5000)
            .expireAfterWrite(Duration.ofMinutes(10))
            .build();

    public Extender(ClusterCache cluster, Scoring scoring) {
        this.cluster = cluster;
        fitCache = new FitCache(cluster, scoring);
    }

    UnschedulablePods waiting() {
        return waiting;
    }

    /** @param object null if the scheduler sent only names */
    private record Candidate(String name, @Nullable JsonNode object) {
        /** With names alone, the scheduler's own filter has seen to it that the Node lists what the pod asks for. */
        ZoneFit.Verdict verdict(Pod pod, FitCache.NodeFit fit) {
            if (object == null) {
                return fit.verdict();
            }
            JsonNode listed = object.path("status").path("allocatable");
            return fit.view().fit(pod, resource -> listed.has(resource) || resource.startsWith("ullage.io/"));
        }
    }

    private static List<Candidate> candidates(JsonNode request) {
        if (request.path("NodeNames").isArray()) {
            return request.get("NodeNames")
                    .valueStream()
                    .map(name -> new Candidate(name.asText(), null))
                    .toList();
        }
        if (!request.path("Nodes").isObject()) {
            throw Failure.badInput("the request has neither NodeNames nor Nodes");
        }
        return request.get("Nodes")
                .path("items")
                .valueStream()
                .map(node -> new Candidate(node.path("metadata").path("name").asText(), node))
                .toList();
    }

    private ApiPod podIn(JsonNode request) {
        if (!request.path("Pod").isObject()) {
            throw Failure.badInput("the request has no Pod");
        }
        JsonNode metadata = request.get("Pod").path("metadata");
        ApiPod known = seen.getIfPresent(metadata.path("uid").asText());
        if (known != null
                && !known.resourceVersion().isEmpty()
                && known.resourceVersion()
                        .equals(metadata.path("resourceVersion").asText())) {
            return known;
        }
        ApiPod pod = ApiPod.read(request.get("Pod"));
        seen.put(pod.pod().uid(), pod);
        return pod;
    }

    /** Preemption cannot see zones, so a refusal is one that it need not try to resolve. */
    public JsonNode filter(JsonNode request) {
        Pod pod = podIn(request).pod();
        List<Candidate> passed = candidates(request);
        ObjectNode reply = ApiServer.object();
        if (ZoneFit.concerns(pod)) {
            open.close(pod.uid());
            awaitRivals(pod, passed);
            ObjectNode refusals = reply.putObject("FailedAndUnresolvableNodes");
            Function<String, FitCache.NodeFit> fits = fitCache.of(pod);
            passed = passed.stream()
                    .filter(node -> passes(node.name(), node.verdict(pod, fits.apply(node.name())), refusals))
                    .toList();
            if (passed.isEmpty()) {
                waiting.add(pod);
            } else {
                waiting.remove(pod.uid());
                open.open(pod);
            }
        }
        boolean byName = request.path("NodeNames").isArray();
        ArrayNode nodes =
                byName ? reply.putArray("NodeNames") : reply.putObject("Nodes").putArray("items");
        passed.forEach(node -> nodes.add(byName ? reply.textNode(node.name()) : node.object()));
        return reply;
    }

    private boolean passes(String node, ZoneFit.Verdict verdict, ObjectNode refusals) {
        if (!verdict.fits()) {
            cluster.refused(node);
            refusals.put(node, verdict.refusal());
        }
        return verdict.fits();
    }

    private void awaitRivals(Pod pod, List<Candidate> nodes) {
        Map<String, Long> rivals = open.held();
        Map<String, Long> own = ZoneFit.heldBy(pod);
        // Only a zone that has room for the pod, and not for it and them, can change the verdict.
        if (!rivals.isEmpty()
                && nodes.stream()
                        .map(node -> cluster.view(node.name(), pod.uid()).zones())
                        .filter(Objects::nonNull)
                        .flatMap(topology -> topology.zones().stream())
                        .anyMatch(zone -> own.entrySet().stream()
                                .anyMatch(amount -> amount.getValue() > 0
                                        && zone.available(amount.getKey()) >= amount.getValue()
                                        && zone.available(amount.getKey())
                                                < amount.getValue() + rivals.getOrDefault(amount.getKey(), 0L)))) {
            open.awaitAll();
        }
    }

    /** The protocol's scores run from 0 to 10. */
    public JsonNode prioritize(JsonNode request) {
        Function<String, FitCache.NodeFit> fits = fitCache.of(podIn(request).pod());
        ArrayNode scores = ApiServer.object().arrayNode();
        candidates(request)
                .forEach(node -> scores.addObject()
                        .put("Host", node.name())
                        .put("Score", (fits.apply(node.name()).score() + 5) / 10));
        return scores;
    }

    JsonNode bind(JsonNode request, Binder binder, ApiServer api) {
        String uid = Pod.requireName("PodUID", request.path("PodUID").asText(), 63);
        String path = ApiServer.podPath(
                Pod.requireName("PodNamespace", request.path("PodNamespace").asText(), 63),
                Pod.requireName("PodName", request.path("PodName").asText(), 253));
        String node = Pod.requireName("Node", request.path("Node").asText(), 253);
        try {
            ApiPod known = seen.asMap().remove(uid);
            ApiPod pod = known != null ? known : ApiPod.read(api.get(path).require("read the pod"));
            return error(
                    pod.pod().uid().equals(uid)
                            ? binder.bind(pod, node, () -> open.close(uid)).orElse("")
                            : "the pod has been replaced by another of its name");
        } catch (Failure e) {
            return error(Failure.describe(e));
        }
    }

    static JsonNode error(String message) {
        return ApiServer.object().put("Error", message);
    }
}
