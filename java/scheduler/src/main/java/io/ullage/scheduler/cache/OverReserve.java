package io.ullage.scheduler.cache;

import io.ullage.core.zones.ZoneReport;
import io.ullage.formats.kubernetes.PodFingerprints;
import java.util.Collection;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Charges each new pod in every zone, until a report comes whose fingerprint shows that it includes the pod. Another
 * scheduler's pods are charged like our own, and block nothing.
 */
final class OverReserve implements ZoneCache {
    private ZoneReport believed;
    private Set<String> included = Set.of();

    /** The pods that were there when the latest report came. It cannot include a later one of the same name. */
    private Set<String> older;

    private ZoneReport latest;
    private boolean wasRefused;
    private boolean distrusted;

    OverReserve(ZoneReport first, Collection<CachedPod> pods) {
        believed = first;
        latest = first;
        older = uids(pods.stream());
        if (first.fingerprint() == null) {
            included = uids(pods.stream().filter(pod -> pod.phase() == CachedPod.Phase.RUNNING));
        }
        resync(first, pods);
    }

    private static Set<String> uids(Stream<CachedPod> pods) {
        return pods.map(CachedPod::uid).collect(Collectors.toUnmodifiableSet());
    }

    /** A change of policy holds at once. */
    @Override
    public Optional<ZoneReport> view(ZoneReport report, Collection<CachedPod> pods) {
        Map<String, Long> taken = new HashMap<>();
        pods.stream()
                .filter(pod -> !included.contains(pod.uid()))
                .forEach(pod -> pod.requests()
                        .effective()
                        .forEach((resource, amount) -> taken.merge(resource, amount, Long::sum)));
        return distrusted
                ? Optional.empty()
                : Optional.of(report.with(believed.zones()).less(zone -> taken));
    }

    @Override
    public void refused() {
        wasRefused = true;
    }

    @Override
    public void distrust() {
        distrusted = true;
    }

    @Override
    public boolean isDirty() {
        return wasRefused || distrusted;
    }

    /** A publisher may or may not count the pods that are still starting. Those that it leaves out stay charged. */
    @Override
    public boolean resync(ZoneReport report, Collection<CachedPod> pods) {
        if (!report.equals(latest)) {
            latest = report;
            older = uids(pods.stream());
        }
        ZoneReport.Fingerprint fingerprint = report.fingerprint();
        if (fingerprint == null || (report.equals(believed) && !isDirty() && included.containsAll(older))) {
            return false;
        }
        for (Set<CachedPod.Phase> phases : List.of(
                EnumSet.of(CachedPod.Phase.PENDING, CachedPod.Phase.RUNNING), EnumSet.of(CachedPod.Phase.RUNNING))) {
            List<CachedPod> counted = pods.stream()
                    .filter(pod -> phases.contains(pod.phase()) && older.contains(pod.uid()))
                    .toList();
            List<Long> hashes = counted.stream()
                    .filter(pod -> !fingerprint.exclusiveOnly() || pod.isExclusiveOn(report))
                    .map(CachedPod::nameHash)
                    .toList();
            if (PodFingerprints.check(fingerprint.value(), hashes) == PodFingerprints.Check.MATCH) {
                believed = report;
                included = uids(counted.stream());
                wasRefused = false;
                distrusted = false;
                return true;
            }
        }
        return false;
    }
}
