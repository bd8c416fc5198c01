package io.ullage.core.hints;

import io.ullage.core.topology.IdSet;
import org.jspecify.annotations.Nullable;

/** Orders sets of one size: by distance, then by load, each if it is given, and then by value as a bit mask. */
public final class ZoneSetOrder {
    public static final ZoneSetOrder BY_MASK = new ZoneSetOrder(new long[0][], new long[0]);

    /** Above any sum of loads. */
    private static final long PER_DISTANCE = 1 << 24;

    private final long[][] distances;
    private final long[] loads;
    private final long leastAlone;
    private final long leastPair;

    /** @param loads in thousandths. Either may be empty */
    public ZoneSetOrder(long[][] distances, long[] loads) {
        this.distances = distances;
        this.loads = loads;
        long alone = Long.MAX_VALUE;
        long pair = Long.MAX_VALUE;
        int zones = Math.max(distances.length, loads.length);
        for (int zone = 0; zone < zones; zone++) {
            alone = Math.min(alone, alone(zone));
            for (int other = 0; other < zone; other++) {
                pair = Math.min(pair, pair(zone, other));
            }
        }
        leastAlone = zones > 0 ? alone : 0;
        leastPair = zones > 1 ? pair : 0;
    }

    boolean isByMaskAlone() {
        return distances.length == 0 && loads.length == 0;
    }

    long alone(int zone) {
        return (loads.length == 0 ? 0 : loads[zone])
                + (distances.length == 0 ? 0 : distances[zone][zone] * PER_DISTANCE);
    }

    long pair(int zone, int other) {
        return distances.length == 0 ? 0 : (distances[zone][other] + distances[other][zone]) * PER_DISTANCE;
    }

    /** The least that it can cost to add {@code more} zones to {@code chosen} ones. */
    long floor(int chosen, int more) {
        return more * leastAlone + ((long) chosen * more + (long) more * (more - 1) / 2) * leastPair;
    }

    /** The better of two sets of one size, either of which may be missing. */
    @Nullable
    IdSet better(@Nullable IdSet one, @Nullable IdSet other) {
        if (one == null || other == null) {
            return one == null ? other : one;
        }
        long difference = cost(one) - cost(other);
        return difference < 0 || (difference == 0 && one.isLowerMaskThan(other)) ? one : other;
    }

    private long cost(IdSet zones) {
        long cost = 0;
        for (int zone = zones.first(); zone >= 0; zone = zones.next(zone + 1)) {
            cost += alone(zone);
            for (int other = zones.next(zone + 1); other >= 0; other = zones.next(other + 1)) {
                cost += pair(zone, other);
            }
        }
        return cost;
    }
}
