package io.ullage.formats.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import io.ullage.core.failure.Failure;
import io.ullage.core.workload.Allocation;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What the kubelet's and Katalyst's state files share: JSON as Go reads it, and a checksum of the way that Go prints
 * it.
 */
interface GoCheckpoint {
    ObjectMapper JSON = JsonMapper.builder()
            .enable(MapperFeature.ACCEPT_CASE_INSENSITIVE_PROPERTIES)
            .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
            .build();

    long checksum();

    /** The text that the checksum is taken of. */
    String dump();

    Map<String, String> facts();

    List<Checkpoint.Holding> holdings();

    default boolean passesCheck() {
        return checksum() == fnv1a(dump());
    }

    static Checkpoint parse(String name, String text) {
        String lower = text.toLowerCase(Locale.ROOT);
        // By the text and not the tree, so that a file which is cut short is still known for what it is.
        if (KatalystNetworkState.recognises(text)) {
            return read(text, KatalystNetworkState::of, KatalystNetworkState.FORMAT);
        }
        if (lower.contains("\"poddeviceentries\"") || lower.contains("\"registereddevices\"")) {
            return read(text, json -> JSON.convertValue(json, KubeletDeviceState.class), KubeletDeviceState.FORMAT);
        }
        if (lower.contains("\"machinestate\"") && lower.contains("\"policyname\"")) {
            return read(text, json -> JSON.convertValue(json, KubeletMemoryState.class), KubeletMemoryState.FORMAT);
        }
        if (lower.contains("\"defaultcpuset\"")) {
            return read(text, KubeletCpuStateV1::ofEitherLayout, KubeletCpuState.FORMAT);
        }
        throw Failure.badInput(
                name
                        + " is no checkpoint that Ullage knows; give its allocations.log or an export, or the kubelet's cpu_manager_state, memory_manager_state or kubelet_internal_checkpoint, or Katalyst's network_plugin_state");
    }

    private static Checkpoint read(String text, Function<JsonNode, GoCheckpoint> decode, String format) {
        try (JsonParser parser = JSON.createParser(text)) {
            GoCheckpoint state = decode.apply(parser.readValueAsTree());
            boolean endsThere = text.substring((int) parser.currentLocation().getCharOffset())
                    .isBlank();
            String problem =
                    !state.passesCheck() ? "its checksum is wrong" : endsThere ? null : "stray text follows its JSON";
            return new Checkpoint(
                    format, state.checksum(), fnv1a(state.dump()), problem, state.facts(), state.holdings(), List.of());
        } catch (IOException | RuntimeException e) {
            String cause = Failure.describe(e).lines().findFirst().orElse("");
            return new Checkpoint(format, null, null, "it cannot be read: " + cause, Map.of(), List.of(), List.of());
        }
    }

    static String json(GoCheckpoint state) {
        return JSON.valueToTree(state).toString();
    }

    static long fnv1a(String text) {
        int hash = 0x811c9dc5;
        for (byte each : text.getBytes(UTF_8)) {
            hash = (hash ^ (each & 0xff)) * 16_777_619;
        }
        return Integer.toUnsignedLong(hash);
    }

    /** Maps, lists and plain values as Go prints them. A record prints itself. */
    static String print(@Nullable Object value) {
        if (value instanceof Map<?, ?> map) {
            return new TreeMap<>(map)
                    .entrySet().stream()
                            .map(entry -> entry.getKey() + ":" + print(entry.getValue()))
                            .collect(Collectors.joining(" ", "map[", "]"));
        }
        if (value instanceof List<?> list) {
            return list.stream().map(GoCheckpoint::print).collect(Collectors.joining(" ", "[", "]"));
        }
        return Objects.toString(value, "<nil>");
    }

    /** By pod uid and container, what the chosen containers hold. */
    static <T> Map<String, Map<String, T>> byContainer(
            Collection<Allocation> allocations,
            Predicate<Checkpoint.Holding> chosen,
            Function<Checkpoint.Holding, T> value) {
        Map<String, Map<String, T>> entries = new TreeMap<>();
        Checkpoint.holdingsOf(allocations).stream()
                .filter(chosen)
                .forEach(holding -> entries.computeIfAbsent(holding.podUid(), unused -> new TreeMap<>())
                        .put(holding.container(), value.apply(holding)));
        return entries;
    }
}
