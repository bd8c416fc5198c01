package io.ullage.katalyst;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.protobuf.ByteString;
import io.ullage.api.katalyst.PodWire;
import io.ullage.core.failure.Failure;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Resources;
import io.ullage.formats.kubernetes.ApiPod;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** The pods that Katalyst's eviction manager shows its plugins. */
final class ActivePods {
    /** What they are needed for. */
    enum Purpose {
        /** Nothing else reports the node's pods. */
        FOLLOW,
        /** Another piece does, but without their priority and grace. */
        RANK,
        NONE
    }

    private final KatalystPodReconciler reconciler;
    private final Purpose purpose;
    private Map<ByteString, Optional<Pod>> read = Map.of();

    ActivePods(KatalystPodReconciler reconciler, Purpose purpose) {
        this.reconciler = reconciler;
        this.purpose = purpose;
    }

    static String uidOf(ByteString pod) {
        return KatalystPods.parse(PodWire.Pod.parser(), pod).getMetadata().getUid();
    }

    void take(List<ByteString> all) {
        if (purpose != Purpose.NONE) {
            reconciler.submitList("active", () -> follow(all));
        }
    }

    /** A list with a pod that cannot be read changes nothing. */
    private void follow(List<ByteString> all) {
        Map<ByteString, Optional<Pod>> before = read;
        read = all.stream()
                .distinct()
                .collect(Collectors.toMap(
                        bytes -> bytes,
                        bytes -> Optional.ofNullable(before.get(bytes)).orElseGet(() -> podOf(bytes))));
        List<Pod> pods = read.values().stream().flatMap(Optional::stream).toList();
        if (purpose == Purpose.FOLLOW) {
            reconciler.replace(pods, pods.stream().map(Pod::uid).collect(Collectors.toSet())::contains);
        } else {
            reconciler.replace(
                    pods.stream().flatMap(pod -> ranked(pod).stream()).toList(), any -> true);
        }
    }

    private Optional<Pod> ranked(Pod pod) {
        return reconciler
                .allocations()
                .find(pod.uid())
                .map(known -> KatalystPods.ranked(known, pod.priority(), pod.grace()));
    }

    /** Returns nothing for a pod that Ullage cannot take. It then counts as unmanaged, and is protected. */
    private static Optional<Pod> podOf(ByteString bytes) {
        PodWire.Pod wire = KatalystPods.parse(PodWire.Pod.parser(), bytes);
        ObjectNode spec = JsonNodeFactory.instance.objectNode();
        for (PodWire.Container container : wire.getSpec().getContainersList()) {
            ObjectNode json = spec.withArrayProperty("containers").addObject().put("name", container.getName());
            var given = container.getResources();
            given.getRequestsMap()
                    .forEach((name, amount) ->
                            json.withObject("/resources/requests").put(name, amount.getText()));
            given.getLimitsMap()
                    .forEach((name, amount) ->
                            json.withObject("/resources/limits").put(name, amount.getText()));
        }
        PodWire.ObjectMeta meta = wire.getMetadata();
        try {
            PodResources demand =
                    PodResources.of(ApiPod.demand(spec).containers(), Resources.NONE, Resources.NONE, Resources.NONE);
            return Optional.of(KatalystPods.ranked(
                    KatalystPods.withoutClaims(KatalystPods.of(
                            meta.getUid(), meta.getNamespace(), meta.getName(), meta.getAnnotationsMap(), demand)),
                    wire.getSpec().getPriority(),
                    wire.getSpec().hasTerminationGracePeriodSeconds()
                            ? Duration.ofSeconds(Math.min(86_400, wire.getSpec().getTerminationGracePeriodSeconds()))
                            : Pod.DEFAULT_GRACE));
        } catch (Failure unsound) {
            return Optional.empty();
        }
    }
}
