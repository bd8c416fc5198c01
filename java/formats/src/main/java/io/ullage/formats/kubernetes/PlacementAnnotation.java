package io.ullage.formats.kubernetes;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.core.failure.Failure;
import io.ullage.core.workload.Pod;
import io.ullage.core.zones.ZonePlacement;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The annotation in which the scheduler prescribes zones to the agent. */
public final class PlacementAnnotation {
    public static final String ANNOTATION = "ullage.io/placement";

    private static final ObjectMapper JSON = new ObjectMapper();

    private PlacementAnnotation() {}

    public static String write(ZonePlacement placement, String podUid, String node) {
        ObjectNode json =
                JSON.createObjectNode().put("version", 1).put("podUid", podUid).put("node", node);
        ObjectNode containers = json.putObject("containers");
        new TreeMap<>(placement.amounts())
                .forEach((container, zones) ->
                        zones.forEach((zone, amounts) -> amounts.forEach((resource, amount) -> containers
                                .withObjectProperty(container)
                                .withObjectProperty("node-" + zone)
                                .put(resource, NrtCodec.text(resource, amount)))));
        return json.toString();
    }

    /** Empty unless it is sound, and is for this pod on this node: a copied manifest brings another's along. */
    public static Optional<ZonePlacement> read(@Nullable String text, Pod pod, String node) {
        try {
            JsonNode json = JSON.readTree(Objects.requireNonNullElse(text, ""));
            if (json.path("version").asInt() != 1
                    || !json.path("podUid").asText().equals(pod.uid())
                    || !json.path("node").asText().equals(node)) {
                return Optional.empty();
            }
            Map<String, Map<Integer, Map<String, Long>>> containers = new HashMap<>();
            json.path("containers")
                    .forEachEntry((container, zones) -> zones.forEachEntry((zone, given) -> {
                        Integer id = NrtCodec.zoneId(zone);
                        if (id == null) {
                            throw Failure.badInput("there is no zone " + zone);
                        }
                        Map<String, Long> amounts = new HashMap<>();
                        given.forEachEntry((resource, amount) ->
                                amounts.put(resource, NrtCodec.amount(resource, amount.asText())));
                        containers
                                .computeIfAbsent(container, unused -> new TreeMap<>())
                                .put(id, amounts);
                    }));
            return Optional.of(new ZonePlacement(containers)).filter(placement -> placement.suits(pod));
        } catch (IOException | Failure unsound) {
            return Optional.empty();
        }
    }
}
