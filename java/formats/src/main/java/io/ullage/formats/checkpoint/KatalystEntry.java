package io.ullage.formats.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import io.ullage.core.topology.IdSet;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One container's entry in Katalyst's {@code network_plugin_state}, whose members changed at v0.5.21. */
enum KatalystEntry {
    OLD("katalyst-network-v0.5.12"),
    NEW("katalyst-network-v0.5.21");

    static final String LEVEL_KEY = "katalyst.kubewharf.io/qos_level";

    /** Go orders strings by their bytes, which above U+FFFF is not Java's order. */
    static final Comparator<String> BYTEWISE =
            Comparator.comparing(text -> text.getBytes(UTF_8), Arrays::compareUnsigned);

    private static final String TEXT = "string";
    private static final String MAP = "map[string]string";
    private static final String SET = "machine.CPUSet";

    /** @param optional whether it is left out of the JSON when it is empty, 0 or false */
    private record Member(String json, String go, String type, boolean optional) {}

    private static final List<Member> IDENTITY = List.of(
            new Member("pod_uid", "PodUid", TEXT, true),
            new Member("pod_namespace", "PodNamespace", TEXT, true),
            new Member("pod_name", "PodName", TEXT, true),
            new Member("container_name", "ContainerName", TEXT, true),
            new Member("container_type", "ContainerType", TEXT, true),
            new Member("container_index", "ContainerIndex", "uint64", true));
    private static final List<Member> ROLE =
            List.of(new Member("pod_role", "PodRole", TEXT, true), new Member("pod_type", "PodType", TEXT, true));
    private static final List<Member> MAPS =
            List.of(new Member("labels", "Labels", MAP, false), new Member("annotations", "Annotations", MAP, false));
    private static final List<Member> RATES =
            List.of(new Member("egress", "Egress", "uint32", false), new Member("ingress", "Ingress", "uint32", false));
    private static final List<Member> PLACE =
            List.of(new Member("if_name", "IfName", TEXT, false), new Member("numa_node", "NumaNodes", SET, false));
    private static final List<Member> OLD_MEMBERS =
            join(List.of(IDENTITY, List.of(new Member("ramp_up", "RampUp", "bool", true)), ROLE, RATES, PLACE, MAPS));
    private static final List<Member> NEW_META = join(List.of(
            IDENTITY,
            List.of(new Member("owner_pool_name", "OwnerPoolName", TEXT, true)),
            ROLE,
            MAPS,
            List.of(new Member("qosLevel", "QoSLevel", TEXT, false))));
    private static final List<Member> NEW_REST = join(List.of(
            RATES,
            List.of(new Member("identifier", "Identifier", TEXT, false), new Member("ns_name", "NSName", TEXT, false)),
            PLACE,
            List.of(new Member("net_class_id", "NetClassID", TEXT, false))));

    final String format;

    KatalystEntry(String format) {
        this.format = format;
    }

    private static List<Member> join(List<List<Member>> parts) {
        return parts.stream().flatMap(List::stream).toList();
    }

    static KatalystEntry layoutOf(JsonNode entry) {
        return entry.has("qosLevel") ? NEW : OLD;
    }

    /** As go-spew prints it. */
    String dump(JsonNode entry) {
        return this == OLD
                ? "<*>{" + dump(entry, OLD_MEMBERS) + "}"
                : "<*>{AllocationMeta:(commonstate.AllocationMeta){" + dump(entry, NEW_META) + "} "
                        + dump(entry, NEW_REST) + "}";
    }

    private static String dump(JsonNode entry, List<Member> members) {
        return members.stream()
                .map(member ->
                        member.go() + ":(" + member.type() + ")" + dump(entry.path(member.json()), member.type()))
                .collect(Collectors.joining(" "));
    }

    private static String dump(JsonNode value, String type) {
        return switch (type) {
            case MAP -> dumpMap(value, text -> text.asText(""));
            case SET ->
                value.asText("nil").equals("nil")
                        ? "{Initialed:(bool)false elems:(map[int]struct {})<nil>}"
                        : IdSet.parse(value.asText()).stream()
                                .mapToObj(id -> id + ":{}")
                                .collect(Collectors.joining(
                                        " ", "{Initialed:(bool)true elems:(map[int]struct {})map[", "]}"));
            case TEXT -> value.asText("");
            case "bool" -> Boolean.toString(value.asBoolean());
            default -> value.bigIntegerValue().toString();
        };
    }

    /** As Go's encoder writes it. */
    String json(JsonNode entry) {
        var json = new StringJoiner(",", "{", "}");
        for (Member member : this == OLD ? OLD_MEMBERS : join(List.of(NEW_META, NEW_REST))) {
            JsonNode value = entry.path(member.json());
            String text = switch (member.type()) {
                case MAP -> jsonMap(value, each -> quote(each.asText("")));
                case SET -> quote(value.asText("nil"));
                case TEXT -> quote(value.asText(""));
                default -> dump(value, member.type());
            };
            if (!member.optional() || !List.of("\"\"", "0", "false").contains(text)) {
                json.add(quote(member.json()) + ":" + text);
            }
        }
        return json.toString();
    }

    static String dumpMap(JsonNode map, Function<JsonNode, String> value) {
        return map.isObject()
                ? sorted(map)
                        .map(entry -> entry.getKey() + ":" + value.apply(entry.getValue()))
                        .collect(Collectors.joining(" ", "map[", "]"))
                : "<nil>";
    }

    static String jsonMap(JsonNode map, Function<JsonNode, String> value) {
        return map.isObject()
                ? sorted(map)
                        .map(entry -> quote(entry.getKey()) + ":" + value.apply(entry.getValue()))
                        .collect(Collectors.joining(",", "{", "}"))
                : "null";
    }

    private static Stream<Map.Entry<String, JsonNode>> sorted(JsonNode map) {
        return map.propertyStream().sorted(Map.Entry.comparingByKey(BYTEWISE));
    }

    /** Go also escapes what would be markup in a web page. */
    static String quote(String text) {
        return text.chars()
                .mapToObj(unit -> switch (unit) {
                    case '"', '\\' -> "\\" + (char) unit;
                    case '\n' -> "\\n";
                    case '\r' -> "\\r";
                    case '\t' -> "\\t";
                    default ->
                        unit < ' ' || "<>&\u2028\u2029".indexOf(unit) >= 0
                                ? "\\u%04x".formatted(unit)
                                : String.valueOf((char) unit);
                })
                .collect(Collectors.joining("", "\"", "\""));
    }
}
