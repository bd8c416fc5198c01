package io.ullage.scheduler.cache;

import io.ullage.core.zones.ZoneReport;
import java.util.Collection;
import java.util.Optional;

/** One node's zones, less what its latest report may not show yet. It is used under that node's lock. */
public interface ZoneCache {
    /** The implementations. */
    enum Kind {
        /** For a node of ours. Any other gets {@link #OVER_RESERVE}. */
        EXACT,
        OVER_RESERVE,
        DISCARD_RESERVED,
        PASSTHROUGH
    }

    /** Empty while the node cannot be checked. */
    Optional<ZoneReport> view(ZoneReport report, Collection<CachedPod> pods);

    /** The filter has refused the node. */
    default void refused() {}

    /** A pod has come or gone whose needs are not known. */
    default void distrust() {}

    /** Whether it waits for a report that it can believe. */
    default boolean isDirty() {
        return false;
    }

    /** Called now and then. Returns whether the view may have changed. */
    default boolean resync(ZoneReport report, Collection<CachedPod> pods) {
        return false;
    }

    static ZoneCache of(Kind kind, ZoneReport first, Collection<CachedPod> pods) {
        return switch (kind) {
            case EXACT -> first.exact() == null ? new OverReserve(first, pods) : new ExactReservation();
            case OVER_RESERVE -> new OverReserve(first, pods);
            case DISCARD_RESERVED ->
                (report, all) -> Optional.of(report)
                        .filter(unused -> all.stream().noneMatch(pod -> pod.phase() == CachedPod.Phase.RESERVED));
            case PASSTHROUGH -> (report, all) -> Optional.of(report);
        };
    }
}
