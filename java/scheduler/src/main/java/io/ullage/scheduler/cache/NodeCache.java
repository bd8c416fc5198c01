package io.ullage.scheduler.cache;

import io.ullage.core.workload.Pod;
import io.ullage.core.zones.ZoneFit;
import io.ullage.core.zones.ZonePlacement;
import io.ullage.core.zones.ZoneReport;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One node's latest report and its pods. Thread-safe. */
public final class NodeCache {
    private static final String INVALID = "invalid node topology data";

    /**
     * What the filter and the score go by.
     *
     * @param zones null if the node has no report, or it cannot be used
     * @param problem why it cannot
     */
    public record View(@Nullable ZoneReport zones, @Nullable String problem) {
        public static final View UNREPORTED = new View(null, null);

        public ZoneFit.Verdict fit(Pod pod, Predicate<String> allocatable) {
            if (problem != null) {
                return ZoneFit.Verdict.refused(INVALID + ": " + problem);
            }
            return zones == null ? ZoneFit.Verdict.ANYWHERE : ZoneFit.of(pod, zones, allocatable);
        }
    }

    private final ZoneCache.Kind kind;
    private final Map<String, CachedPod> pods = new HashMap<>();
    private @Nullable ZoneReport report;
    private @Nullable ZoneCache cache;
    private @Nullable String defect;
    private @Nullable View view;

    public NodeCache(ZoneCache.Kind kind) {
        this.kind = kind;
    }

    /** @param next null if the node has none any more */
    public synchronized void report(@Nullable ZoneReport next) {
        if (next == null) {
            cache = null;
        } else if (report == null || (report.exact() == null) != (next.exact() == null)) {
            cache = ZoneCache.of(kind, next, pods.values());
        }
        report = next;
        view = null;
    }

    /** Why its report cannot be believed, or null once it can again. Returns whether that is news. */
    public synchronized boolean setDefect(@Nullable String why) {
        boolean isNews = !Objects.equals(defect, why);
        defect = why;
        view = isNews ? null : view;
        return isNews;
    }

    public synchronized boolean hasDefect() {
        return defect != null;
    }

    public synchronized boolean isVacant() {
        return report == null && defect == null && pods.isEmpty();
    }

    /** A pod's own entry never counts against it. */
    public synchronized View viewFor(String uid) {
        if (pods.containsKey(uid)) {
            return viewOf(
                    pods.values().stream().filter(pod -> !pod.uid().equals(uid)).toList());
        }
        view = view == null ? viewOf(pods.values()) : view;
        return view;
    }

    private View viewOf(Collection<CachedPod> pods) {
        if (defect != null || report == null || cache == null) {
            return new View(null, defect);
        }
        return cache.view(report, pods)
                .map(zones -> new View(zones, null))
                .orElse(new View(null, "the node has yet to report its latest pods"));
    }

    /** The check and the reservation, as one step. The placement is left out unless the node will honour it. */
    public synchronized ZoneFit.Verdict reserve(String uid, Pod pod) {
        ZoneFit.Verdict verdict = ZoneFit.concerns(pod) ? viewFor(uid).fit(pod, any -> true) : ZoneFit.Verdict.ANYWHERE;
        if (!verdict.fits()) {
            refused();
            return verdict;
        }
        boolean prescribes =
                cache instanceof ExactReservation && !verdict.placement().equals(ZonePlacement.NONE);
        put(CachedPod.of(uid, pod, prescribes ? verdict.placement() : null, CachedPod.Phase.RESERVED));
        return prescribes ? verdict : ZoneFit.Verdict.ANYWHERE;
    }

    public synchronized void put(CachedPod pod) {
        pods.put(pod.uid(), pod);
        view = null;
    }

    /** Ends a reservation, one way or the other. A pod that the watch has seen meanwhile stays as it is. */
    public synchronized void settle(String uid, boolean bound) {
        pods.computeIfPresent(
                uid,
                (unused, pod) ->
                        pod.phase() != CachedPod.Phase.RESERVED ? pod : bound ? pod.in(CachedPod.Phase.PENDING) : null);
        view = null;
    }

    public synchronized void remove(String uid) {
        pods.remove(uid);
        view = null;
    }

    public synchronized void refused() {
        Optional.ofNullable(cache).ifPresent(ZoneCache::refused);
    }

    public synchronized void distrust() {
        Optional.ofNullable(cache).ifPresent(ZoneCache::distrust);
        view = null;
    }

    public synchronized boolean isDirty() {
        return cache != null && cache.isDirty();
    }

    /** Returns whether there may be more room now. */
    public synchronized boolean resync() {
        boolean changed = cache != null && report != null && cache.resync(report, pods.values());
        view = changed ? null : view;
        return changed;
    }
}
