package io.ullage.agent.rpc;

import io.ullage.api.v1.ContainerSpec;
import io.ullage.api.v1.NetworkSpec;
import io.ullage.api.v1.PodSpec;
import io.ullage.api.v1.ResourceAmount;
import io.ullage.core.failure.Failure;
import io.ullage.core.workload.ColocationOptions;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.NetworkOptions;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Resources;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/** Pods as they are asked for, to and from the wire. */
public final class PodSpecMapper {
    private static final long MAX_GRACE_MILLIS = TimeUnit.DAYS.toMillis(3650);

    private PodSpecMapper() {}

    static Pod pod(PodSpec spec) {
        PodResources.requireFew(spec.getContainersCount());
        List<Container> containers = spec.getContainersList().stream()
                .map(container -> Container.of(
                        container.getName(),
                        container.getRole().isEmpty()
                                ? Container.Role.APP
                                : Container.Role.labelled(container.getRole()),
                        resources(container.getRequestsList()),
                        resources(container.getLimitsList())))
                .toList();
        return new Pod(
                spec.getUid(),
                spec.getNamespace().isEmpty() ? Pod.DEFAULT_NAMESPACE : spec.getNamespace(),
                spec.getName(),
                spec.getLevel().isEmpty() ? null : Level.labelled(spec.getLevel()),
                spec.getPriority(),
                spec.hasGraceMillis()
                        ? Duration.ofMillis(Math.min(spec.getGraceMillis(), MAX_GRACE_MILLIS))
                        : Pod.DEFAULT_GRACE,
                PodResources.of(
                        containers,
                        resources(spec.getRequestsList()),
                        resources(spec.getLimitsList()),
                        resources(spec.getOverheadList())),
                options(spec.getNetwork()),
                new ColocationOptions(
                        spec.getPool().isEmpty() ? ColocationOptions.DEFAULT_POOL : spec.getPool(),
                        spec.getNumaBound(),
                        spec.hasSuppressionTolerance() ? spec.getSuppressionTolerance() : null));
    }

    private static NetworkOptions options(NetworkSpec network) {
        return new NetworkOptions(
                network.getNamespaceType().isEmpty()
                        ? NetworkOptions.Namespace.ANY
                        : NetworkOptions.Namespace.labelled(network.getNamespaceType()),
                network.getMustAlign(),
                network.hasClassId() ? Integer.toUnsignedLong(network.getClassId()) : null,
                network.getAddressesList());
    }

    private static Resources resources(List<ResourceAmount> amounts) {
        Resources.requireFew(amounts.size());
        return Resources.parse(byResource(amounts));
    }

    public static PodSpec spec(Pod pod) {
        PodSpec.Builder spec = PodSpec.newBuilder()
                .setUid(pod.uid())
                .setNamespace(pod.namespace())
                .setName(pod.name())
                .setLevel(pod.askedLevel() == null ? "" : pod.askedLevel().label())
                .setPriority(pod.priority())
                .setGraceMillis(pod.grace().toMillis())
                .addAllRequests(amounts(pod.resources().requests()))
                .addAllLimits(amounts(pod.resources().limits()))
                .addAllOverhead(amounts(pod.resources().overhead()));
        spec.setPool(pod.colocation().pool()).setNumaBound(pod.colocation().numaBound());
        Optional.ofNullable(pod.colocation().tolerance()).ifPresent(spec::setSuppressionTolerance);
        NetworkOptions options = pod.network();
        spec.getNetworkBuilder()
                .setNamespaceType(options.namespace().label())
                .setMustAlign(options.mustAlign())
                .addAllAddresses(options.addresses());
        Optional.ofNullable(options.classId()).map(Long::intValue).ifPresent(spec.getNetworkBuilder()::setClassId);
        for (Container container : pod.containers()) {
            spec.addContainers(ContainerSpec.newBuilder()
                    .setName(container.name())
                    .setRole(container.role().label())
                    .addAllRequests(amounts(container.requests()))
                    .addAllLimits(amounts(container.limits())));
        }
        return spec.build();
    }

    private static List<ResourceAmount> amounts(Resources resources) {
        return resources.toText().entrySet().stream()
                .map(amount -> ResourceAmount.newBuilder()
                        .setResource(amount.getKey())
                        .setQuantity(amount.getValue())
                        .build())
                .toList();
    }

    public static Map<String, String> byResource(List<ResourceAmount> amounts) {
        return amounts.stream()
                .collect(Collectors.toMap(
                        ResourceAmount::getResource,
                        ResourceAmount::getQuantity,
                        (first, second) -> {
                            throw Failure.badInput(
                                    "one resource is given as both " + first + " and " + second + "; keep one");
                        },
                        TreeMap::new));
    }
}
