package io.ullage.scheduler.cache;

import static java.util.Objects.requireNonNull;

import io.ullage.core.zones.ZoneReport;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Takes from each zone exactly what was prescribed there to the pods that the report does not list. So every report can
 * be adopted at once, and an old one is still safe.
 */
final class ExactReservation implements ZoneCache {
    @Override
    public Optional<ZoneReport> view(ZoneReport report, Collection<CachedPod> pods) {
        ZoneReport.Exact exact = requireNonNull(report.exact());
        List<CachedPod> unlisted = pods.stream()
                .filter(pod -> !exact.accounted().contains(pod.uid()))
                .toList();
        return Optional.of(report.less(zone -> {
            Map<String, Long> taken = new HashMap<>();
            // One that came another way may be in any zone, and so is charged in all.
            unlisted.forEach(pod -> (pod.placed() == null
                            ? pod.requests().held()
                            : pod.placed().getOrDefault(zone, Map.<String, Long>of()))
                    .forEach((resource, amount) -> taken.merge(resource, amount, Long::sum)));
            return taken;
        }));
    }
}
