package io.ullage.harness.conformance;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import io.ullage.core.failure.Failure;
import io.ullage.core.node.CpuGroups;
import io.ullage.core.node.CpuPicker;
import io.ullage.core.settings.PlacementSettings;
import io.ullage.core.settings.PlacementSettings.CpuOption;
import io.ullage.core.topology.IdSet;
import io.ullage.formats.checkpoint.Checkpoint;
import io.ullage.formats.yaml.Scalars;
import io.ullage.harness.reference.ExhaustiveMerge;
import io.ullage.harness.reference.ExhaustiveMerge.Mask;
import io.ullage.harness.reference.HintLists;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.IntFunction;

/** The kinds of case about the CPU, memory and topology managers. */
final class PlacementCases {
    private PlacementCases() {}

    static Map<String, Conformance.Kind> kinds(JsonNode topologies) {
        return Map.of(
                "takeByTopology",
                        input -> take(
                                input,
                                topologies.required(input.required("topology").asText())),
                "hintMerge", PlacementCases::merge,
                "cpuCheckpointChecksum", PlacementCases::checksum,
                "memoryCheckpointChecksum", PlacementCases::checksum);
    }

    /** @param rows of CPU, core, socket, NUMA node and L3 cache */
    private static Map<String, ?> take(JsonNode input, JsonNode rows) {
        IntFunction<List<IdSet>> groupedBy = column -> {
            Map<Integer, IdSet> byId = new TreeMap<>();
            rows.forEach(row ->
                    byId.merge(row.get(column).asInt(), IdSet.of(row.get(0).asInt()), IdSet::union));
            return List.copyOf(byId.values());
        };
        var groups = new CpuGroups(
                IdSet.unionOf(groupedBy.apply(0).stream()),
                groupedBy.apply(2),
                groupedBy.apply(3),
                groupedBy.apply(4),
                groupedBy.apply(1));
        String mode = input.path("mode").asText("packed");
        var picker = new CpuPicker(
                groups,
                switch (mode) {
                    case "packed", "spread-numa" -> Set.of();
                    case "packed-l3" -> Set.of(CpuOption.PREFER_ALIGN_CPUS_BY_UNCORECACHE);
                    case "spread-cores" -> Set.of(CpuOption.DISTRIBUTE_CPUS_ACROSS_CORES);
                    default -> throw new IllegalArgumentException("the mode '" + mode + "' is not known");
                });
        IdSet available = IdSet.parse(input.required("available").asText()).intersect(groups.all());
        int count = input.required("count").asInt();
        return Map.of(
                "cpus",
                (mode.equals("spread-numa")
                                ? picker.spread(
                                        available,
                                        count,
                                        input.path("groupSize").asInt(1))
                                : picker.take(available, count))
                        .toString());
    }

    /**
     * These cases are lists of hints, which only the reference has. A property test holds the product to the reference.
     */
    private static Map<String, ?> merge(JsonNode input) {
        List<List<Mask>> lists = input.required("providers")
                .valueStream()
                .flatMap(JsonNode::valueStream)
                .filter(hints -> !hints.isNull())
                .map(hints -> hints.valueStream()
                        .map(hint -> new Mask(
                                HintLists.mask(ids(hint.path("numa"))),
                                hint.path("preferred").asBoolean()))
                        .toList())
                .toList();
        IdSet nodes = ids(input.required("numaNodes"));
        PlacementSettings.TopologyPolicy policy = Scalars.oneOf(PlacementSettings.TopologyPolicy.values())
                .apply(input.required("policy").asText());
        Mask best = ExhaustiveMerge.merge(
                policy,
                HintLists.mask(nodes),
                input.path("preferClosest").asBoolean() ? distances(input.required("distances")) : new long[0][],
                lists);
        return best.nodes() == ExhaustiveMerge.ANY
                ? Map.of("preferred", best.preferred())
                : Map.of(
                        "preferred",
                        best.preferred(),
                        "numa",
                        IdSet.ofWords(new long[] {best.nodes()}).toArray());
    }

    private static long[][] distances(JsonNode matrix) {
        return matrix.valueStream()
                .map(row -> row.valueStream().mapToLong(JsonNode::asLong).toArray())
                .toArray(long[][]::new);
    }

    static IdSet ids(JsonNode list) {
        return IdSet.of(list.valueStream().mapToInt(JsonNode::asInt));
    }

    private static Map<String, ?> checksum(JsonNode input) {
        Checkpoint checkpoint = Checkpoint.parse("the case", input.toString().getBytes(UTF_8));
        return Map.of(
                "checksum",
                Optional.ofNullable(checkpoint.computedChecksum())
                        .orElseThrow(() -> Failure.failed(String.valueOf(checkpoint.problem()))));
    }
}
