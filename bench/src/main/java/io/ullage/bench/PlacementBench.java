package io.ullage.bench;

import static java.util.Objects.requireNonNull;

import io.ullage.bench.Target.Figure;
import io.ullage.core.hints.AmountsByZone;
import io.ullage.core.hints.Hint;
import io.ullage.core.hints.HintConstraint;
import io.ullage.core.hints.HintSearch;
import io.ullage.core.hints.ZoneSetOrder;
import io.ullage.core.settings.PlacementSettings.TopologyPolicy;
import io.ullage.core.topology.IdSet;
import io.ullage.harness.reference.ExhaustiveMerge;
import io.ullage.harness.reference.HintLists;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.runner.RunnerException;

/** The search for a container that needs CPUs, memory and a device, against the kubelet's way to the same hint. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
public class PlacementBench {
    private static final int CPUS_PER_NODE = 16;
    private static final long BYTES_PER_NODE = 64L << 30;

    /** How many nodes the container needs. */
    @Param({"1", "2"})
    public int width;

    private List<HintConstraint> onEight;
    private List<HintConstraint> onSixtyFour;

    @Setup
    public void prepare() {
        onEight = needs(8);
        onSixtyFour = needs(64);
        Hint found = eight();
        if (!found.preferred()
                || !sixtyFour().preferred()
                || HintLists.mask(found.zones()) != reference().nodes()) {
            throw new IllegalStateException("the search and the reference disagree");
        }
    }

    /**
     * Half of each resource is in use, unevenly, and no node is tied to another. Only the last nodes have room for all
     * three, so the search cannot stop early.
     */
    private List<HintConstraint> needs(int nodes) {
        IntPredicate isRoomy = node -> node >= nodes - 2;
        return List.of(
                need(nodes, CPUS_PER_NODE, node -> isRoomy.test(node) || node % 3 == 0 ? 12 : 4),
                need(nodes, BYTES_PER_NODE, node -> BYTES_PER_NODE / 4 * (isRoomy.test(node) || node % 3 == 1 ? 3 : 1)),
                need(nodes, 4, node -> isRoomy.test(node) || node % 3 == 2 ? 3 : 1));
    }

    private HintConstraint need(int nodes, long perNode, IntToLongFunction free) {
        var stock = new HintConstraint.ResourceAmounts(
                "any",
                width * perNode * 3 / 4,
                AmountsByZone.of(IntStream.range(0, nodes).mapToLong(free).toArray()),
                AmountsByZone.of(LongStream.generate(() -> perNode).limit(nodes).toArray()));
        return new HintConstraint(List.of(stock), IdSet.below(nodes), List.of(), List.of(), List.of());
    }

    @Benchmark
    public Hint eight() {
        return new HintSearch(8, ZoneSetOrder.BY_MASK).merge(onEight, TopologyPolicy.RESTRICTED, false);
    }

    @Benchmark
    public Hint sixtyFour() {
        return new HintSearch(64, ZoneSetOrder.BY_MASK).merge(onSixtyFour, TopologyPolicy.RESTRICTED, false);
    }

    @Benchmark
    public ExhaustiveMerge.Mask reference() {
        return ExhaustiveMerge.merge(TopologyPolicy.RESTRICTED, 0xff, new long[0][], HintLists.of(onEight, 8));
    }

    static List<Figure> run(boolean quick) throws RunnerException {
        Map<String, Double> ns = Jmh.mediansNs(PlacementBench.class, "width", quick);
        List<Figure> figures = new ArrayList<>();
        for (String width : List.of("1", "2")) {
            double eight = requireNonNull(ns.get("eight" + width));
            double sixtyFour = requireNonNull(ns.get("sixtyFour" + width));
            double reference = requireNonNull(ns.get("reference" + width));
            figures.add(Target.MERGE_OVER_SEARCH.measured(
                    reference / eight, "%s wide: %.1f ms against %.1f us", width, reference / 1e6, eight / 1e3));
            figures.add(Target.SEARCH_64_OVER_8.measured(
                    sixtyFour / eight, "%s wide: %.1f us against %.1f", width, sixtyFour / 1e3, eight / 1e3));
        }
        return figures;
    }
}
