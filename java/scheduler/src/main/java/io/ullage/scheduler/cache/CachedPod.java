package io.ullage.scheduler.cache;

import com.google.common.collect.Interner;
import com.google.common.collect.Interners;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.QosClass;
import io.ullage.core.workload.Resources;
import io.ullage.core.zones.ZoneFit;
import io.ullage.core.zones.ZonePlacement;
import io.ullage.core.zones.ZoneReport;
import io.ullage.formats.kubernetes.PodFingerprints;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A pod that is bound to a node, or is being bound. There is one for every pod of the cluster, so it is small.
 *
 * @param nameHash its part of a fingerprint
 * @param placed what it was prescribed, by zone and resource; null if nothing valid was
 */
public record CachedPod(
        String uid,
        long nameHash,
        Requests requests,
        @Nullable Map<Integer, Map<String, Long>> placed,
        Phase phase) {
    private static final Interner<Requests> SHAPES = Interners.newWeakInterner();

    public enum Phase {
        RESERVED,
        PENDING,
        RUNNING
    }

    /**
     * @param effective all that it requests
     * @param held the part that it takes from the zones of a node of ours
     */
    public record Requests(Map<String, Long> effective, Map<String, Long> held, boolean guaranteed) {}

    public static CachedPod of(String uid, Pod pod, @Nullable ZonePlacement placement, Phase phase) {
        PodResources demand = pod.resources();
        return new CachedPod(
                uid,
                PodFingerprints.hash(pod.namespace(), pod.name()),
                SHAPES.intern(new Requests(
                        demand.names().stream()
                                .collect(Collectors.toUnmodifiableMap(resource -> resource, demand::request)),
                        ZoneFit.heldBy(pod),
                        pod.qosClass() == QosClass.GUARANTEED)),
                placement == null ? null : placement.byZone(demand),
                phase);
    }

    CachedPod in(Phase next) {
        return new CachedPod(uid, nameHash, requests, placed, next);
    }

    /** Whether a fingerprint of the pods with exclusive resources counts it. */
    boolean isExclusiveOn(ZoneReport topology) {
        return requests.guaranteed()
                || requests.effective().keySet().stream()
                        .anyMatch(resource -> Resources.isDevice(resource) && topology.lists(resource));
    }
}
