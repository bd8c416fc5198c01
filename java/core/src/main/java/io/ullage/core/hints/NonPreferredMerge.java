package io.ullage.core.hints;

import io.ullage.core.topology.IdSet;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/**
 * The sets that the kubelet's merge arrives at when nothing is preferred: the intersections of one hint from each list.
 * A set is one if each zone outside it can be left out by some list, and every list still has enough.
 */
final class NonPreferredMerge {
    private static final long WHOLE = 1 << 20;

    private final IdSet arena;
    private final List<HintConstraint> lists = new ArrayList<>();
    private final IdSet[] kept;
    private final SearchBudget budget;

    /** @param within where the intersection must lie. Each of the needs is met by all its open zones together */
    NonPreferredMerge(IdSet within, List<HintConstraint> needs, SearchBudget budget) {
        this.budget = budget;
        arena = needs.stream().map(HintConstraint::open).reduce(within, IdSet::intersect);
        needs.forEach(need -> lists.addAll(Collections.nCopies(need.stocks().size(), need)));
        kept = lists.stream().map(HintConstraint::open).toArray(IdSet[]::new);
    }

    SetSearch search(ZoneSetOrder ranking) {
        return new SetSearch(arena, List.of(bound()), ranking, budget, zones -> canLeaveOut(arena.minus(zones), 0));
    }

    /** Leaving a zone out uses up a share of some list's slack, and there is only one slack a list. */
    private SetSearch.Bound bound() {
        long[] cheapest = new long[arena.bound()];
        Arrays.fill(cheapest, (lists.size() + 1) * WHOLE);
        for (HintConstraint need : lists) {
            HintConstraint.ResourceAmounts stock = need.stocks().get(0);
            long slack = stock.free().in(need.open()) - stock.asked();
            arena.stream().forEach(zone -> {
                long loss = stock.free().byZone()[zone];
                if (loss <= slack) {
                    cheapest[zone] =
                            Math.min(cheapest[zone], loss == 0 ? 0 : (long) ((double) loss / (double) slack * WHOLE));
                }
            });
        }
        return new SetSearch.Bound(
                cheapest, arena.stream().mapToLong(zone -> cheapest[zone]).sum() - lists.size() * WHOLE);
    }

    private boolean canLeaveOut(IdSet zones, int from) {
        int zone = zones.next(from);
        boolean can = zone < 0;
        for (int list = 0; !can && list < kept.length && budget.spend(8 + arena.size() / 2); list++) {
            IdSet before = kept[list];
            kept[list] = before.minus(IdSet.of(zone));
            can = lists.get(list).isMetBy(kept[list]) && canLeaveOut(zones, zone + 1);
            kept[list] = before;
        }
        return can;
    }
}
