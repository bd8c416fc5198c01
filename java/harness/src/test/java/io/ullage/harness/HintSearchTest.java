package io.ullage.harness;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.hints.AmountsByZone;
import io.ullage.core.hints.Hint;
import io.ullage.core.hints.HintConstraint;
import io.ullage.core.hints.HintSearch;
import io.ullage.core.hints.ZoneSetOrder;
import io.ullage.core.settings.PlacementSettings.TopologyPolicy;
import io.ullage.core.topology.IdSet;
import io.ullage.harness.reference.ExhaustiveMerge;
import io.ullage.harness.reference.ExhaustiveMerge.Mask;
import io.ullage.harness.reference.HintLists;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The bounded search against the kubelet's exhaustive merge, on seeded machines of up to 8 nodes. */
class HintSearchTest {
    private static final long MAX_MERGES = 1_500_000;

    private static long[] upTo(SplittableRandom random, long[] ceilings) {
        return Arrays.stream(ceilings)
                .map(most -> random.nextInt(3) == 0 ? most : random.nextLong(most + 1))
                .toArray();
    }

    private static HintConstraint.ResourceAmounts stock(
            SplittableRandom random, int zones, int most, boolean straddles) {
        long[] total = random.nextBoolean()
                ? LongStream.generate(() -> most).limit(zones).toArray()
                : random.longs(zones, 0, most + 1).toArray();
        List<IdSet> straddlers = Stream.generate(() -> IdSet.of(random.ints(3, 0, zones)))
                .limit(straddles ? 2 : 0)
                .filter(unit -> unit.size() > 1)
                .toList();
        long asked = 1 + random.nextLong(random.nextBoolean() ? most : most * (zones / 2L + 1));
        return new HintConstraint.ResourceAmounts(
                "any",
                asked,
                new AmountsByZone(
                        upTo(random, total), straddlers.stream().limit(1).toList()),
                new AmountsByZone(total, straddlers));
    }

    private static HintConstraint cpusOrDevices(SplittableRandom random, int zones, boolean cpus) {
        HintConstraint.ResourceAmounts stock = stock(random, zones, cpus ? 8 : 2, !cpus && random.nextInt(4) == 0);
        List<IdSet> anchors =
                random.nextInt(5) == 0 ? List.of(IdSet.of(random.ints(cpus ? 1 : 2, 0, zones))) : List.of();
        List<IdSet> sockets = cpus && zones % 2 == 0 && random.nextInt(4) == 0
                ? IntStream.range(0, zones / 2)
                        .mapToObj(socket -> IdSet.of(2 * socket, 2 * socket + 1))
                        .toList()
                : List.of();
        return new HintConstraint(
                List.of(stock), IdSet.below(zones), anchors, List.of(), sockets, !cpus && random.nextInt(4) == 0);
    }

    private static HintConstraint memory(SplittableRandom random, int zones) {
        List<HintConstraint.ResourceAmounts> stocks = Stream.generate(() -> stock(random, zones, 100, false))
                .limit(random.nextInt(4) == 0 ? 2 : 1)
                .toList();
        Map<Integer, IdSet> byGroup = new HashMap<>();
        IntStream.range(0, zones)
                .forEach(zone ->
                        byGroup.merge(random.nextBoolean() ? -1 : random.nextInt(zones), IdSet.of(zone), IdSet::union));
        IdSet open = Objects.requireNonNullElse(byGroup.remove(-1), IdSet.EMPTY);
        List<IdSet> groups = byGroup.values().stream()
                .filter(group -> stocks.stream().allMatch(stock -> stock.free().in(group) >= stock.asked()))
                .sorted(Comparator.comparingInt(IdSet::bound))
                .toList();
        return new HintConstraint(stocks, open, List.of(), groups, List.of());
    }

    private static long[][] distances(SplittableRandom random, int zones) {
        return IntStream.range(0, zones)
                .mapToObj(from -> IntStream.range(0, zones)
                        .mapToLong(to -> from == to ? 10 : 12 + 10 * random.nextInt(3))
                        .toArray())
                .toArray(long[][]::new);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 5, 6, 7, 8})
    void findsWhatTheKubeletFinds(int zones) {
        Map<String, Integer> outcomes = new HashMap<>();
        for (long seed = 0; seed < Long.getLong("seeds", zones < 7 ? 1500 : 500); seed++) {
            var random = new SplittableRandom(seed * 10 + zones);
            List<HintConstraint> needs = Stream.of(
                            cpusOrDevices(random, zones, true),
                            memory(random, zones),
                            cpusOrDevices(random, zones, false),
                            cpusOrDevices(random, zones, false))
                    .filter(need -> random.nextInt(5) < 3)
                    .toList();
            List<List<Mask>> lists = HintLists.of(needs, zones);
            if (needs.isEmpty()
                    || lists.stream()
                                    .mapToLong(list -> Math.max(1, list.size()))
                                    .reduce(1, (a, b) -> a * b)
                            > MAX_MERGES) {
                continue;
            }
            TopologyPolicy policy = TopologyPolicy.values()[1 + random.nextInt(4) % 3];
            long[][] distances = policy != TopologyPolicy.SINGLE_NUMA_NODE && random.nextInt(3) == 0
                    ? distances(random, zones)
                    : new long[0][];

            Mask expected = ExhaustiveMerge.merge(policy, (1L << zones) - 1, distances, lists);
            Hint found = new HintSearch(zones, new ZoneSetOrder(distances, new long[0])).merge(needs, policy, false);

            boolean admitted = expected.preferred() || policy == TopologyPolicy.BEST_EFFORT;
            assertThat(new Mask(HintLists.mask(found.zones()), found.preferred()))
                    .as("seed %d", seed)
                    .isEqualTo(admitted ? expected : new Mask(ExhaustiveMerge.ANY, false));
            assertThat(found.cutShort()).as("seed %d", seed).isFalse();
            outcomes.merge(expected.preferred() ? "preferred" : admitted ? "misaligned" : "refused", 1, Integer::sum);
        }
        assertThat(outcomes)
                .hasSize(3)
                .allSatisfy((outcome, count) -> assertThat(count).isGreaterThan(20));
    }

    private static HintConstraint even(long asked, long[] free, long total) {
        return new HintConstraint(
                List.of(new HintConstraint.ResourceAmounts(
                        "any",
                        asked,
                        AmountsByZone.of(free),
                        AmountsByZone.of(LongStream.generate(() -> total)
                                .limit(free.length)
                                .toArray()))),
                IdSet.below(free.length),
                List.of(),
                List.of(),
                List.of());
    }

    @Test
    void findsTheOneWideSetAmongHundredsOfNodes() {
        long[] free = IntStream.range(0, 300)
                .mapToLong(zone -> zone % 30 == 29 ? 8 : 7)
                .toArray();

        Hint hint = new HintSearch(300, ZoneSetOrder.BY_MASK)
                .merge(List.of(even(80, free, 8)), TopologyPolicy.RESTRICTED, false);

        assertThat(hint).isEqualTo(new Hint(IdSet.of(IntStream.range(0, 10).map(i -> 30 * i + 29)), true, false));
    }

    @Test
    void saysWhenItWasCutShortAndKeepsTheBestSoFar() {
        HintConstraint need =
                even(20 * 8, LongStream.generate(() -> 8).limit(64).toArray(), 8);

        Hint hint = new HintSearch(64, new ZoneSetOrder(distances(new SplittableRandom(1), 64), new long[0]))
                .merge(List.of(need), TopologyPolicy.RESTRICTED, false);

        assertThat(List.of(hint.cutShort(), hint.preferred(), need.accepts(hint.zones())))
                .containsOnly(true);
    }
}
