package io.ullage.katalyst;

import io.ullage.api.katalyst.ResourceWire;
import io.ullage.core.failure.Failure;
import io.ullage.core.node.Node;
import io.ullage.core.quantity.Quantity;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.NumaAssignment;
import io.ullage.core.workload.Origin;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Resources;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** What a request for one resource of one container makes of its pod. */
final class ResourceRequests {
    private ResourceRequests() {}

    /** As in Katalyst, an init container gets nothing. */
    static boolean getsNothing(ResourceWire.ResourceRequest request) {
        return request.getContainerType() == ResourceWire.ContainerType.INIT
                || request.getContainerType() == ResourceWire.ContainerType.EPHEMERAL;
    }

    /** Fails on a bad request, whether or not the container gets anything. */
    static Pod podAfter(ResourceWire.ResourceRequest request, Resource resource, @Nullable Pod present, Node node) {
        Resources asked = amount(request, resource);
        var alone = new Container(request.getContainerName(), Container.Role.APP, asked, Resources.NONE);
        Pod fresh = KatalystPods.of(
                request.getPodUid(),
                request.getPodNamespace(),
                request.getPodName(),
                request.getAnnotationsMap(),
                PodResources.of(alone));
        boolean isMain = request.getContainerType() == ResourceWire.ContainerType.MAIN;
        // A sidecar runs on the main container's CPUs and NIC.
        if (!isMain
                && (resource == Resource.BANDWIDTH
                        || (resource == Resource.CPU && fresh.askedLevel() == Level.DEDICATED))) {
            asked = Resources.NONE;
        } else if (resource == Resource.CPU && fresh.askedLevel() == Level.DEDICATED) {
            asked = asked.with(Resources.CPU, Quantity.ofMillis((asked.millicores() + 999) / 1000 * 1000));
        }
        List<Container> containers = new ArrayList<>(present == null ? List.of() : present.containers());
        Optional<Container> earlier = containers.stream()
                .filter(each -> each.name().equals(alone.name()))
                .findFirst();
        Resources requests = asked.orElse(earlier.map(Container::requests).orElse(Resources.NONE));
        int index = isMain ? 0 : earlier.map(containers::indexOf).orElse(containers.size());
        earlier.ifPresent(containers::remove);
        containers.add(
                index,
                new Container(alone.name(), Container.Role.APP, requests, requests.only(Resources.BANDWIDTH::equals)));
        Pod pod = fresh.asking(
                present != null && present.isBatch() ? Level.RECLAIMED : fresh.askedLevel(),
                PodResources.of(containers, Resources.NONE, Resources.NONE, Resources.NONE));
        return (present == null ? pod : KatalystPods.ranked(pod, present.priority(), present.grace()))
                .from(Origin.ofKubelet(Map.of(), numaAssignment(request, pod, present, node)));
    }

    private static Resources amount(ResourceWire.ResourceRequest request, Resource resource) {
        if (request.getResourceRequestsCount() != 1
                || !resource.covers(Resources.ullageName(
                        request.getResourceRequestsMap().keySet().iterator().next()))) {
            throw Failure.badInput("a request to this plugin holds exactly one amount, of " + resource.wireName);
        }
        Map.Entry<String, Double> amount =
                request.getResourceRequestsMap().entrySet().iterator().next();
        if (!(amount.getValue() >= 0 && amount.getValue() < 1e16)) {
            throw Failure.badInput(amount.getValue() + " is not an amount of " + amount.getKey());
        }
        return Resources.NONE.withParsed(
                amount.getKey(),
                BigDecimal.valueOf(amount.getValue())
                        .setScale(amount.getKey().equals(Resources.CPU) ? 3 : 0, RoundingMode.CEILING)
                        .toPlainString());
    }

    /** The topology manager's choice is binding. A sidecar with none goes where the main container is. */
    private static NumaAssignment numaAssignment(
            ResourceWire.ResourceRequest request, Pod pod, @Nullable Pod present, Node node) {
        Map<String, Map<Integer, Integer>> nodes = new HashMap<>(
                present == null ? Map.of() : present.origin().numaAssignment().cpus());
        for (long id : request.getHint().getNodesList()) {
            if (id < 0
                    || id > Short.MAX_VALUE
                    || node.zones().near(IdSet.of((int) id)).isEmpty()) {
                throw Failure.badInput(
                        "the hint names NUMA node " + Long.toUnsignedString(id) + ", which this machine does not have");
            }
        }
        if (request.getHint().getNodesCount() > 0) {
            nodes.put(
                    request.getContainerName(),
                    request.getHint().getNodesList().stream()
                            .distinct()
                            .collect(Collectors.toMap(Long::intValue, unused -> 0)));
        } else if (nodes.containsKey(pod.mainContainer().name())) {
            nodes.putIfAbsent(
                    request.getContainerName(), nodes.get(pod.mainContainer().name()));
        }
        return nodes.isEmpty() ? NumaAssignment.NONE : new NumaAssignment(nodes, true);
    }
}
