package io.ullage.core.lending;

import static java.util.Objects.requireNonNull;

import io.ullage.core.settings.LatencyObjective;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;

/**
 * Requests by how long they took, as a Prometheus histogram counts them.
 *
 * @param countsUpTo by an upper bound in seconds, how many took no longer. The last bound is infinite
 */
public record LatencyBuckets(NavigableMap<Double, Double> countsUpTo) {
    /** Returns the figure for the requests since an earlier scrape. */
    public LatencyFigure since(LatencyBuckets earlier, LatencyObjective objective, long nowNs) {
        NavigableMap<Double, Double> grown = new TreeMap<>(countsUpTo);
        grown.replaceAll((bound, count) -> count - earlier.countsUpTo.getOrDefault(bound, Double.POSITIVE_INFINITY));
        if (grown.values().stream().anyMatch(count -> count < 0)) {
            return new LatencyFigure.Unknown(nowNs, "its histogram was reset");
        }
        double total = grown.lastEntry().getValue();
        if (total == 0) {
            return new LatencyFigure.Unknown(nowNs, "its histogram has counted no request");
        }
        double boundSeconds = objective.bound().toNanos() / 1e9;
        double greatest = Objects.requireNonNullElse(grown.lowerKey(Double.POSITIVE_INFINITY), 0.0);
        double rank = total * objective.percentile() / 100;
        if (boundSeconds > greatest && countWithin(grown, greatest) < rank) {
            return new LatencyFigure.Unknown(
                    nowNs, "the bound is above its histogram's last bucket of " + greatest + " s");
        }
        return new LatencyFigure.Measured(
                nowNs, (long) Math.ceil(secondsAt(grown, rank) * 1e9), 1 - countWithin(grown, boundSeconds) / total);
    }

    /** Within a bucket requests are taken to be spread evenly, and beyond the last to take twice its bound. */
    private static double secondsAt(NavigableMap<Double, Double> buckets, double rank) {
        Map.Entry<Double, Double> below = Map.entry(0.0, 0.0);
        for (Map.Entry<Double, Double> bucket :
                buckets.headMap(Double.POSITIVE_INFINITY).entrySet()) {
            if (bucket.getValue() >= rank) {
                double part = (rank - below.getValue()) / (bucket.getValue() - below.getValue());
                return below.getKey() + part * (bucket.getKey() - below.getKey());
            }
            below = bucket;
        }
        return 2 * below.getKey();
    }

    private static double countWithin(NavigableMap<Double, Double> buckets, double seconds) {
        Map.Entry<Double, Double> below = Objects.requireNonNullElse(buckets.floorEntry(seconds), Map.entry(0.0, 0.0));
        Map.Entry<Double, Double> above = requireNonNull(buckets.higherEntry(seconds));
        double part = (seconds - below.getKey()) / (above.getKey() - below.getKey());
        return below.getValue() + part * (above.getValue() - below.getValue());
    }
}
