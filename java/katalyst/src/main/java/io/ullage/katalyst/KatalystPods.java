package io.ullage.katalyst;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import com.google.protobuf.Parser;
import io.ullage.agent.transport.RequestSizeLimiter;
import io.ullage.core.failure.Failure;
import io.ullage.core.workload.ColocationOptions;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.NetworkOptions;
import io.ullage.core.workload.Origin;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Resources;
import io.ullage.formats.manifest.PodTemplate;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Builds pods from Katalyst's messages, which report a container and a resource at a time. */
final class KatalystPods {
    static final String LEVEL = "katalyst.kubewharf.io/qos_level";

    /** Katalyst's plugins pass on an enhancement's pairs at the top level. */
    private static final Map<String, String> LIFTED = Map.of(
            "cpuset_pool", "ullage.io/pool",
            "numa_binding", "ullage.io/numa-bound",
            "suppression_tolerance_rate", "ullage.io/suppression-tolerance");

    private KatalystPods() {}

    /** With no level it is shared, as in Katalyst, whatever its resources. */
    static Pod of(String uid, String namespace, String name, Map<String, String> annotations, PodResources demand) {
        Map<String, String> usual = new HashMap<>(annotations);
        LIFTED.forEach((lifted, own) ->
                Optional.ofNullable(annotations.get(lifted)).ifPresent(value -> usual.putIfAbsent(own, value)));
        return PodTemplate.annotate(
                new Pod(uid, namespace, name, demand.borrows() ? null : Level.SHARED, 0, Pod.DEFAULT_GRACE, demand)
                        .from(Origin.KUBELET),
                usual);
    }

    /** For where Ullage hands out no CPUs: a pod is dedicated there only once it is known to hold some. */
    static Pod withoutClaims(Pod pod) {
        PodResources demand = pod.resources()
                .only(resource -> List.of(
                                Resources.CPU, Resources.MEMORY, Resources.RECLAIMED_CPU, Resources.RECLAIMED_MEMORY)
                        .contains(resource));
        return new Pod(
                pod.uid(),
                pod.namespace(),
                pod.name(),
                pod.askedLevel() == Level.DEDICATED ? null : pod.askedLevel(),
                pod.priority(),
                pod.grace(),
                demand,
                NetworkOptions.NONE,
                new ColocationOptions(
                        pod.colocation().pool(), false, pod.colocation().tolerance()),
                pod.origin());
    }

    /** Only the eviction manager reports these. */
    static Pod ranked(Pod pod, int priority, Duration grace) {
        return new Pod(
                pod.uid(),
                pod.namespace(),
                pod.name(),
                pod.askedLevel(),
                priority,
                grace,
                pod.resources(),
                pod.network(),
                pod.colocation(),
                pod.origin());
    }

    static <T extends Message> T parse(Parser<T> parser, ByteString bytes) {
        try {
            RequestSizeLimiter.requireLight(parser.parseFrom(ByteString.EMPTY).getDescriptorForType(), bytes);
            return parser.parseFrom(bytes);
        } catch (InvalidProtocolBufferException e) {
            throw Failure.badInput("the request holds a pod that cannot be read: " + e.getMessage());
        }
    }
}
