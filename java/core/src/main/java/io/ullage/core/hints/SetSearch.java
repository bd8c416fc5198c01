package io.ullage.core.hints;

import io.ullage.core.topology.IdSet;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Finds the best set of a given size, by branch and bound. Sets come in the order of their bit masks, and a branch is
 * left as soon as its richest completion would fall short. With one bound and no ranking it never backtracks.
 */
final class SetSearch {
    /** A condition that every acceptable set meets: its zones' amounts add up to {@code needed} or more. */
    @SuppressWarnings("ArrayRecordComponent") // Never changed or compared.
    record Bound(long[] byZone, long needed) {}

    private final int[] zones;
    private final Bound[] bounds;
    private final ZoneSetOrder ranking;
    private final SearchBudget budget;
    private final Predicate<IdSet> accepts;

    /** {@code richest[k][b][i]} is the most of bound b that k of the first i zones have. Rows are made on demand. */
    private final List<long[][]> richest = new ArrayList<>();

    private final long[] gathered;
    private int[] chosen = {};
    private @Nullable IdSet best;
    private long bestCost;

    SetSearch(IdSet within, List<Bound> bounds, ZoneSetOrder ranking, SearchBudget budget, Predicate<IdSet> accepts) {
        zones = within.toArray();
        this.bounds = bounds.toArray(new Bound[0]);
        this.ranking = ranking;
        this.budget = budget;
        this.accepts = accepts;
        gathered = new long[bounds.size()];
    }

    /** If the effort runs out, the best that was found by then. */
    @Nullable
    IdSet best(int size) {
        while (richest.size() < Math.min(size - 1, zones.length)) {
            addRow();
        }
        chosen = new int[size];
        best = null;
        bestCost = Long.MAX_VALUE;
        extend(0, zones.length, 0);
        return best;
    }

    @Nullable
    IdSet narrowest() {
        IdSet found = null;
        for (int size = 1; size <= zones.length && found == null; size++) {
            found = best(size);
        }
        return found;
    }

    private void addRow() {
        int picks = richest.size() + 1;
        long[][] row = new long[bounds.length][zones.length + 1];
        for (int b = 0; b < bounds.length; b++) {
            for (int i = 0; i < zones.length; i++) {
                row[b][i + 1] =
                        Math.max(row[b][i], richest(picks - 1, b, i) + bounds[b].byZone()[zones[i]]);
            }
        }
        richest.add(row);
    }

    private long richest(int picks, int bound, int below) {
        return picks == 0 ? 0 : richest.get(picks - 1)[bound][below];
    }

    /** Chooses the highest zone that is left to choose, from among the first {@code below}. */
    private void extend(int depth, int below, long cost) {
        int after = chosen.length - depth - 1;
        long floor = cost + ranking.floor(depth, after + 1);
        for (int i = after; i < below && floor < bestCost && budget.spend(1); i++) {
            if (!canSupply(i, after)) {
                continue;
            }
            chosen[depth] = zones[i];
            long next = cost + ranking.alone(zones[i]);
            for (int earlier = 0; earlier < depth; earlier++) {
                next += ranking.pair(zones[i], chosen[earlier]);
            }
            if (after > 0) {
                gather(zones[i], 1);
                extend(depth + 1, i, next);
                gather(zones[i], -1);
            } else if (next < bestCost) {
                offer(next);
            }
        }
    }

    private boolean canSupply(int i, int after) {
        for (int b = 0; b < bounds.length; b++) {
            if (gathered[b] + bounds[b].byZone()[zones[i]] + richest(after, b, i) < bounds[b].needed()) {
                return false;
            }
        }
        return true;
    }

    private void gather(int zone, int sign) {
        for (int b = 0; b < bounds.length; b++) {
            gathered[b] += sign * bounds[b].byZone()[zone];
        }
    }

    private void offer(long cost) {
        IdSet set = IdSet.of(chosen);
        budget.spend(4 * chosen.length);
        if (accepts.test(set)) {
            best = set;
            bestCost = cost;
        }
    }
}
