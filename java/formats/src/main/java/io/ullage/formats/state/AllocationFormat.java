package io.ullage.formats.state;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Booking;
import io.ullage.core.workload.ColocationOptions;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Device;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.NetworkOptions;
import io.ullage.core.workload.NumaAssignment;
import io.ullage.core.workload.Origin;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Resources;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Admissions and releases, in order. Version 2 added grants, roles and pod-level amounts, and version 3 origins, all of
 * which may be absent. Version 4 added {@code source} and {@code waiting}, for which the namespace and the caveat stood
 * before. Version 5 added {@code inMembersCgroup}.
 */
public final class AllocationFormat extends LogFormat<AllocationFormat.Entry> {
    /** @param allocation what the pod holds from now on; null once it is released */
    public record Entry(String uid, @Nullable Allocation allocation) {
        public static Entry of(Allocation allocation) {
            return new Entry(allocation.uid(), allocation);
        }
    }

    public AllocationFormat() {
        super("ullage-allocations", 5);
    }

    /** What is held after all these entries, by uid. */
    public static Map<String, Allocation> replay(List<Entry> entries) {
        Map<String, Allocation> allocations = new LinkedHashMap<>();
        entries.forEach(entry -> allocations.compute(entry.uid(), (uid, earlier) -> entry.allocation()));
        return allocations;
    }

    @Override
    void write(Entry entry, ObjectNode json) {
        Allocation allocation = entry.allocation();
        json.put("kind", allocation == null ? "released" : "admitted").put("uid", entry.uid());
        if (allocation == null) {
            return;
        }
        Pod pod = allocation.pod();
        Grant grant = allocation.grant();
        json.put("namespace", pod.namespace())
                .put("name", pod.name())
                .put("level", pod.askedLevel() == null ? null : pod.askedLevel().label())
                .put("priority", pod.priority())
                .put("graceMillis", pod.grace().toMillis())
                .put("source", pod.origin().source().label());
        ArrayNode containers = json.putArray("containers");
        for (Container container : pod.containers()) {
            ObjectNode item = containers
                    .addObject()
                    .put("name", container.name())
                    .put("role", container.role().label());
            writeAmounts(container.requests(), item, "requests");
            writeAmounts(container.limits(), item, "limits");
            writeShare(grant.of(container), item);
        }
        writeAmounts(pod.resources().requests(), json, "requests");
        writeAmounts(pod.resources().limits(), json, "limits");
        writeAmounts(pod.resources().overhead(), json, "overhead");
        writeNetwork(pod.network(), json);
        writeOrigin(pod.origin(), json);
        if (!pod.colocation().equals(ColocationOptions.NONE)) {
            writeColocation(pod.colocation(), json);
        }
        grant.reasons().forEach(reason -> json.withArrayProperty("reasons").add(reason));
        if (grant.caveat() != null) {
            json.put("caveat", grant.caveat()).put("waiting", grant.waiting());
        }
        if (allocation.process() != null) {
            writeProcess(allocation.process(), json);
        }
    }

    private static void writeAmounts(Resources amounts, ObjectNode parent, String name) {
        amounts.toText()
                .forEach((resource, text) -> parent.withObjectProperty(name).put(resource, text));
    }

    private static void writeNetwork(NetworkOptions options, ObjectNode parent) {
        if (!options.equals(NetworkOptions.NONE)) {
            ObjectNode json = parent.putObject("network")
                    .put("namespace", options.namespace().label())
                    .put("mustAlign", options.mustAlign())
                    .put("classId", options.classId());
            options.addresses().forEach(json.putArray("addresses")::add);
        }
    }

    private static void writeOrigin(Origin origin, ObjectNode parent) {
        if (!origin.equals(Origin.OWN)) {
            ObjectNode json = parent.putObject("origin")
                    .put("kind", origin.kind().name().toLowerCase(Locale.ROOT))
                    .put("cgroup", origin.cgroup())
                    .put("user", origin.user())
                    .put("inMembersCgroup", origin.inMembersCgroup())
                    .put("binding", origin.numaAssignment().binding());
            origin.assigned()
                    .forEach((container, cpus) ->
                            json.withObjectProperty("pinned").put(container, cpus.toString()));
            origin.numaAssignment().cpus().forEach((container, parts) -> {
                ObjectNode nodes = json.withObjectProperty("prescribed").putObject(container);
                parts.forEach((node, cpus) -> nodes.put(node.toString(), cpus));
            });
        }
    }

    private static Origin readOrigin(JsonNode json, Origin.Source source) {
        Map<String, Map<Integer, Integer>> prescribed =
                map(json.path("prescribed"), name -> name, parts -> map(parts, Integer::valueOf, JsonNode::asInt));
        return new Origin(
                Origin.Kind.valueOf(json.path("kind").asText("own").toUpperCase(Locale.ROOT)),
                json.path("cgroup").textValue(),
                json.hasNonNull("user") ? json.get("user").asInt() : null,
                json.path("inMembersCgroup").asBoolean(),
                map(json.path("pinned"), name -> name, LogFormat::ids),
                new NumaAssignment(prescribed, json.path("binding").asBoolean()),
                source);
    }

    private static Origin.Source readSource(JsonNode json) {
        boolean isNamedByUid = json.path("name").equals(json.path("uid"));
        String before = switch (isNamedByUid ? json.path("namespace").asText() : "") {
            case "imported" -> "import";
            case "recovered" -> "recovery";
            default -> "request";
        };
        return Origin.Source.valueOf(json.path("source").asText(before).toUpperCase(Locale.ROOT));
    }

    private static NetworkOptions readNetwork(JsonNode json) {
        return new NetworkOptions(
                NetworkOptions.Namespace.labelled(json.path("namespace").asText("any")),
                json.path("mustAlign").asBoolean(),
                json.hasNonNull("classId") ? json.get("classId").asLong() : null,
                list(json.path("addresses"), JsonNode::asText));
    }

    private static void writeShare(Grant.Share share, ObjectNode json) {
        if (share.equals(Grant.Share.NONE)) {
            return;
        }
        json.put("cpus", share.cpus().toString())
                .put("memoryNodes", share.memoryNodes().toString());
        Optional.ofNullable(share.booking())
                .ifPresent(booking -> json.putObject("booking")
                        .put("nic", booking.nic())
                        .put("egressMbps", booking.egressMbps())
                        .put("ingressMbps", booking.ingressMbps())
                        .put("origin", booking.origin()));
        for (Grant.Lease lease : share.leases()) {
            ArrayNode devices = json.withArrayProperty("leases")
                    .addObject()
                    .put("resource", lease.resource())
                    .put("answer", lease.answer())
                    .putArray("devices");
            lease.devices()
                    .forEach(device -> devices.addObject()
                            .put("id", device.id())
                            .put("nodes", device.nodes().toString()));
        }
    }

    @Override
    Entry read(JsonNode json) {
        String uid = string(json, "uid");
        if (string(json, "kind").equals("released")) {
            return new Entry(uid, null);
        }
        List<Container> containers = new ArrayList<>();
        Map<String, Grant.Share> shares = new HashMap<>();
        for (JsonNode item : json.required("containers")) {
            String name = string(item, "name");
            containers.add(new Container(
                    name,
                    Container.Role.labelled(item.path("role").asText("app")),
                    amounts(item, "requests"),
                    amounts(item, "limits")));
            shares.put(name, readShare(item));
        }
        var pod = new Pod(
                uid,
                string(json, "namespace"),
                string(json, "name"),
                json.required("level").isNull() ? null : Level.labelled(string(json, "level")),
                json.required("priority").asInt(),
                Duration.ofMillis(number(json, "graceMillis")),
                PodResources.of(
                        containers, amounts(json, "requests"), amounts(json, "limits"), amounts(json, "overhead")),
                readNetwork(json.path("network")),
                readColocation(json),
                readOrigin(json.path("origin"), readSource(json)));
        var grant = new Grant(
                shares,
                list(json.path("reasons"), JsonNode::asText),
                json.path("caveat").textValue(),
                json.path("waiting")
                        .asBoolean(json.path("caveat").asText().startsWith("it runs on the shared pool until")));
        return new Entry(uid, new Allocation(pod, grant, json.has("process") ? readProcess(json) : null));
    }

    private static Resources amounts(JsonNode parent, String name) {
        return Resources.parse(strings(parent.path(name)));
    }

    private static Grant.Share readShare(JsonNode json) {
        return new Grant.Share(
                ids(json.path("cpus")),
                ids(json.path("memoryNodes")),
                list(json.path("leases"), AllocationFormat::readLease),
                json.path("booking").isObject() ? readBooking(json.get("booking")) : null);
    }

    private static Grant.Lease readLease(JsonNode json) {
        List<Device> devices =
                list(json.required("devices"), each -> new Device(string(each, "id"), ids(each.required("nodes"))));
        return new Grant.Lease(
                string(json, "resource"), devices, json.path("answer").textValue());
    }

    private static Booking readBooking(JsonNode json) {
        String origin = json.path("origin").textValue();
        return new Booking(string(json, "nic"), number(json, "egressMbps"), number(json, "ingressMbps"), origin);
    }
}
