package io.ullage.formats.checkpoint;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.core.failure.Failure;
import io.ullage.core.network.NicAccount;
import io.ullage.core.node.Node;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Booking;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Resources;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Katalyst's {@code network_plugin_state}. Its checksum is of the decoded value as go-spew prints it, not of the JSON.
 */
record KatalystNetworkState(JsonNode root, KatalystEntry layout) implements GoCheckpoint {
    static final String FORMAT = "katalyst-network";

    private static final List<String> FIGURES =
            List.of("Capacity", "SysReservation", "Reservation", "Allocatable", "Allocated", "Free");
    private static final String ENTRIES = "pod_entries";

    static boolean recognises(String text) {
        return text.contains("\"" + ENTRIES + "\"") || text.contains("\"egress_state\"");
    }

    /** A file without entries is the same in both layouts. */
    static KatalystNetworkState of(JsonNode root) {
        if (root.required("machineState").valueStream().anyMatch(nic -> !nic.has("egress_state"))) {
            throw Failure.badInput("it is the state of another of Katalyst's plugins");
        }
        Optional<JsonNode> first = entries(root.path(ENTRIES)).findFirst();
        return new KatalystNetworkState(root, first.map(KatalystEntry::layoutOf).orElse(KatalystEntry.NEW));
    }

    private static Stream<JsonNode> entries(JsonNode pods) {
        return pods.valueStream().flatMap(JsonNode::valueStream);
    }

    /** @param layout null for the one that the bookings were imported from, or else the newest */
    static KatalystNetworkState of(List<Allocation> allocations, Node node, @Nullable KatalystEntry layout) {
        ObjectNode root = JSON.createObjectNode().put("policyName", "static");
        ObjectNode nics = root.putObject("machineState");
        ObjectNode pods = root.putObject(ENTRIES);
        List<Booking> bookings =
                allocations.stream().flatMap(each -> each.grant().bookings()).toList();
        for (NicAccount account : node.accounts(bookings)) {
            if (account.nic().defect().isEmpty()) {
                ObjectNode nic = nics.putObject(identifier(account.nic().id()));
                writeFigures(account.egress(), nic.putObject("egress_state"));
                writeFigures(account.ingress(), nic.putObject("ingress_state"));
                nic.putObject(ENTRIES);
            }
        }
        for (Allocation allocation : allocations) {
            allocation.grant().shares().forEach((container, share) -> {
                Booking booking = share.booking();
                if (booking != null) {
                    JsonNode entry = booking.origin() == null
                            ? entryOf(allocation, container, booking, node)
                            : parse(booking.origin());
                    pods.withObjectProperty(allocation.uid()).set(container, entry);
                    if (nics.path(identifier(booking.nic())).get(ENTRIES) instanceof ObjectNode onNic) {
                        onNic.withObjectProperty(allocation.uid()).set(container, entry);
                    }
                }
            });
        }
        return of(root).in(layout);
    }

    private static JsonNode parse(String json) {
        try {
            return JSON.readTree(json);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static String identifier(String nicId) {
        return nicId.replace('/', '-');
    }

    private static void writeFigures(NicAccount.Direction direction, ObjectNode json) {
        long[] figures = {
            direction.capacity(),
            0,
            direction.reservation(),
            direction.allocatable(),
            direction.allocated(),
            direction.free()
        };
        IntStream.range(0, figures.length).forEach(i -> json.put(FIGURES.get(i), figures[i]));
    }

    private static JsonNode entryOf(Allocation allocation, String container, Booking booking, Node node) {
        Pod pod = allocation.pod();
        String level = allocation.level().label() + "_cores";
        int slash = booking.nic().indexOf('/');
        Optional<IdSet> zones = node.nic(booking.nic()).map(node::zonesBeside);
        ObjectNode entry = JSON.createObjectNode()
                .put("pod_uid", pod.uid())
                .put("pod_namespace", pod.namespace())
                .put("pod_name", pod.name())
                .put("container_name", container)
                .put("container_type", "MAIN")
                .put("qosLevel", level)
                .put("egress", booking.egressMbps())
                .put("ingress", booking.ingressMbps())
                .put("identifier", identifier(booking.nic()))
                .put("ns_name", booking.nic().substring(0, Math.max(0, slash)))
                .put("if_name", booking.nic().substring(slash + 1))
                .put(
                        "numa_node",
                        node.zones().nodesOf(zones.orElse(IdSet.EMPTY)).toString())
                .put("net_class_id", Long.toString(node.settings().network().classIdOf(allocation)));
        Stream.of("labels", "annotations").forEach(map -> entry.putObject(map).put(KatalystEntry.LEVEL_KEY, level));
        return entry;
    }

    /** @param other null to keep the layout */
    KatalystNetworkState in(@Nullable KatalystEntry other) {
        JsonNode copy = root.deepCopy();
        KatalystEntry wanted = Objects.requireNonNullElse(other, layout);
        for (JsonNode pods : copy.findValues(ENTRIES)) {
            for (JsonNode entry : entries(pods).toList()) {
                if (wanted == KatalystEntry.NEW && KatalystEntry.layoutOf(entry) != wanted) {
                    JsonNode level = entry.path("annotations").path(KatalystEntry.LEVEL_KEY);
                    ((ObjectNode) entry)
                            .put("qosLevel", level.asText("shared_cores"))
                            .put("identifier", entry.path("if_name").asText());
                }
            }
        }
        return new KatalystNetworkState(copy, wanted);
    }

    @Override
    public long checksum() {
        return root.path("checksum").asLong();
    }

    @Override
    public String dump() {
        Function<JsonNode, String> pods = all -> "(state.PodEntries)"
                + KatalystEntry.dumpMap(all, containers -> KatalystEntry.dumpMap(containers, layout::dump));
        Function<JsonNode, String> figures = json -> FIGURES.stream()
                .map(name -> name + ":(uint32)" + json.path(name).asLong())
                .collect(Collectors.joining(" ", "(state.BandwidthInfo){", "}"));
        return "(*state.NetworkPluginCheckpoint){PolicyName:(string)%s MachineState:(state.NICMap)%s PodEntries:%s Checksum:(checksum.Checksum)0}"
                .formatted(
                        root.path("policyName").asText(),
                        KatalystEntry.dumpMap(
                                root.path("machineState"),
                                nic -> "<*>{EgressState:%s IngressState:%s PodEntries:%s}"
                                        .formatted(
                                                figures.apply(nic.path("egress_state")),
                                                figures.apply(nic.path("ingress_state")),
                                                pods.apply(nic.path(ENTRIES)))),
                        pods.apply(root.path(ENTRIES)));
    }

    /** The file, with the checksum that it should have. */
    String json() {
        Function<JsonNode, String> pods =
                all -> KatalystEntry.jsonMap(all, containers -> KatalystEntry.jsonMap(containers, layout::json));
        Function<JsonNode, String> figures = json -> FIGURES.stream()
                .map(name -> "\"" + name + "\":" + json.path(name).asLong())
                .collect(Collectors.joining(",", "{", "}"));
        return "{\"policyName\":%s,\"machineState\":%s,\"pod_entries\":%s,\"checksum\":%d}"
                .formatted(
                        KatalystEntry.quote(root.path("policyName").asText()),
                        KatalystEntry.jsonMap(
                                root.path("machineState"),
                                nic -> "{\"egress_state\":%s,\"ingress_state\":%s,\"pod_entries\":%s}"
                                        .formatted(
                                                figures.apply(nic.path("egress_state")),
                                                figures.apply(nic.path("ingress_state")),
                                                pods.apply(nic.path(ENTRIES)))),
                        pods.apply(root.path(ENTRIES)),
                        GoCheckpoint.fnv1a(dump()));
    }

    @Override
    public Map<String, String> facts() {
        Map<String, String> facts =
                new HashMap<>(Map.of("policyName", root.path("policyName").asText(), "layout", layout.format));
        root.path("machineState")
                .forEachEntry((id, nic) -> facts.put(
                        id,
                        "%s of %s Mbps free out, %s of %s in"
                                .formatted(
                                        nic.at("/egress_state/Free"),
                                        nic.at("/egress_state/Allocatable"),
                                        nic.at("/ingress_state/Free"),
                                        nic.at("/ingress_state/Allocatable"))));
        return facts;
    }

    @Override
    public List<Checkpoint.Holding> holdings() {
        List<Checkpoint.Holding> holdings = new ArrayList<>();
        root.path(ENTRIES)
                .forEachEntry((uid, pod) ->
                        pod.forEachEntry((container, entry) -> holdings.add(holding(uid, container, entry))));
        return holdings;
    }

    private static Checkpoint.Holding holding(String uid, String container, JsonNode entry) {
        String namespace = entry.path("ns_name").asText("");
        String nic = (namespace.isEmpty() ? "" : namespace + "/")
                + entry.path("if_name").asText();
        var booking = new Booking(
                nic, entry.path("egress").asLong(), entry.path("ingress").asLong(), entry.toString());
        String name = entry.has("pod_name")
                ? entry.path("pod_namespace").asText() + "/"
                        + entry.get("pod_name").asText()
                : null;
        return new Checkpoint.Holding(uid, name, container, Grant.Share.NONE.withBooking(booking), Resources.NONE);
    }
}
