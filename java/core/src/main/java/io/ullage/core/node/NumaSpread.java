package io.ullage.core.node;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Divides a request among the fewest NUMA nodes that can share it evenly, so as to leave all of them most alike. */
final class NumaSpread {
    /** Trying every choice costs 3^nodes. Beyond this, only the nodes with the most room are tried. */
    private static final int EXHAUSTIVE_NODES = 8;

    /** @param node its place in the list of free CPUs */
    record NodeShare(int node, int cpus) {}

    private final int[] free;
    private final int count;
    private final int group;
    private double bestScore = Double.MAX_VALUE;
    private @Nullable List<NodeShare> best;

    NumaSpread(int[] free, int count, int group) {
        this.free = free.clone();
        this.count = count;
        this.group = group;
    }

    static int ceilDiv(int amount, int divisor) {
        return (amount + divisor - 1) / divisor;
    }

    /** The helpings, in the order in which they are taken; empty if it cannot be done evenly. */
    Optional<List<NodeShare>> choose(int groupsPerNode) {
        List<Integer> all = IntStream.range(0, free.length).boxed().toList();
        int most = Math.min(count / group, free.length);
        for (int width = ceilDiv(count / group, groupsPerNode); width <= most && best == null; width++) {
            choices(all, width).forEach(this::tryNodes);
        }
        return Optional.ofNullable(best);
    }

    private void tryNodes(List<Integer> nodes) {
        int base = count / nodes.size() / group * group;
        if (nodes.stream().anyMatch(node -> free[node] < base)) {
            return;
        }
        List<Integer> roomy =
                nodes.stream().filter(node -> free[node] >= base + group).toList();
        if (base * nodes.size() == count) {
            deal(nodes, base, List.of());
            return;
        }
        int widest = free.length > EXHAUSTIVE_NODES
                ? Math.min(roomy.size(), (count - base * nodes.size()) / group)
                : roomy.size();
        for (int width = widest; width >= 1; width--) {
            choices(roomy, width).forEach(takers -> deal(nodes, base, takers));
        }
    }

    /** Gives each node its base, deals the remainder round the takers, and keeps the result if it is the best yet. */
    private void deal(List<Integer> nodes, int base, List<Integer> takers) {
        int[] left = free.clone();
        List<NodeShare> helpings = new ArrayList<>();
        for (int node : nodes) {
            helpings.add(new NodeShare(node, base));
            left[node] -= base;
        }
        int remainder = count - base * nodes.size();
        if (takers.stream().mapToInt(node -> left[node] / group * group).sum() < remainder) {
            return;
        }
        for (int turn = 0; remainder > 0; turn++) {
            int node = takers.get(turn % takers.size());
            if (left[node] >= group) {
                helpings.add(new NodeShare(node, group));
                left[node] -= group;
                remainder -= group;
            }
        }
        double score = deviation(left);
        if (score < bestScore) {
            bestScore = score;
            best = helpings;
        }
    }

    /** Rounded where the kubelet rounds, so that ties fall the same way. */
    private static double deviation(int[] values) {
        double mean = Math.round(Arrays.stream(values).average().orElseThrow() * 1000) / 1000.0;
        double variance = Arrays.stream(values)
                .mapToDouble(value -> (value - mean) * (value - mean))
                .average()
                .orElseThrow();
        return Math.round(Math.sqrt(variance) * 1000) / 1000.0;
    }

    private Stream<List<Integer>> choices(List<Integer> nodes, int width) {
        if (free.length > EXHAUSTIVE_NODES) {
            return Stream.of(nodes.stream()
                    .sorted(Comparator.comparingInt(node -> -free[node]))
                    .limit(width)
                    .sorted()
                    .toList());
        }
        if (width == 0) {
            return Stream.of(List.of());
        }
        return IntStream.rangeClosed(0, nodes.size() - width)
                .boxed()
                .flatMap(first -> choices(nodes.subList(first + 1, nodes.size()), width - 1)
                        .map(rest -> Stream.concat(Stream.of(nodes.get(first)), rest.stream())
                                .toList()));
    }
}
