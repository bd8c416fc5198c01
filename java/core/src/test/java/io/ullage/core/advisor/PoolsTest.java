package io.ullage.core.advisor;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.nodesample.Region;
import io.ullage.core.settings.AdvisorSettings;
import io.ullage.core.topology.IdSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PoolsTest {
    private static Map<Region, Integer> required(int... sizes) {
        Map<Region, Integer> required = new LinkedHashMap<>();
        IntStream.range(0, sizes.length).forEach(i -> required.put(Region.share("p" + i, Region.ANY_NODE), sizes[i]));
        return required;
    }

    private static String text(Blocks blocks) {
        return blocks.all().stream()
                .map(block -> String.join("+", block.owners()) + ":" + block.size())
                .collect(Collectors.joining(" "));
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
        # behaviour,             node, size, blocks
        equal sizes share all,   0,    6,    reclaim+pod:6
        a larger one is split,   0,    20,   reclaim+pod:6 pod:14
        a larger holder is,      0,    2,    reclaim:4 reclaim+pod:2
        other nodes stay apart,  1,    6,    reclaim:6 pod:6
        """)
    void joins(String behaviour, int node, int size, String expected) {
        var blocks = new Blocks();
        blocks.join("pod", node, size, blocks.add("reclaim", 0, 6));
        assertThat(text(blocks)).isEqualTo(expected);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
        # behaviour,                   overlap, p0, p1, blocks
        batch gets what is left,       NONE,    4,  2,  p0:4 p1:2 reclaim:10
        and keeps its reserve,         NONE,    20, 10, p0:9 p1:5 reclaim:2
        pools fill what is overlapped, WHOLE,   6,  2,  p0+reclaim:12 p1+reclaim:4
        the spare is spread,           SPARE,   6,  2,  p0:6 p1:2 p0+reclaim:6 p1+reclaim:2
        and is at least the reserve,   SPARE,   24, 8,  p0:10 p1:4 p0+reclaim:2
        """)
    void sizes(String behaviour, AdvisorSettings.Overlap overlap, int first, int second, String expected) {
        assertThat(text(PoolSizes.of(required(first, second), Region.ANY_NODE, 16, 2, overlap)
                        .orElseThrow()))
                .isEqualTo(expected);
    }

    @Test
    void resizingOnePoolMovesNoOther() {
        List<Integer> order = IntStream.range(0, 32).boxed().toList();
        var random = new SplittableRandom(4);
        Map<String, IdSet> before = Map.of();
        for (int round = 0; round < 300; round++) {
            AdvisorSettings.Overlap overlap = AdvisorSettings.Overlap.values()[round / 100];
            Blocks blocks = PoolSizes.of(required(random.nextInt(1, 30), 4, 6), Region.ANY_NODE, 32, 2, overlap)
                    .orElseThrow();
            Map<String, IdSet> after = PoolCpuAssigner.place(blocks, order, before);
            for (String pool : List.of("p0", "p1", "p2")) {
                IdSet had = before.getOrDefault(pool, IdSet.EMPTY);
                assertThat(after.get(pool).intersect(had).size())
                        .isEqualTo(Math.min(had.size(), after.get(pool).size()));
            }
            assertThat(IdSet.unionOf(after.values().stream()).size()).isEqualTo(32);
            before = after;
        }
    }

    @Test
    void katalystsRegulatorRisesByTenAndFallsByTwoEveryHalfMinute() {
        var provision = new Provision();
        AdvisorSettings.Regulation rules = AdvisorSettings.KATALYST.regulation();
        assertThat(provision.regulate(500, 64, 0, rules)).isEqualTo(4);
        assertThat(provision.regulate(23_000, 64, 5000, rules)).isEqualTo(14);
        assertThat(provision.regulate(23_000, 64, 10_000, rules)).isEqualTo(24);
        assertThat(provision.regulate(0, 64, 39_999, rules)).isEqualTo(24);
        assertThat(provision.regulate(0, 64, 40_000, rules)).isEqualTo(22);
    }

    @Test
    void theControllerRestsInsideItsBandAndAddsUpItsStepsOutside() {
        var usage = new PoolSizeController(PoolSizeController.Indicator.USAGE);
        assertThat(usage.next(10, 760)).isEqualTo(10);
        assertThat(usage.next(10, 880)).isBetween(10.95, 10.96);
        assertThat(usage.next(10, 880)).isBetween(11.90, 11.91);
        assertThat(usage.next(12, 8)).isEqualTo(10);
    }
}
