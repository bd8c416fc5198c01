package io.ullage.core.hints;

import io.ullage.core.topology.IdSet;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** The hints of one need as a list, for a topology manager that merges lists. It is bounded on any number of zones. */
public final class HintList {
    private static final int MAX_HINTS = 256;
    private static final int MAX_SETS_OF_A_SIZE = 512;

    private HintList() {}

    /**
     * Every set on up to eight zones. On more: the narrowest, all the zones, and as many narrow ones as there is room
     * for.
     */
    public static List<Hint> of(HintConstraint need, int zoneCount) {
        var search = new HintSearch(zoneCount, ZoneSetOrder.BY_MASK);
        int width = search.width(need);
        Set<IdSet> found = new LinkedHashSet<>();
        Optional.ofNullable(search.narrowest(need)).ifPresent(found::add);
        List<IdSet> sets = List.of(IdSet.EMPTY);
        for (int size = 1; size <= Math.min(zoneCount, 8) && !found.isEmpty() && found.size() < MAX_HINTS - 1; size++) {
            List<IdSet> wider = new ArrayList<>();
            for (IdSet set : sets) {
                for (int zone = set.bound(); zone < zoneCount && wider.size() < MAX_SETS_OF_A_SIZE; zone++) {
                    wider.add(set.union(IdSet.of(zone)));
                }
            }
            sets = wider;
            for (IdSet set : sets) {
                if (found.size() < MAX_HINTS - 1 && need.accepts(set)) {
                    found.add(set);
                }
            }
        }
        if (need.accepts(IdSet.below(zoneCount))) {
            found.add(IdSet.below(zoneCount));
        }
        return found.stream()
                .map(zones -> new Hint(zones, need.prefers(zones, width), false))
                .toList();
    }
}
