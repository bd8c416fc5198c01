package io.ullage.core.hints;

import io.ullage.core.topology.IdSet;
import java.util.List;
import java.util.stream.Stream;

/**
 * Says which sets of zones one manager would list as hints, without listing them. A set will do if it is one of the
 * {@code groups}, or lies within {@code open}, meets every anchor and has enough of every stock.
 *
 * @param stocks the kubelet merges a copy of the list for each
 * @param anchors the places of what the container must reuse
 * @param groups disjoint sets outside {@code open}, lowest first, that will do only as they are. Only memory has them
 * @param sockets for {@code align-by-socket}, the zones of each socket; otherwise empty
 * @param anyWidth whether it prefers every set that it accepts, and leaves the width to the others
 */
public record HintConstraint(
        List<ResourceAmounts> stocks,
        IdSet open,
        List<IdSet> anchors,
        List<IdSet> groups,
        List<IdSet> sockets,
        boolean anyWidth) {
    /** @param total busy units included. The fewest zones whose total would do is the preferred width */
    public record ResourceAmounts(String resource, long asked, AmountsByZone free, AmountsByZone total) {}

    public HintConstraint(
            List<ResourceAmounts> stocks, IdSet open, List<IdSet> anchors, List<IdSet> groups, List<IdSet> sockets) {
        this(stocks, open, anchors, groups, sockets, false);
    }

    public static HintConstraint ofAnyWidth(ResourceAmounts stock, IdSet open) {
        return new HintConstraint(List.of(stock), open, List.of(), List.of(), List.of(), true);
    }

    public boolean accepts(IdSet zones) {
        return open.containsAll(zones) ? isMetBy(zones) : groups.contains(zones);
    }

    boolean isMetBy(IdSet zones) {
        for (int i = 0; i < stocks.size(); i++) {
            if (stocks.get(i).free().in(zones) < stocks.get(i).asked()) {
                return false;
            }
        }
        for (int i = 0; i < anchors.size(); i++) {
            if (!anchors.get(i).intersects(zones)) {
                return false;
            }
        }
        return true;
    }

    /** The same, for sets that contain all of these zones. */
    public HintConstraint containing(IdSet zones) {
        return new HintConstraint(
                stocks,
                open,
                Stream.concat(anchors.stream(), zones.stream().mapToObj(IdSet::of))
                        .toList(),
                groups.stream().filter(group -> group.containsAll(zones)).toList(),
                sockets,
                anyWidth);
    }

    boolean prefers(IdSet zones, int width) {
        return anyWidth
                || zones.size() == width
                || (!sockets.isEmpty()
                        && sockets.stream().filter(zones::intersects).count() == socketsFor(width));
    }

    /** The size of the largest set that it could prefer. */
    int widestPreferred(int width) {
        return anyWidth
                ? open.size()
                : Math.max(
                        width,
                        socketsFor(width)
                                * sockets.stream().mapToInt(IdSet::size).max().orElse(0));
    }

    private int socketsFor(int width) {
        int zonesPerSocket = Math.max(1, open.size() / Math.max(1, sockets.size()));
        return (width + zonesPerSocket - 1) / zonesPerSocket;
    }

    void addBounds(List<SetSearch.Bound> bounds, int zoneCount) {
        for (int i = 0; i < stocks.size(); i++) {
            bounds.add(new SetSearch.Bound(
                    stocks.get(i).free().ceilings(), stocks.get(i).asked()));
        }
        if (!anchors.isEmpty()) {
            bounds.add(new SetSearch.Bound(
                    AmountsByZone.ofUnits(zoneCount, anchors).ceilings(), anchors.size()));
        }
    }
}
