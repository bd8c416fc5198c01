package io.ullage.harness.conformance;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.CaseFormat;
import com.google.common.collect.Maps;
import io.ullage.core.quantity.Quantity;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Resources;
import io.ullage.core.zones.Scoring;
import io.ullage.core.zones.ZoneFit;
import io.ullage.core.zones.ZoneReport;
import io.ullage.formats.kubernetes.ApiPod;
import io.ullage.formats.kubernetes.NrtCodec;
import io.ullage.formats.kubernetes.PodFingerprints;
import io.ullage.scheduler.cache.CachedPod;
import io.ullage.scheduler.cache.NodeCache;
import io.ullage.scheduler.cache.ZoneCache;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The cases of the NUMA-aware scheduler's filter, scores, cache and fingerprints. */
final class TopologyCases {
    private final JsonNode topologies;

    private TopologyCases(JsonNode topologies) {
        this.topologies = topologies;
    }

    /** Each is given a whole case, and says how the result differs from what it expects. */
    static Map<String, Function<JsonNode, Optional<String>>> kinds(JsonNode topologies) {
        var cases = new TopologyCases(topologies);
        return Map.of(
                "filter", cases::filter,
                "score", cases::score,
                "overReserve", cases::overReserve,
                "fingerprint",
                        each -> compare(each, Map.of("fingerprint", PodFingerprints.of(hashes(each.required("pods"))))),
                "fingerprintCheck",
                        each -> compare(
                                each,
                                Map.of(
                                        "result",
                                        CaseFormat.UPPER_UNDERSCORE.to(
                                                CaseFormat.LOWER_CAMEL,
                                                PodFingerprints.check(
                                                                each.required("fingerprint")
                                                                        .asText(),
                                                                hashes(each.path("pods")))
                                                        .name()))));
    }

    private static Optional<String> compare(JsonNode each, Map<String, ?> result) {
        JsonNode expected = each.required("expect");
        JsonNode actual = Conformance.JSON.valueToTree(result);
        return !expected.isEmpty() && covers(actual, expected, "")
                ? Optional.empty()
                : Optional.of("expected " + expected + ", and got " + actual);
    }

    private static boolean covers(JsonNode actual, JsonNode expected, String path) {
        if (expected.isObject()) {
            return expected.propertyStream()
                    .allMatch(member ->
                            covers(actual.path(member.getKey()), member.getValue(), path + "/" + member.getKey()));
        }
        if (path.startsWith("/available/") && !actual.isMissingNode()) {
            return Quantity.parse(actual.asText()).equals(Quantity.parse(expected.asText()));
        }
        return path.equals("/reason")
                ? actual.asText().startsWith(expected.asText())
                : actual.asText().equals(expected.asText());
    }

    private static List<Long> hashes(JsonNode names) {
        return names.valueStream()
                .map(name -> name.asText().split("/", 2))
                .map(parts -> PodFingerprints.hash(parts[0], parts[1]))
                .toList();
    }

    /** As the API server would have it, so that the product's own reader takes it. */
    private ZoneReport topology(String name, JsonNode policy, JsonNode fingerprint) {
        ObjectNode object = topologies.required(name).deepCopy();
        if (policy.isTextual()) {
            object.putArray("topologyPolicies").add(policy);
        }
        if (fingerprint.isTextual()) {
            object.putArray("attributes")
                    .addObject()
                    .put("name", "nodeTopologyPodsFingerprint")
                    .set("value", fingerprint);
        }
        for (JsonNode zone : object.path("zones")) {
            JsonNode resources = zone.path("resources");
            JsonNode costs = zone.path("costs");
            ArrayNode resourceList = ((ObjectNode) zone).putArray("resources");
            resources.forEachEntry((resource, amounts) -> resourceList
                    .addObject()
                    .put("name", resource)
                    .put("allocatable", amounts.path("capacity").asText())
                    .setAll((ObjectNode) amounts));
            ArrayNode costList = ((ObjectNode) zone).putArray("costs");
            costs.forEachEntry(
                    (to, cost) -> costList.addObject().put("name", to).set("value", cost));
        }
        return NrtCodec.read(object);
    }

    private static Pod pod(String fullName, JsonNode given) {
        ObjectNode spec = Conformance.JSON.createObjectNode();
        for (String list : List.of("initContainers", "containers")) {
            ArrayNode containers = spec.putArray(list);
            given.path(list)
                    .forEach(resources -> containers
                            .addObject()
                            .put("name", list.charAt(0) + "" + containers.size())
                            .set("resources", resources));
        }
        if (spec.get("containers").isEmpty()) {
            spec.withArrayProperty("containers").addObject().put("name", "main");
        }
        String[] parts = fullName.split("/", 2);
        return new Pod("uid", parts[0], parts[1], null, 0, Duration.ZERO, ApiPod.demand(spec));
    }

    private Optional<String> filter(JsonNode each) {
        String name = each.required("topology").asText();
        ZoneReport topology = topology(name, each.path("topologyPolicy"), MissingNode.getInstance());
        ZoneFit.Verdict verdict = ZoneFit.of(
                pod("a/a", each.required("pod")),
                topology,
                resource -> topology.lists(resource)
                        || topologies.get(name).path("nodeLevelOnly").has(resource));
        return compare(
                each, Map.of("fits", verdict.fits(), "reason", Objects.requireNonNullElse(verdict.refusal(), "")));
    }

    private Optional<String> score(JsonNode each) {
        String strategy = CaseFormat.UPPER_CAMEL.to(
                CaseFormat.UPPER_UNDERSCORE, each.required("strategy").asText().replace("NUMA", "Numa"));
        var scoring = new Scoring(Scoring.Strategy.valueOf(strategy), Map.of());
        Pod pod = pod("a/a", each.required("pod"));
        return compare(
                each,
                Map.of(
                        "scores",
                        each.path("expect")
                                .path("scores")
                                .propertyStream()
                                .collect(Collectors.toMap(
                                        Map.Entry::getKey,
                                        node -> scoring.score(
                                                pod,
                                                topology(
                                                        node.getKey(),
                                                        each.path("topologyPolicy"),
                                                        MissingNode.getInstance()))))));
    }

    private Optional<String> overReserve(JsonNode each) {
        var book = new NodeCache(ZoneCache.Kind.OVER_RESERVE);
        book.report(topology(each.required("topology").asText(), MissingNode.getInstance(), MissingNode.getInstance()));
        Map<String, JsonNode> reserved = new HashMap<>();
        for (JsonNode step : each.path("steps")) {
            String key = step.path("podKey").asText();
            switch (step.required("op").asText()) {
                case "reserve" -> {
                    reserved.put(key, step.path("pod"));
                    book.put(CachedPod.of(key, pod(key, step.path("pod")), null, CachedPod.Phase.RESERVED));
                }
                case "unreserve" -> book.settle(key, false);
                case "discard" -> book.refused();
                case "foreignPod" -> book.distrust();
                case "resync" -> {
                    step.path("runningPods")
                            .valueStream()
                            .map(JsonNode::asText)
                            .forEach(name -> book.put(CachedPod.of(
                                    name,
                                    pod(name, reserved.getOrDefault(name, MissingNode.getInstance())),
                                    null,
                                    CachedPod.Phase.RUNNING)));
                    book.report(topology(
                            step.required("published").asText(), MissingNode.getInstance(), step.path("fingerprint")));
                    book.resync();
                }
                default -> throw new IllegalArgumentException("no step " + step);
            }
        }
        ZoneReport view = book.viewFor("").zones();
        Map<String, Map<String, String>> available = new HashMap<>();
        Stream.ofNullable(view)
                .flatMap(fresh -> fresh.zones().stream())
                .forEach(zone -> available.put(
                        "node-" + zone.id(),
                        Maps.toMap(
                                zone.resources().keySet(),
                                resource -> requireNonNull(zone.resources().get(resource))
                                                .available()
                                        + (resource.equals(Resources.CPU) ? "m" : ""))));
        return compare(each, Map.of("available", available, "dirty", book.isDirty(), "fresh", view != null));
    }
}
