package io.ullage.kubernetes.node;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.Maps;
import io.ullage.core.advisor.Headroom;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.quantity.Quantity;
import io.ullage.core.settings.EvictionSettings;
import io.ullage.core.workload.Resources;
import io.ullage.kubeclient.ApiServer;
import io.ullage.kubeclient.Condition;
import io.ullage.kubeclient.Watch;
import java.time.Instant;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Ullage's part of the Node: the reclaimed resources, the taints and the conditions. It goes by what the Node says, not
 * by what was sent.
 */
public final class NodePatcher implements Watch.Listener {
    public static final String AGENT_READY = "UllageAgentReady";
    public static final String SETTINGS_VALID = "UllageSettingsValid";

    private static final String TAINT_PREFIX = "ullage.io/";
    private static final long FALL_SPACING_NS = TimeUnit.SECONDS.toNanos(5);
    private static final long RISE_SPACING_NS = TimeUnit.SECONDS.toNanos(20);

    private final ApiServer api;
    private final String name;
    private final String path;
    private volatile JsonNode seen = MissingNode.getInstance();
    private long patchedNs = System.nanoTime() - RISE_SPACING_NS;

    public NodePatcher(ApiServer api, String name) {
        this.api = api;
        this.name = name;
        path = "/api/v1/nodes/" + name;
    }

    @Override
    public void changed(JsonNode object) {
        seen = object;
    }

    @Override
    public void gone(String uid, String unused) {
        seen = MissingNode.getInstance();
    }

    /** Returns the Node as it was last seen, or a missing node. */
    public JsonNode seen() {
        return seen;
    }

    public boolean isKnown() {
        return !seen.isMissingNode();
    }

    /** Returns the greatest long while it is not known. */
    public long allocatableMemoryBytes() {
        long bytes = Quantity.parse(seen.at("/status/allocatable/memory").asText("0"))
                .value();
        return bytes > 0 ? bytes : Long.MAX_VALUE;
    }

    /** Has the object go when the Node does. */
    public ObjectNode own(ObjectNode object) {
        object.withObjectProperty("metadata")
                .putArray("ownerReferences")
                .addObject()
                .put("apiVersion", "v1")
                .put("kind", "Node")
                .put("name", name)
                .put("uid", seen.at("/metadata/uid").asText());
        return object;
    }

    /**
     * Never less than the pods here have been promised: a kubelet that restarts would fail those that no longer fit.
     *
     * @param promised what the node's batch pods request
     */
    void advertise(Headroom headroom, Headroom promised, long nowNs) {
        Map<String, Long> floors = Map.of(
                Resources.RECLAIMED_CPU, promised.millicores(), Resources.RECLAIMED_MEMORY, promised.memoryBytes());
        Map<String, Long> wanted = Map.of(
                Resources.RECLAIMED_CPU, Math.max(headroom.millicores(), promised.millicores()),
                Resources.RECLAIMED_MEMORY,
                        Math.max(headroom.memoryBytes() / Amounts.MIB * Amounts.MIB, promised.memoryBytes()));
        boolean due = wanted.entrySet().stream().anyMatch(amount -> {
            JsonNode text = seen.at("/status/capacity").path(amount.getKey());
            long shown =
                    text.isMissingNode() ? -1 : Quantity.parse(text.asText()).value();
            return isDue(shown, amount.getValue(), requireNonNull(floors.get(amount.getKey())), nowNs - patchedNs);
        });
        if (due) {
            patchedNs = nowNs;
            setResources(Maps.transformValues(wanted, String::valueOf));
        }
    }

    /** Every patch wakes the scheduler, so a change of less than a twentieth is not worth one. */
    static boolean isDue(long shown, long wanted, long promised, long sinceNs) {
        return shown < promised
                || (Math.abs(wanted - shown) > shown / 20
                        && sinceNs >= (wanted < shown ? FALL_SPACING_NS : RISE_SPACING_NS));
    }

    /** A name that is absent is not checked by the kubelet, as one at zero would be. */
    public void withdraw(String... resources) {
        Map<String, @Nullable String> none = new HashMap<>();
        Arrays.stream(resources).forEach(resource -> none.put(resource, null));
        setResources(none);
    }

    private void setResources(Map<String, ? extends @Nullable String> amounts) {
        ObjectNode patch = ApiServer.object();
        Stream.of("capacity", "allocatable")
                .map(patch.putObject("status")::putObject)
                .forEach(list -> amounts.forEach(list::put));
        seen = api.merge(path + "/status", patch).require("update the resources of the Node");
    }

    /** Leaves the taints of others as they are. After a conflict the next round tries again. */
    void taint(Set<EvictionSettings.Kind> pressures) {
        Set<String> wanted = pressures.stream()
                .map(kind -> TAINT_PREFIX + kind.label() + "-pressure")
                .collect(Collectors.toCollection(TreeSet::new));
        JsonNode node = seen;
        Map<Boolean, List<JsonNode>> byOwner = node.at("/spec/taints")
                .valueStream()
                .collect(Collectors.partitioningBy(
                        taint -> taint.path("key").asText().matches(TAINT_PREFIX + "\\w+-pressure")));
        Set<String> present = requireNonNull(byOwner.get(true)).stream()
                .map(taint -> taint.path("key").asText())
                .collect(Collectors.toSet());
        if (!present.equals(wanted)) {
            ObjectNode patch = ApiServer.object();
            String version = node.at("/metadata/resourceVersion").asText();
            patch.putObject("metadata").put("resourceVersion", version);
            ArrayNode taints = patch.putObject("spec").putArray("taints").addAll(requireNonNull(byOwner.get(false)));
            wanted.forEach(key -> taints.addObject().put("key", key).put("effect", "NoSchedule"));
            ApiServer.Reply reply = api.merge(path, patch);
            seen = reply.status() == 409 ? api.get(path).require("read the Node") : reply.require("taint the Node");
        }
    }

    /** Takes back the reclaimed resources and the taints. */
    public void clear() {
        withdraw(Resources.RECLAIMED_CPU, Resources.RECLAIMED_MEMORY);
        for (int attempt = 0; attempt < 3; attempt++) {
            taint(Set.of());
        }
    }

    /** Writes those of the conditions that the Node does not show yet. */
    public void show(Condition... conditions) {
        setConditions(Stream.of(conditions)
                .filter(condition -> !condition.isShownBy(seen))
                .map(condition -> condition.toJson(Instant.now()))
                .toList());
    }

    public void removeConditions() {
        setConditions(Stream.of(AGENT_READY, SETTINGS_VALID)
                .map(type -> ApiServer.object().put("type", type).put("$patch", "delete"))
                .toList());
    }

    private void setConditions(List<ObjectNode> items) {
        if (!items.isEmpty()) {
            ObjectNode patch = ApiServer.object();
            patch.putObject("status").putArray("conditions").addAll(items);
            seen = api.mergeByName(path + "/status", patch).require("set a condition of the Node");
        }
    }
}
