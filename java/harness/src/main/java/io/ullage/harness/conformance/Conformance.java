package io.ullage.harness.conformance;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.ullage.cli.output.Terminal;
import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Quantity;
import io.ullage.core.topology.IdSet;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** Compares the members that a case expects with those that Ullage gives. */
public final class Conformance {
    static final ObjectMapper JSON = new ObjectMapper();

    /** Makes the members of a result from a case's input, or refuses it with a {@link Failure}. */
    interface Kind {
        Map<String, ?> run(JsonNode input);
    }

    public record Result(int passed, List<String> failures) {}

    private Conformance() {}

    public static void main(String[] args) {
        try {
            Result result = run(Path.of(args[0]));
            result.failures().forEach(System.out::println);
            System.out.println(result.passed() + " passed, " + result.failures().size() + " failed");
            System.exit(result.failures().isEmpty() ? 0 : 1);
        } catch (IOException | IllegalArgumentException e) {
            Terminal.warn("cannot read the cases: " + Failure.describe(e));
            System.exit(2);
        }
    }

    public static Result run(Path file) throws IOException {
        JsonNode all = JSON.readTree(Files.readAllBytes(file));
        Map<String, Kind> kinds = new HashMap<>(CgroupCases.kinds());
        kinds.putAll(PlacementCases.kinds(all.path("topologies")));
        Map<String, Function<JsonNode, Optional<String>>> wholeKinds = TopologyCases.kinds(all.path("topologies"));
        List<String> failures = new ArrayList<>();
        for (JsonNode each : all.required("cases")) {
            String kind = each.path("kind").asText();
            (kinds.containsKey(kind)
                            ? difference(kinds.get(kind), each)
                            : verdict(
                                    wholeKinds.getOrDefault(
                                            kind, unused -> Optional.of("the kind '" + kind + "' is not known")),
                                    each))
                    .ifPresent(difference ->
                            failures.add("FAILED " + each.path("id").asText() + ": " + difference));
        }
        return new Result(all.get("cases").size() - failures.size(), failures);
    }

    private static Optional<String> difference(Kind kind, JsonNode each) {
        JsonNode expected = each.path("expected");
        JsonNode actual;
        try {
            actual = JSON.valueToTree(kind.run(each.required("input")));
        } catch (Failure refused) {
            actual = JSON.createObjectNode().put("error", true).put("message", refused.getMessage());
        } catch (RuntimeException bug) {
            return Optional.of(bug.toString());
        }
        boolean same = expected.isObject()
                && actual.has("error") == expected.path("error").asBoolean();
        for (Map.Entry<String, JsonNode> member : expected.properties()) {
            same &= normal(member.getKey(), member.getValue())
                    .equals(normal(member.getKey(), actual.path(member.getKey())));
        }
        return same ? Optional.empty() : Optional.of("expected " + expected + ", and got " + actual);
    }

    private static Optional<String> verdict(Function<JsonNode, Optional<String>> kind, JsonNode each) {
        try {
            return kind.apply(each);
        } catch (RuntimeException bug) {
            return Optional.of(bug.toString());
        }
    }

    /** What a member means, whichever way it is spelt. */
    private static Object normal(String name, JsonNode value) {
        if (value.isMissingNode() || value.isNull() || (name.equals("error") && !value.asBoolean())) {
            return "unset";
        }
        return switch (name) {
            case "cpus" -> IdSet.parse(value.asText());
            case "numa" -> PlacementCases.ids(value);
            case "requests" ->
                CgroupCases.amounts(value)
                        .only(resource ->
                                Quantity.parse(value.get(resource).asText()).millis() != 0);
            default -> value.toString();
        };
    }
}
