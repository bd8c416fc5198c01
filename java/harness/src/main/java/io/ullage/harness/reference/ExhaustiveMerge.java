package io.ullage.harness.reference;

import io.ullage.core.settings.PlacementSettings.TopologyPolicy;
import java.util.List;

/** Tries every way of choosing one hint from each list, and keeps the best intersection. Node i is bit i. */
public final class ExhaustiveMerge {
    public static final long ANY = 0;

    /** @param nodes {@link #ANY}, or a mask */
    public record Mask(long nodes, boolean preferred) {}

    private final long allNodes;
    private final long[][] distances;
    private final Mask[][] lists;
    private final int widestNeed;
    private final Mask[] chosen;
    private long best;
    private boolean bestIsPreferred;

    private ExhaustiveMerge(long allNodes, long[][] distances, List<List<Mask>> lists) {
        this.allNodes = allNodes;
        this.distances = distances;
        this.lists = lists.stream().map(list -> list.toArray(Mask[]::new)).toArray(Mask[][]::new);
        widestNeed = lists.stream()
                .mapToInt(list -> list.stream()
                        .filter(hint -> hint.nodes() != ANY)
                        .mapToInt(hint -> Long.bitCount(hint.nodes()))
                        .min()
                        .orElse(0))
                .max()
                .orElse(0);
        chosen = new Mask[lists.size()];
    }

    /**
     * @param distances by node; empty unless the closest nodes are preferred
     * @param lists one for each resource that has an opinion. An empty one cannot be satisfied
     */
    public static Mask merge(TopologyPolicy policy, long allNodes, long[][] distances, List<List<Mask>> lists) {
        if (policy == TopologyPolicy.NONE) {
            return new Mask(ANY, false);
        }
        boolean single = policy == TopologyPolicy.SINGLE_NUMA_NODE;
        var merge = new ExhaustiveMerge(
                allNodes,
                single ? new long[0][] : distances,
                lists.stream()
                        .map(list -> list.isEmpty() ? List.of(new Mask(ANY, false)) : list)
                        .map(list -> single
                                ? list.stream()
                                        .filter(hint -> hint.preferred() && Long.bitCount(hint.nodes()) <= 1)
                                        .toList()
                                : list)
                        .toList());
        merge.choose(0);
        long nodes = merge.best == 0 ? allNodes : merge.best;
        return new Mask(single && nodes == allNodes ? ANY : nodes, merge.bestIsPreferred);
    }

    private void choose(int list) {
        if (list == lists.length) {
            mergeChosen();
            return;
        }
        for (Mask hint : lists[list]) {
            chosen[list] = hint;
            choose(list + 1);
        }
    }

    private void mergeChosen() {
        long nodes = allNodes;
        long first = ANY;
        boolean preferred = true;
        for (Mask hint : chosen) {
            preferred &= hint.preferred();
            if (hint.nodes() != ANY) {
                first = first == ANY ? hint.nodes() : first;
                preferred &= hint.nodes() == first;
                nodes &= hint.nodes();
            }
        }
        if (nodes != 0 && (best == 0 || beatsTheBest(nodes, preferred))) {
            best = nodes;
            bestIsPreferred = preferred;
        }
    }

    private boolean beatsTheBest(long nodes, boolean preferred) {
        if (preferred != bestIsPreferred) {
            return preferred;
        }
        long order = rank(nodes, preferred) - rank(best, preferred);
        order = order != 0 || distances.length == 0 ? order : distance(nodes) - distance(best);
        return order != 0 ? order < 0 : Long.compareUnsigned(nodes, best) < 0;
    }

    private long rank(long nodes, boolean preferred) {
        int size = Long.bitCount(nodes);
        return preferred || size > widestNeed ? size : widestNeed - size;
    }

    /** The sum will do for the mean, since only sets of one size are compared. */
    private long distance(long nodes) {
        long sum = 0;
        for (long from = nodes; from != 0; from &= from - 1) {
            for (long to = nodes; to != 0; to &= to - 1) {
                sum += distances[Long.numberOfTrailingZeros(from)][Long.numberOfTrailingZeros(to)];
            }
        }
        return sum;
    }
}
