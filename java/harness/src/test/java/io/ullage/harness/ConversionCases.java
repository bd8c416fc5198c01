package io.ullage.harness;

import static io.ullage.harness.Await.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.Sets;
import com.google.common.io.Resources;
import io.ullage.core.quantity.Quantity;
import io.ullage.formats.kubernetes.ApiPod;
import io.ullage.formats.kubernetes.BatchConversion;
import io.ullage.harness.cluster.ControlPlane;
import io.ullage.kubeclient.ApiServer;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Holds whatever converts pods in a cluster to the table in conversions.yaml, in each kind of namespace. */
final class ConversionCases {
    private static final String QUOTA =
            "{apiVersion: v1, kind: ResourceQuota, metadata: {name: a}, spec: {hard: {requests.cpu: 8, requests.memory: 8Gi}}}";
    private static final String DEFAULTS = limitRange(
            "defaults", "type: Container, default: {cpu: 4, memory: 2Gi}, defaultRequest: {cpu: 1, memory: 1Gi}");

    private static final Map<String, List<String>> CONVERTING = Map.of(
            "plain",
            List.of(),
            "quota",
            List.of(QUOTA),
            "defaults",
            List.of(DEFAULTS),
            "both",
            List.of(QUOTA, DEFAULTS));
    private static final Map<String, List<String>> SPARING = Map.of(
            "minimum", List.of(DEFAULTS, limitRange("minimum", "type: Container, min: {cpu: 10m}")),
            "ratio", List.of(DEFAULTS, limitRange("ratio", "type: Pod, maxLimitRequestRatio: {memory: 100}")));

    private final ControlPlane plane;

    ConversionCases(ControlPlane plane) {
        this.plane = plane;
    }

    private static String limitRange(String name, String limit) {
        return "{apiVersion: v1, kind: LimitRange, metadata: {name: %s}, spec: {limits: [{%s}]}}"
                .formatted(name, limit);
    }

    void makeNamespaces() {
        Stream.of(CONVERTING, SPARING)
                .forEach(kinds -> kinds.forEach((name, objects) -> {
                    plane.api
                            .post("/api/v1/namespaces", ControlPlane.json("metadata: {name: " + name + "}"))
                            .require("make a namespace");
                    objects.stream()
                            .map(ControlPlane::json)
                            .forEach(object -> plane.api
                                    .post(
                                            "/api/v1/namespaces/%s/%ss"
                                                    .formatted(
                                                            name,
                                                            object.get("kind")
                                                                    .asText()
                                                                    .toLowerCase(Locale.ROOT)),
                                            object)
                                    .require("fill it"));
                }));
    }

    void check() throws IOException {
        JsonNode cases = ControlPlane.json(Resources.toString(Resources.getResource("conversions.yaml"), UTF_8))
                .get("cases");
        for (JsonNode each : cases) {
            for (String namespace : Sets.union(CONVERTING.keySet(), SPARING.keySet())) {
                eventually(() -> check(each, namespace, each.get("name").asText() + ", in " + namespace));
            }
        }
    }

    private void check(JsonNode each, String namespace, String what) {
        ApiServer.Reply unselected = admit(each, namespace, "driver");
        if (namespace.equals("quota") && unselected.message().contains("must specify")) {
            return;
        }
        JsonNode before = unselected.require("admit " + what);
        JsonNode after = admit(each, namespace, "executor").require("admit " + what);

        if (!each.has("becomes")) {
            assertThat(amountsOf(after)).as(what).isEqualTo(amountsOf(before));
            assertThat(annotationsOf(after)).as(what).isEqualTo(annotationsOf(before));
        } else if (SPARING.containsKey(namespace)) {
            assertThat(amountsOf(after)).as(what).isEqualTo(amountsOf(before));
            assertThat(annotationsOf(after)).as(what).isEqualTo(annotationsIn(BatchConversion.refusalFor(before)));
        } else {
            JsonNode patch = BatchConversion.patchFor(before);
            Stream<JsonNode> expected = namespace.equals("plain")
                    ? each.get("becomes").valueStream()
                    : patch.valueStream().limit(patch.size() - 1L).map(step -> step.get("value"));
            assertThat(amountsOf(after))
                    .as(what)
                    .isEqualTo(expected.map(ConversionCases::amountsIn).toList());
            assertThat(annotationsOf(after)).as(what).isEqualTo(annotationsIn(patch));
            assertThat(ApiPod.read(after).pod().isBatch()).as(what).isTrue();
        }
    }

    private ApiServer.Reply admit(JsonNode each, String namespace, String role) {
        ObjectNode pod = each.deepCopy();
        pod.retain("metadata", "spec")
                .withObjectProperty("metadata")
                .put("name", "a")
                .putObject("labels")
                .put("spark-role", role);
        List<JsonNode> containers = containersOf(pod).toList();
        IntStream.range(0, containers.size())
                .forEach(i ->
                        ((ObjectNode) containers.get(i)).put("name", "c" + i).put("image", "none"));
        return plane.api.post("/api/v1/namespaces/" + namespace + "/pods?dryRun=All", pod);
    }

    private static Stream<JsonNode> containersOf(JsonNode pod) {
        return Stream.of("/spec/initContainers", "/spec/containers")
                .flatMap(list -> pod.at(list).valueStream());
    }

    private static List<Map<String, Long>> amountsOf(JsonNode pod) {
        return containersOf(pod)
                .map(container -> amountsIn(container.path("resources")))
                .toList();
    }

    private static Map<String, Long> amountsIn(JsonNode resources) {
        Map<String, Long> amounts = new TreeMap<>();
        resources.forEachEntry((side, list) -> list.forEachEntry((name, amount) ->
                amounts.put(side + "." + name, Quantity.parse(amount.asText()).millis())));
        return amounts;
    }

    private static JsonNode annotationsOf(JsonNode pod) {
        return pod.at("/metadata/annotations");
    }

    private static JsonNode annotationsIn(JsonNode patch) {
        return patch.get(patch.size() - 1).get("value");
    }
}
