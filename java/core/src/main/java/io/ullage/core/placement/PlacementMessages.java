package io.ullage.core.placement;

import io.ullage.core.hints.HintConstraint;
import io.ullage.core.node.Zones;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Resources;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Puts needs into words: what was asked, what each node had, and what would fit. */
final class PlacementMessages {
    private PlacementMessages() {}

    /** @param where the kind of place that was looked for */
    static String describe(List<HintConstraint> needs, Zones zones, String where) {
        int roomiest = IntStream.range(0, zones.count())
                .boxed()
                .max(Comparator.comparingDouble(zone -> coverage(needs, zone)))
                .orElseThrow();
        IdSet zone = IdSet.of(roomiest);
        int id = zones.node(roomiest).id();
        String advice;
        if (stocks(needs).anyMatch(stock -> stock.asked() > 0 && stock.free().in(zone) == 0)) {
            advice = "no node has some of each, so release a pod";
        } else if (coverage(needs, roomiest) >= 1) {
            advice = "node " + id
                    + " has that much, but a prescription, what the pod keeps or reuses, or memory that spans nodes rules it out";
        } else {
            advice = "the most of that which fits on one node is "
                    + amounts(
                            needs, stock -> Math.min(stock.asked(), stock.free().in(zone))) + ", on node " + id;
        }
        return "asks for %s on %s; %s; %s".formatted(asked(needs), where, perNode(needs, zones), advice);
    }

    private static double coverage(List<HintConstraint> needs, int zone) {
        return stocks(needs)
                .filter(stock -> stock.asked() > 0)
                .mapToDouble(stock -> (double) stock.free().in(IdSet.of(zone)) / (double) stock.asked())
                .min()
                .orElse(1);
    }

    static String asked(List<HintConstraint> needs) {
        return amounts(needs, HintConstraint.ResourceAmounts::asked);
    }

    static String perNode(List<HintConstraint> needs, Zones zones) {
        return perNode(needs, zones, zones.all());
    }

    static String perNode(List<HintConstraint> needs, Zones zones, IdSet which) {
        return which.stream()
                .mapToObj(zone -> "node " + zones.node(zone).id() + " has "
                        + amounts(needs, stock -> stock.free().in(IdSet.of(zone))) + " free")
                .collect(Collectors.joining("; "));
    }

    private static Stream<HintConstraint.ResourceAmounts> stocks(List<HintConstraint> needs) {
        return needs.stream().flatMap(need -> need.stocks().stream());
    }

    private static String amounts(List<HintConstraint> needs, ToLongFunction<HintConstraint.ResourceAmounts> amount) {
        return stocks(needs)
                .map(stock -> stock.resource().equals(Resources.CPU)
                                || stock.resource().equals(BandwidthAllocator.NIC)
                        ? Amounts.count(
                                amount.applyAsLong(stock), stock.resource().toUpperCase(Locale.ROOT))
                        : Resources.print(stock.resource(), amount.applyAsLong(stock)) + " of " + stock.resource())
                .collect(Collectors.joining(", "));
    }
}
