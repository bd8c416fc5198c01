package io.ullage.core.hints;

import io.ullage.core.topology.IdSet;
import java.util.List;

/**
 * How much of a resource each zone has.
 *
 * @param straddlers one entry for each unit that is near several zones, and counts once for any of them
 */
@SuppressWarnings("ArrayRecordComponent") // Never changed or compared, and read in the search's inner loop.
public record AmountsByZone(long[] byZone, List<IdSet> straddlers) {
    public static AmountsByZone of(long... byZone) {
        return new AmountsByZone(byZone, List.of());
    }

    /** One unit for each of these sets of zones. An empty one counts nowhere. */
    public static AmountsByZone ofUnits(int zoneCount, List<IdSet> units) {
        long[] byZone = new long[zoneCount];
        units.stream().filter(unit -> unit.size() == 1).forEach(unit -> byZone[unit.first()]++);
        return new AmountsByZone(
                byZone, units.stream().filter(unit -> unit.size() > 1).toList());
    }

    public long in(IdSet zones) {
        long sum = 0;
        for (int zone = zones.first(); zone >= 0; zone = zones.next(zone + 1)) {
            sum += byZone[zone];
        }
        for (int i = 0; i < straddlers.size(); i++) {
            sum += straddlers.get(i).intersects(zones) ? 1 : 0;
        }
        return sum;
    }

    /** The most that each zone can add to a set. */
    long[] ceilings() {
        if (straddlers.isEmpty()) {
            return byZone;
        }
        long[] ceilings = byZone.clone();
        straddlers.forEach(unit -> unit.stream().forEach(zone -> ceilings[zone]++));
        return ceilings;
    }
}
