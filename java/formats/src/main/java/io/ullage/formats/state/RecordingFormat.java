package io.ullage.formats.state;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.core.scene.Cast;
import io.ullage.core.scene.Ground;
import io.ullage.core.scene.Scene;
import io.ullage.core.scene.Tenant;
import io.ullage.core.scene.Use;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Level;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;

/**
 * Scenes. A cast has a line of its own whenever it changes, and a number that its frames repeat, so that a frame is
 * never read against the wrong one.
 */
public final class RecordingFormat extends LogFormat<RecordingFormat.Entry> {
    private static final int USE_FIGURES = 6;

    /** One line. */
    public sealed interface Entry {}

    public record CastEntry(long number, Cast cast) implements Entry {}

    /** A scene without its cast. */
    public record Frame(
            long cast,
            long atMs,
            long unixMs,
            List<Use> uses,
            long strangersMillis,
            SortedMap<Integer, Scene.NodeUse> nodes,
            Scene.Lent lent)
            implements Entry {
        public static Frame of(long cast, Scene scene) {
            return new Frame(
                    cast,
                    scene.atMs(),
                    scene.unixMs(),
                    scene.uses(),
                    scene.strangersMillis(),
                    scene.nodes(),
                    scene.lent());
        }

        public Scene with(Cast its) {
            return new Scene(atMs, unixMs, its, uses, strangersMillis, nodes, lent);
        }
    }

    public RecordingFormat() {
        super("ullage-recording", 1);
    }

    @Override
    void write(Entry entry, ObjectNode json) {
        if (entry instanceof CastEntry cast) {
            writeCast(cast.cast(), json.put("cast", cast.number()));
        } else if (entry instanceof Frame frame) {
            json.put("cast", frame.cast())
                    .put("atMs", frame.atMs())
                    .put("unixMs", frame.unixMs())
                    .put("strangersMillis", frame.strangersMillis())
                    .put("lentMillis", frame.lent().cpuMillis())
                    .put("lentBytes", frame.lent().memoryBytes());
            ObjectNode nodes = json.putObject("nodes");
            frame.nodes()
                    .forEach((node, use) -> nodes.putArray(node.toString())
                            .add(use.protectedMillis())
                            .add(use.totalBytes())
                            .add(use.freeBytes()));
            ArrayNode uses = json.putArray("uses");
            frame.uses()
                    .forEach(use -> uses.add(use.cpuMillis())
                            .add(use.loadMillis())
                            .add(use.stallPermille())
                            .add(use.pinnedBytes())
                            .add(use.cacheBytes())
                            .add(use.memoryStallPermille()));
        }
    }

    private static void writeCast(Cast cast, ObjectNode json) {
        Ground ground = cast.ground();
        json.put("shared", ground.shared().toString())
                .put("lendable", ground.lendable().toString())
                .put("reserved", ground.reserved().toString())
                .put("cpuMillis", ground.cpuMillis())
                .put("memoryBytes", ground.memoryBytes());
        ground.cores().stream().map(IdSet::toString).forEach(json.putArray("cores")::add);
        ObjectNode nodes = json.putObject("nodes");
        ground.nodes().forEach((node, cpus) -> nodes.put(node.toString(), cpus.toString()));
        ArrayNode tenants = json.putArray("workloads");
        for (Tenant tenant : cast.tenants()) {
            writeColocation(
                    tenant.wishes(),
                    tenants.addObject()
                            .put("serial", tenant.serial())
                            .put("uid", tenant.uid())
                            .put("name", tenant.name())
                            .put("level", tenant.level().label())
                            .put("priority", tenant.priority())
                            .put("graceMs", tenant.graceMs())
                            .put("requestMillis", tenant.requestMillis())
                            .put("limitMillis", tenant.limitMillis())
                            .put("requestBytes", tenant.requestBytes()));
        }
    }

    @Override
    Entry read(JsonNode json) {
        long cast = number(json, "cast");
        if (json.has("workloads")) {
            return new CastEntry(
                    cast,
                    new Cast(
                            readGround(json),
                            json.get("workloads")
                                    .valueStream()
                                    .map(RecordingFormat::readTenant)
                                    .toList()));
        }
        JsonNode figures = json.required("uses");
        List<Use> uses = new ArrayList<>(figures.size() / USE_FIGURES);
        for (int at = 0; at < figures.size(); at += USE_FIGURES) {
            uses.add(new Use(
                    figures.required(at).asLong(),
                    figures.required(at + 1).asLong(),
                    figures.required(at + 2).asLong(),
                    figures.required(at + 3).asLong(),
                    figures.required(at + 4).asLong(),
                    figures.required(at + 5).asLong()));
        }
        return new Frame(
                cast,
                number(json, "atMs"),
                number(json, "unixMs"),
                uses,
                number(json, "strangersMillis"),
                byNode(
                        json,
                        use -> new Scene.NodeUse(
                                use.required(0).asLong(),
                                use.required(1).asLong(),
                                use.required(2).asLong())),
                new Scene.Lent(number(json, "lentMillis"), number(json, "lentBytes")));
    }

    private static Ground readGround(JsonNode json) {
        Function<JsonNode, IdSet> cpus = list -> IdSet.parse(list.asText());
        return new Ground(
                cpus.apply(json.required("shared")),
                cpus.apply(json.required("lendable")),
                cpus.apply(json.required("reserved")),
                number(json, "cpuMillis"),
                number(json, "memoryBytes"),
                json.required("cores").valueStream().map(cpus).toList(),
                byNode(json, cpus));
    }

    private static Tenant readTenant(JsonNode json) {
        return new Tenant(
                number(json, "serial"),
                json.required("uid").asText(),
                json.required("name").asText(),
                Level.labelled(json.required("level").asText()),
                json.required("priority").asInt(),
                number(json, "graceMs"),
                readColocation(json),
                number(json, "requestMillis"),
                number(json, "limitMillis"),
                number(json, "requestBytes"));
    }

    private static <T> SortedMap<Integer, T> byNode(JsonNode json, Function<JsonNode, T> read) {
        SortedMap<Integer, T> nodes = new TreeMap<>();
        json.required("nodes")
                .properties()
                .forEach(node -> nodes.put(Integer.valueOf(node.getKey()), read.apply(node.getValue())));
        return nodes;
    }

    private static long number(JsonNode json, String name) {
        return json.required(name).asLong();
    }
}
