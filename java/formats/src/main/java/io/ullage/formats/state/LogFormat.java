package io.ullage.formats.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.core.failure.Failure;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.ColocationOptions;
import io.ullage.core.workload.ProcessId;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * An append-only file of records. Each line is a CRC-32C in hexadecimal, a space and one JSON object. The first object
 * gives the format, its version, and the boot in which the file was begun.
 */
public abstract class LogFormat<T> {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final int CHECKSUM_LENGTH = 8;

    /**
     * What could be read.
     *
     * @param bootId null if the header was lost
     * @param damaged whether a line was lost. A last line without its newline was never acknowledged, and does not
     *     count
     */
    public record Contents<T>(@Nullable String bootId, List<T> records, boolean damaged) {}

    private final String name;
    private final int version;

    LogFormat(String name, int version) {
        this.name = name;
        this.version = version;
    }

    abstract void write(T record, ObjectNode json);

    abstract T read(JsonNode json);

    public String header(String bootId) {
        return seal(JSON.createObjectNode()
                .put("format", name)
                .put("version", version)
                .put("bootId", bootId));
    }

    public String line(T record) {
        ObjectNode json = JSON.createObjectNode();
        write(record, json);
        return seal(json);
    }

    /** A whole file. */
    public String text(String bootId, Collection<T> records) {
        return header(bootId) + records.stream().map(this::line).collect(Collectors.joining());
    }

    /** Whether this is such a file, however damaged. */
    public boolean recognises(String text) {
        return text.lines().limit(1).anyMatch(first -> first.contains("\"format\":\"" + name + "\""));
    }

    /** A line's checksum as it stands there, or -1 if it has none. */
    public static long storedChecksum(String line) {
        return line.matches("\\p{XDigit}{8} .*") ? HexFormat.fromHexDigitsToLong(line, 0, CHECKSUM_LENGTH) : -1;
    }

    public static long computedChecksum(String line) {
        return HexFormat.fromHexDigitsToLong(checksum(payload(line)));
    }

    /** A line without its checksum. */
    public static String payload(String line) {
        return line.substring(Math.min(line.length(), CHECKSUM_LENGTH + 1));
    }

    /** Keeps every intact record. Only a file from a newer release is refused. */
    public Contents<T> parse(String file, byte[] bytes) {
        String[] lines = new String(bytes, UTF_8).split("\n", -1);
        String bootId = lines.length > 1 ? bootIdIn(file, lines[0]) : null;
        boolean damaged = bootId == null;
        List<T> records = new ArrayList<>();
        for (int i = 1; i < lines.length - 1; i++) {
            T record = readIntact(lines[i]);
            if (record == null) {
                damaged = true;
            } else {
                records.add(record);
            }
        }
        return new Contents<>(bootId, records, damaged);
    }

    /** Null unless the line is an intact header of this format. */
    public @Nullable String bootIdIn(String file, String line) {
        JsonNode header = unseal(line);
        if (header == null || !header.path("format").asText().equals(name)) {
            return null;
        }
        if (header.path("version").asInt() > version) {
            throw Failure.failed(
                    "%s has format version %d, and this release knows only %d; run the newer release, or its 'ullage restore'"
                            .formatted(file, header.path("version").asInt(), version));
        }
        return header.path("bootId").asText();
    }

    /** Null if the line is damaged. */
    public @Nullable T readIntact(String line) {
        JsonNode json = unseal(line);
        try {
            return json == null ? null : read(json);
        } catch (RuntimeException invalid) {
            return null;
        }
    }

    private static String seal(JsonNode json) {
        String text = json.toString();
        return checksum(text) + " " + text + "\n";
    }

    private static @Nullable JsonNode unseal(String line) {
        String text = payload(line);
        try {
            return line.startsWith(checksum(text) + " ") ? JSON.readTree(text) : null;
        } catch (IOException notJson) {
            return null;
        }
    }

    private static String checksum(String text) {
        var crc = new CRC32C();
        crc.update(text.getBytes(UTF_8));
        return HexFormat.of().toHexDigits((int) crc.getValue());
    }

    static String string(JsonNode json, String name) {
        return json.required(name).asText();
    }

    static long number(JsonNode json, String name) {
        return json.required(name).asLong();
    }

    static <T> List<T> list(JsonNode array, Function<JsonNode, T> read) {
        return array.valueStream().map(read).toList();
    }

    static <K, V> Map<K, V> map(JsonNode object, Function<String, K> key, Function<JsonNode, V> value) {
        Map<K, V> map = new HashMap<>();
        object.forEachEntry((name, member) -> map.put(key.apply(name), value.apply(member)));
        return map;
    }

    static Map<String, String> strings(JsonNode object) {
        return new TreeMap<>(map(object, name -> name, JsonNode::asText));
    }

    static IdSet ids(JsonNode list) {
        return IdSet.parse(list.asText());
    }

    static void writeColocation(ColocationOptions options, ObjectNode parent) {
        parent.put("pool", options.pool()).put("numaBound", options.numaBound()).put("tolerance", options.tolerance());
    }

    static ColocationOptions readColocation(JsonNode parent) {
        return new ColocationOptions(
                parent.path("pool").asText(ColocationOptions.DEFAULT_POOL),
                parent.path("numaBound").asBoolean(),
                parent.hasNonNull("tolerance") ? parent.get("tolerance").asDouble() : null);
    }

    static void writeProcess(ProcessId process, ObjectNode parent) {
        parent.putObject("process").put("pid", process.pid()).put("startTicks", process.startTicks());
    }

    static ProcessId readProcess(JsonNode parent) {
        JsonNode process = parent.required("process");
        return new ProcessId(process.required("pid").asInt(), number(process, "startTicks"));
    }
}
