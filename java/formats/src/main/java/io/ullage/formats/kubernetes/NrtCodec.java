package io.ullage.formats.kubernetes;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.core.failure.Failure;
import io.ullage.core.node.Node;
import io.ullage.core.quantity.Quantity;
import io.ullage.core.settings.PlacementSettings;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Resources;
import io.ullage.core.zones.ZoneReport;
import io.ullage.core.zones.ZoneReportBuilder;
import io.ullage.formats.yaml.Scalars;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** NodeResourceTopology objects. Both versions are read, and v1alpha2 is written. */
public final class NrtCodec {
    public static final String GROUP = "topology.node.k8s.io";
    public static final String PLURAL = "noderesourcetopologies";
    public static final String PATH = "/apis/" + GROUP + "/v1alpha2/" + PLURAL;

    private static final String POLICY = "topologyManagerPolicy";
    private static final String SCOPE = "topologyManagerScope";
    private static final String MAX_NODES = "topologyManagerMaxNUMANodes";
    private static final String FINGERPRINT = "nodeTopologyPodsFingerprint";
    private static final String METHOD = "nodeTopologyPodsFingerprintMethod";
    private static final String EXCLUSIVE_ONLY = "with-exclusive-resources";
    private static final String ALLOCATOR = "ullage.io/allocator";
    private static final String ACCOUNTED = "ullage.io/accountedPods";
    private static final String PLACES_MEMORY = "ullage.io/placesMemory";
    private static final String CPU_UNIT = "ullage.io/cpuUnit";
    private static final String VALID_UNTIL = "ullage.io/validUntil";
    private static final Pattern ZONE = Pattern.compile("node-([1-5]?\\d|6[0-3])");
    private static final Pattern LEGACY = Pattern.compile("(SingleNUMANode|Restricted|BestEffort)(Container|Pod)Level");

    private NrtCodec() {}

    /** Fails on an object that cannot be believed. An attribute with a bad value is passed over, as upstream does. */
    public static ZoneReport read(JsonNode object) {
        if (!object.path("zones").isArray()) {
            throw Failure.badInput("it has no list of zones");
        }
        Map<String, String> attributes = attributes(object);
        SortedMap<Integer, ZoneReport.Zone> zones = new TreeMap<>();
        for (JsonNode zone : object.get("zones")) {
            Integer id = zoneId(zone.path("name").asText());
            if (id != null && zone.path("type").asText().equals("Node") && zones.put(id, zone(id, zone)) != null) {
                throw Failure.badInput("it has node-" + id + " twice");
            }
        }
        String annotated = object.path("metadata")
                .path("annotations")
                .path(GROUP + "/fingerprint")
                .textValue();
        ZoneReport.Fingerprint fingerprint = attributes.containsKey(FINGERPRINT)
                ? new ZoneReport.Fingerprint(attributes.get(FINGERPRINT), EXCLUSIVE_ONLY.equals(attributes.get(METHOD)))
                : annotated == null ? null : new ZoneReport.Fingerprint(annotated, false);
        return new ZoneReport(
                rules(object.path("topologyPolicies").path(0).asText(), attributes),
                List.copyOf(zones.values()),
                fingerprint,
                "1".equals(attributes.get(ALLOCATOR)) ? exact(attributes) : null);
    }

    private static Map<String, String> attributes(JsonNode object) {
        return object.path("attributes")
                .valueStream()
                .collect(Collectors.toMap(
                        each -> each.path("name").asText(),
                        each -> each.path("value").asText(),
                        (first, last) -> last));
    }

    /** When an agent of ours would have renewed it at the latest. Empty for other publishers. */
    public static Optional<Instant> validUntil(JsonNode object) {
        return Optional.ofNullable(attributes(object).get(VALID_UNTIL)).map(NrtCodec::instant);
    }

    private static Instant instant(String text) {
        try {
            return Instant.parse(text);
        } catch (DateTimeParseException e) {
            throw Failure.badInput(VALID_UNTIL + " is not a time");
        }
    }

    static @Nullable Integer zoneId(String name) {
        Matcher id = ZONE.matcher(name);
        return id.matches() ? Integer.valueOf(id.group(1)) : null;
    }

    private static ZoneReport.Zone zone(int id, JsonNode zone) {
        Map<String, ZoneReport.Stock> stocks = new HashMap<>();
        for (JsonNode resource : zone.path("resources")) {
            String name = resource.path("name").asText().intern();
            long capacity = amount(name, resource.path("capacity").asText("0"));
            long allocatable = amount(name, resource.path("allocatable").asText("0"));
            long available = amount(name, resource.path("available").asText("0"));
            stocks.put(name, new ZoneReport.Stock(capacity, allocatable, available));
        }
        Map<Integer, Long> costs = new HashMap<>();
        zone.path("costs")
                .forEach(cost -> Optional.ofNullable(zoneId(cost.path("name").asText()))
                        .ifPresent(to -> costs.put(to, cost.path("value").asLong())));
        return new ZoneReport.Zone(id, Map.copyOf(stocks), Map.copyOf(costs));
    }

    static long amount(String resource, String text) {
        long amount = Resources.NONE.with(resource, Quantity.parse(text)).amount(resource);
        if (amount < 0) {
            throw Failure.badInput("it has " + text + " of " + resource);
        }
        return amount;
    }

    static String text(String resource, long amount) {
        return (resource.equals(Resources.CPU) ? Quantity.ofMillis(amount) : Quantity.ofBytes(amount)).toString();
    }

    private static ZoneReport.Rules rules(String legacy, Map<String, String> attributes) {
        Matcher parts = LEGACY.matcher(legacy);
        String legacyPolicy = parts.matches() ? parts.group(1).toLowerCase(Locale.ROOT) : "none";
        Function<Predicate<String>, Optional<PlacementSettings.TopologyPolicy>> policy =
                isMeant -> Arrays.stream(PlacementSettings.TopologyPolicy.values())
                        .filter(each -> isMeant.test(PlacementSettings.label(each)))
                        .findFirst();
        String scope = attributes.getOrDefault(SCOPE, "");
        String most = attributes.getOrDefault(MAX_NODES, "");
        return new ZoneReport.Rules(
                policy.apply(label -> label.equals(attributes.get(POLICY)))
                        .or(() -> policy.apply(label -> label.replace("-", "").equals(legacyPolicy)))
                        .orElseThrow(),
                scope.equals("pod")
                        || (!scope.equals("container")
                                && parts.matches()
                                && parts.group(2).equals("Pod")),
                most.matches("[2-9]|[1-9]\\d{1,8}")
                        ? Math.min(1024, Integer.parseInt(most))
                        : ZoneReport.Rules.DEFAULTS.maxNumaNodes());
    }

    private static ZoneReport.Exact exact(Map<String, String> attributes) {
        return new ZoneReport.Exact(
                Arrays.stream(attributes.getOrDefault(ACCOUNTED, "").split(",", -1))
                        .filter(uid -> !uid.isEmpty())
                        .collect(Collectors.toUnmodifiableSet()),
                Boolean.parseBoolean(attributes.get(PLACES_MEMORY)),
                Scalars.integer(attributes.getOrDefault(CPU_UNIT, "1"), 1, 64));
    }

    /** A node's own report. The amounts, the pods that they account for and the fingerprint are of one moment. */
    public static ZoneReport describe(Node node, Collection<Allocation> allocations) {
        ZoneReport zones = ZoneReportBuilder.of(node, allocations);
        String fingerprint = PodFingerprints.of(allocations.stream()
                .map(each ->
                        PodFingerprints.hash(each.pod().namespace(), each.pod().name()))
                .toList());
        // A node that hands out nothing refuses nothing, whatever its policy.
        return new ZoneReport(
                zones.exact() == null ? ZoneReport.Rules.DEFAULTS : zones.rules(),
                zones.zones(),
                new ZoneReport.Fingerprint(fingerprint, false),
                zones.exact());
    }

    public static ObjectNode write(String node, ZoneReport topology, Instant validUntil) {
        ObjectNode object = JsonNodeFactory.instance
                .objectNode()
                .put("apiVersion", GROUP + "/v1alpha2")
                .put("kind", "NodeResourceTopology");
        object.putObject("metadata").put("name", node);
        ArrayNode attributes = object.putArray("attributes");
        BiConsumer<String, Object> attribute =
                (name, value) -> attributes.addObject().put("name", name).put("value", value.toString());
        attribute.accept(POLICY, PlacementSettings.label(topology.rules().policy()));
        attribute.accept(SCOPE, topology.rules().podScope() ? "pod" : "container");
        attribute.accept(MAX_NODES, topology.rules().maxNumaNodes());
        attribute.accept(VALID_UNTIL, validUntil);
        Optional.ofNullable(topology.fingerprint()).ifPresent(fingerprint -> {
            attribute.accept(FINGERPRINT, fingerprint.value());
            attribute.accept(METHOD, fingerprint.exclusiveOnly() ? EXCLUSIVE_ONLY : "all");
        });
        Optional.ofNullable(topology.exact()).ifPresent(exact -> {
            attribute.accept(ALLOCATOR, 1);
            attribute.accept(ACCOUNTED, String.join(",", new TreeSet<>(exact.accounted())));
            attribute.accept(PLACES_MEMORY, exact.placesMemory());
            attribute.accept(CPU_UNIT, exact.cpuUnit());
        });
        ArrayNode zones = object.putArray("zones");
        topology.zones().forEach(zone -> write(zone, zones.addObject()));
        return object;
    }

    private static void write(ZoneReport.Zone zone, ObjectNode json) {
        ArrayNode costs =
                json.put("name", "node-" + zone.id()).put("type", "Node").putArray("costs");
        new TreeMap<>(zone.costs())
                .forEach((to, cost) ->
                        costs.addObject().put("name", "node-" + to).put("value", cost));
        ArrayNode resources = json.putArray("resources");
        new TreeMap<>(zone.resources())
                .forEach((name, stock) -> resources
                        .addObject()
                        .put("name", name)
                        .put("capacity", text(name, stock.capacity()))
                        .put("allocatable", text(name, stock.allocatable()))
                        .put("available", text(name, stock.available())));
    }
}
