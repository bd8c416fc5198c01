package io.ullage.formats.state;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.core.nodesample.NodeInventory;
import io.ullage.core.nodesample.NodeResources;
import io.ullage.core.nodesample.NodeSample;
import io.ullage.core.nodesample.WorkloadInfo;
import io.ullage.core.nodesample.WorkloadUsage;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Level;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;

/**
 * Samples of a node. Its inventory has a line of its own whenever it changes, and a number, stored as {@code cast},
 * that its frames repeat, so that a frame is never read against the wrong one. Version 2 added the cap on batch's
 * disks, which is absent while there is none. Version 3 added the lines of {@link ServiceLines}, and events.
 */
public final class RecordingFormat extends LogFormat<RecordingFormat.Entry> {
    private static final int USE_FIGURES = 6;
    private static final EventFormat EVENTS = new EventFormat();

    /** One line. */
    public sealed interface Entry {}

    public record InventoryEntry(long number, NodeInventory inventory) implements Entry {}

    /** A sample without its inventory. */
    public record Frame(
            long inventory,
            long atMs,
            long unixMs,
            List<WorkloadUsage> uses,
            long unmanagedMillicores,
            SortedMap<Integer, NodeSample.NodeUse> nodes,
            NodeSample.Lent lent)
            implements Entry {
        public static Frame of(long inventory, NodeSample sample) {
            return new Frame(
                    inventory,
                    sample.atMs(),
                    sample.unixMs(),
                    sample.uses(),
                    sample.unmanagedMillicores(),
                    sample.nodes(),
                    sample.lent());
        }

        public NodeSample with(NodeInventory its) {
            return new NodeSample(atMs, unixMs, its, uses, unmanagedMillicores, nodes, lent);
        }
    }

    /** The names of the services, whose readings repeat its number. */
    record ServiceList(long number, List<ServiceLines.Name> names) implements Entry {}

    /** A sample of the services without their names. */
    record ServiceFrame(long list, long unixMs, long spanMs, int omitted, List<Long> figures) implements Entry {}

    /**
     * What the agent logged while it was recorded.
     *
     * @param forMemory whether a workload was ended for want of memory, or would have been by an agent that only
     *     observes
     */
    public record RecordedEvent(Event event, boolean forMemory) implements Entry {}

    public RecordingFormat() {
        super("ullage-recording", 3);
    }

    @Override
    void write(Entry entry, ObjectNode json) {
        if (entry instanceof InventoryEntry inventory) {
            writeInventory(inventory.inventory(), json.put("cast", inventory.number()));
        } else if (entry instanceof ServiceList list) {
            ServiceLines.write(list, json);
        } else if (entry instanceof ServiceFrame frame) {
            ServiceLines.write(frame, json);
        } else if (entry instanceof RecordedEvent recorded) {
            EVENTS.write(
                    recorded.event(),
                    json.put("forMemory", recorded.forMemory()).putObject("event"));
        } else if (entry instanceof Frame frame) {
            json.put("cast", frame.inventory())
                    .put("atMs", frame.atMs())
                    .put("unixMs", frame.unixMs())
                    .put("strangersMillis", frame.unmanagedMillicores())
                    .put("lentMillis", frame.lent().millicores())
                    .put("lentBytes", frame.lent().memoryBytes());
            if (frame.lent().capsDisk()) {
                json.put("lentDiskBytesPerSecond", frame.lent().diskBytesPerSecond());
            }
            ObjectNode nodes = json.putObject("nodes");
            frame.nodes()
                    .forEach((node, use) -> nodes.putArray(node.toString())
                            .add(use.protectedMillicores())
                            .add(use.totalBytes())
                            .add(use.freeBytes()));
            ArrayNode uses = json.putArray("uses");
            frame.uses()
                    .forEach(use -> uses.add(use.millicores())
                            .add(use.loadMillicores())
                            .add(use.stallPermille())
                            .add(use.unreclaimableBytes())
                            .add(use.cacheBytes())
                            .add(use.memoryStallPermille()));
        }
    }

    private static void writeInventory(NodeInventory inventory, ObjectNode json) {
        NodeResources resources = inventory.resources();
        json.put("shared", resources.shared().toString())
                .put("lendable", resources.lendable().toString())
                .put("reserved", resources.reserved().toString())
                .put("cpuMillis", resources.millicores())
                .put("memoryBytes", resources.memoryBytes());
        resources.cores().stream().map(IdSet::toString).forEach(json.putArray("cores")::add);
        ObjectNode nodes = json.putObject("nodes");
        resources.nodes().forEach((node, cpus) -> nodes.put(node.toString(), cpus.toString()));
        ArrayNode workloads = json.putArray("workloads");
        for (WorkloadInfo workload : inventory.workloads()) {
            ObjectNode item = workloads
                    .addObject()
                    .put("serial", workload.serial())
                    .put("uid", workload.uid())
                    .put("name", workload.name())
                    .put("level", workload.level().label())
                    .put("priority", workload.priority())
                    .put("graceMs", workload.graceMs())
                    .put("requestMillis", workload.requestMillicores())
                    .put("limitMillis", workload.limitMillicores())
                    .put("requestBytes", workload.requestBytes());
            writeColocation(workload.options(), item);
        }
    }

    @Override
    Entry read(JsonNode json) {
        if (json.has("event")) {
            return new RecordedEvent(
                    EVENTS.read(json.get("event")), json.path("forMemory").asBoolean());
        }
        if (ServiceLines.recognises(json)) {
            return ServiceLines.read(json);
        }
        long inventory = number(json, "cast");
        if (json.has("workloads")) {
            List<WorkloadInfo> workloads = list(json.get("workloads"), RecordingFormat::readWorkload);
            return new InventoryEntry(inventory, new NodeInventory(readResources(json), workloads));
        }
        JsonNode figures = json.required("uses");
        List<WorkloadUsage> uses = new ArrayList<>(figures.size() / USE_FIGURES);
        for (int at = 0; at < figures.size(); at += USE_FIGURES) {
            uses.add(new WorkloadUsage(
                    figures.required(at).asLong(),
                    figures.required(at + 1).asLong(),
                    figures.required(at + 2).asLong(),
                    figures.required(at + 3).asLong(),
                    figures.required(at + 4).asLong(),
                    figures.required(at + 5).asLong()));
        }
        return new Frame(
                inventory,
                number(json, "atMs"),
                number(json, "unixMs"),
                uses,
                number(json, "strangersMillis"),
                byNode(
                        json,
                        use -> new NodeSample.NodeUse(
                                use.required(0).asLong(),
                                use.required(1).asLong(),
                                use.required(2).asLong())),
                new NodeSample.Lent(
                        number(json, "lentMillis"),
                        number(json, "lentBytes"),
                        json.path("lentDiskBytesPerSecond").asLong(Long.MAX_VALUE)));
    }

    private static NodeResources readResources(JsonNode json) {

        return new NodeResources(
                ids(json.required("shared")),
                ids(json.required("lendable")),
                ids(json.required("reserved")),
                number(json, "cpuMillis"),
                number(json, "memoryBytes"),
                list(json.required("cores"), LogFormat::ids),
                byNode(json, LogFormat::ids));
    }

    private static WorkloadInfo readWorkload(JsonNode json) {
        return new WorkloadInfo(
                number(json, "serial"),
                string(json, "uid"),
                string(json, "name"),
                Level.labelled(string(json, "level")),
                json.required("priority").asInt(),
                number(json, "graceMs"),
                readColocation(json),
                number(json, "requestMillis"),
                number(json, "limitMillis"),
                number(json, "requestBytes"));
    }

    private static <T> SortedMap<Integer, T> byNode(JsonNode json, Function<JsonNode, T> read) {
        return new TreeMap<>(map(json.required("nodes"), Integer::valueOf, read));
    }
}
