package io.ullage.formats.kubernetes;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.core.quantity.Quantity;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Resources;
import io.ullage.formats.manifest.PodTemplate;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Makes a pod batch work: it keeps its limits, and requests reclaimed resources in place of real ones. The chart's
 * admission policy says the same in CEL, and one table of cases holds the two together.
 */
public final class BatchConversion {
    /** With a container's name after it: what that requested before. */
    static final String EARLIER_REQUESTS = "requests.ullage.io/";

    private static final String UNCONVERTED = "ullage.io/unconverted";
    private static final List<String> REAL = List.of(Resources.CPU, Resources.MEMORY);

    private BatchConversion() {}

    /** Whether a LimitRange would refuse a pod that requests nothing. */
    public static boolean isForbiddenBy(JsonNode limitRange) {
        return limitRange
                .at("/spec/limits")
                .valueStream()
                .anyMatch(limit -> REAL.stream()
                        .anyMatch(resource -> limit.path("maxLimitRequestRatio").has(resource)
                                || Quantity.parse(limit.path("min")
                                                        .path(resource)
                                                        .asText("0"))
                                                .value()
                                        > 0));
    }

    /** Returns the JSON patch that only says why the pod stays as it is. */
    public static ArrayNode refusalFor(JsonNode pod) {
        return annotate(pod, Map.of(UNCONVERTED, "a LimitRange of its namespace forbids a request of 0"));
    }

    /** Returns the JSON patch for a pod that has had the API server's defaults. */
    public static ArrayNode patchFor(JsonNode pod) {
        ArrayNode patch = JsonNodeFactory.instance.arrayNode();
        Map<String, String> annotations = new HashMap<>(Map.of(PodTemplate.LEVEL, Level.RECLAIMED.label()));
        for (String list : List.of("initContainers", "containers")) {
            JsonNode containers = pod.path("spec").path(list);
            for (int i = 0; i < containers.size(); i++) {
                JsonNode given = containers.get(i).path("resources");
                annotations.put(
                        EARLIER_REQUESTS + containers.get(i).path("name").asText(),
                        "cpu=" + given.at("/requests/cpu").asText() + ",memory="
                                + given.at("/requests/memory").asText());
                add(
                        patch,
                        "/spec/" + list + "/" + i + "/resources",
                        convert(given, list.equals("containers") && i == 0));
            }
        }
        return patch.addAll(annotate(pod, annotations));
    }

    /**
     * @param isFirst the first container asks for a millicore at least, so that the pod goes only where that is lent
     */
    private static ObjectNode convert(JsonNode given, boolean isFirst) {
        ObjectNode resources = given.isObject() ? given.deepCopy() : JsonNodeFactory.instance.objectNode();
        JsonNode requests = given.path("requests");
        if (isFirst || requests.has(Resources.CPU)) {
            long millicores =
                    Quantity.parse(requests.path(Resources.CPU).asText("0")).millis();
            borrow(resources, Resources.RECLAIMED_CPU, Math.max(isFirst ? 1 : 0, millicores));
        }
        if (requests.has(Resources.MEMORY)) {
            borrow(
                    resources,
                    Resources.RECLAIMED_MEMORY,
                    Quantity.parse(requests.get(Resources.MEMORY).asText()).value());
        }
        // A request that is absent would be filled in from the limit or a LimitRange, or refused by a quota.
        REAL.stream()
                .filter(requests::has)
                .forEach(resource -> resources.withObjectProperty("requests").put(resource, "0"));
        return resources;
    }

    /** An extended resource must be whole, and have a limit that equals its request. */
    private static void borrow(ObjectNode resources, String resource, long amount) {
        Stream.of("requests", "limits")
                .forEach(side -> resources.withObjectProperty(side).put(resource, Long.toString(amount)));
    }

    private static ArrayNode annotate(JsonNode pod, Map<String, String> more) {
        ObjectNode annotations = JsonNodeFactory.instance.objectNode();
        pod.at("/metadata/annotations").forEachEntry(annotations::set);
        more.forEach(annotations::put);
        return add(JsonNodeFactory.instance.arrayNode(), "/metadata/annotations", annotations);
    }

    private static ArrayNode add(ArrayNode patch, String path, JsonNode value) {
        patch.addObject().put("op", "add").put("path", path).set("value", value);
        return patch;
    }
}
