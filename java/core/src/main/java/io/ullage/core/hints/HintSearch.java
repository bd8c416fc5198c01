package io.ullage.core.hints;

import io.ullage.core.settings.PlacementSettings;
import io.ullage.core.topology.IdSet;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Arrives at the hint that the kubelet's merge would, in bounded time on any number of zones. For one decision. */
public final class HintSearch {
    private static final int TOO_WIDE = Integer.MAX_VALUE;

    private final int zoneCount;
    private final IdSet allZones;
    private final ZoneSetOrder ranking;
    private final SearchBudget budget = new SearchBudget();

    public HintSearch(int zoneCount, ZoneSetOrder ranking) {
        this.zoneCount = zoneCount;
        this.ranking = ranking;
        allZones = IdSet.below(zoneCount);
    }

    /**
     * Only {@code best-effort} looks further once nothing is preferred, since the others refuse then.
     *
     * @param mixedWidths whether a set is preferred if it is as narrow as the widest need allows
     */
    public Hint merge(List<HintConstraint> needs, PlacementSettings.TopologyPolicy policy, boolean mixedWidths) {
        if (needs.isEmpty()) {
            return new Hint(null, true, false);
        }
        boolean single = policy == PlacementSettings.TopologyPolicy.SINGLE_NUMA_NODE;
        IdSet zones = single ? bestCommon(needs, 1, any -> true) : preferred(needs, mixedWidths);
        if (zones != null) {
            return new Hint(single && zoneCount == 1 ? null : zones, true, budget.isSpent());
        }
        zones = policy == PlacementSettings.TopologyPolicy.BEST_EFFORT ? bestOverlap(needs) : null;
        return new Hint(zones, false, budget.isSpent());
    }

    private @Nullable IdSet preferred(List<HintConstraint> needs, boolean mixedWidths) {
        int[] widths = new int[needs.size()];
        int least = 1;
        int most = zoneCount;
        for (int i = 0; i < widths.length; i++) {
            HintConstraint need = needs.get(i);
            widths[i] = width(need);
            least = Math.max(least, widths[i]);
            boolean isFixed = (need.sockets().isEmpty() && !need.anyWidth()) || widths[i] == TOO_WIDE;
            most = Math.min(most, isFixed ? widths[i] : need.widestPreferred(widths[i]));
        }
        if (mixedWidths) {
            most = Math.min(zoneCount, Math.max(most, least));
        }
        Predicate<IdSet> isPreferred = zones -> {
            boolean byAll = true;
            for (int i = 0; i < widths.length && byAll; i++) {
                byAll = needs.get(i).prefers(zones, widths[i])
                        || (mixedWidths && needs.get(i).sockets().isEmpty());
            }
            return byAll;
        };
        IdSet found = null;
        for (int size = least; size <= most && found == null; size++) {
            found = bestCommon(needs, size, isPreferred);
        }
        return found;
    }

    /** The fewest zones that would do if nothing were in use. */
    public int width(HintConstraint need) {
        List<SetSearch.Bound> bounds = new ArrayList<>();
        for (HintConstraint.ResourceAmounts stock : need.stocks()) {
            bounds.add(new SetSearch.Bound(stock.total().ceilings(), stock.asked()));
        }
        IdSet narrowest = new SetSearch(allZones, bounds, ZoneSetOrder.BY_MASK, budget, zones -> hasTotals(need, zones))
                .narrowest();
        return narrowest == null ? TOO_WIDE : narrowest.size();
    }

    private static boolean hasTotals(HintConstraint need, IdSet zones) {
        for (HintConstraint.ResourceAmounts stock : need.stocks()) {
            if (stock.total().in(zones) < stock.asked()) {
                return false;
            }
        }
        return true;
    }

    /** The best set of this size that every need accepts. */
    private @Nullable IdSet bestCommon(List<HintConstraint> needs, int size, Predicate<IdSet> also) {
        IdSet open = allZones;
        IdSet best = null;
        List<SetSearch.Bound> bounds = new ArrayList<>();
        for (HintConstraint need : needs) {
            open = open.intersect(need.open());
            need.addBounds(bounds, zoneCount);
            for (IdSet group : need.groups()) {
                if ((best == null || !ranking.isByMaskAlone())
                        && group.size() == size
                        && acceptAll(needs, group, need)
                        && also.test(group)) {
                    best = ranking.better(best, group);
                }
            }
        }
        if (open.size() < size) {
            return best;
        }
        Predicate<IdSet> accepts = zones -> acceptAll(needs, zones, null) && also.test(zones);
        return ranking.better(best, new SetSearch(open, bounds, ranking, budget, accepts).best(size));
    }

    @SuppressWarnings("ReferenceEquality") // The very need whose group this is.
    private static boolean acceptAll(List<HintConstraint> needs, IdSet zones, @Nullable HintConstraint known) {
        for (int i = 0; i < needs.size(); i++) {
            if (needs.get(i) != known && !needs.get(i).accepts(zones)) {
                return false;
            }
        }
        return true;
    }

    /** The smallest set that one need accepts. */
    public @Nullable IdSet narrowest(HintConstraint need) {
        List<SetSearch.Bound> bounds = new ArrayList<>();
        need.addBounds(bounds, zoneCount);
        IdSet best = null;
        if (need.isMetBy(need.open())) {
            best = Objects.requireNonNullElse(
                    new SetSearch(need.open(), bounds, ZoneSetOrder.BY_MASK, budget, need::isMetBy).narrowest(),
                    need.open());
        }
        for (IdSet group : need.groups()) {
            if (best == null || group.size() <= best.size()) {
                best = best == null || group.size() < best.size() ? group : ZoneSetOrder.BY_MASK.better(best, group);
            }
        }
        return best;
    }

    /** The width of the widest need is best, then each narrower one, and then each wider. */
    private IdSet bestOverlap(List<HintConstraint> needs) {
        List<HintConstraint> possible = new ArrayList<>();
        int widest = 0;
        for (HintConstraint need : needs) {
            IdSet narrowest = narrowest(need);
            if (narrowest != null) {
                possible.add(need);
                widest = Math.max(widest, narrowest.size());
            }
        }
        List<SetSearch> searches = new ArrayList<>();
        addOverlaps(allZones, possible, searches);
        for (HintConstraint need : possible) {
            List<HintConstraint> others =
                    possible.stream().filter(other -> other.groups().isEmpty()).toList();
            need.groups().forEach(group -> addOverlaps(group, others, searches));
        }
        IdSet best = null;
        for (int rank = 0; rank < zoneCount && widest > 0 && best == null; rank++) {
            for (SetSearch search : searches) {
                best = ranking.better(best, search.best(rank < widest ? widest - rank : rank + 1));
            }
        }
        return best == null ? allZones : best;
    }

    private void addOverlaps(IdSet within, List<HintConstraint> needs, List<SetSearch> searches) {
        if (needs.stream().allMatch(need -> need.isMetBy(need.open()))) {
            searches.add(new NonPreferredMerge(within, needs, budget).search(ranking));
        }
    }
}
