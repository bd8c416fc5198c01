package io.ullage.katalyst;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import io.ullage.agent.conductor.Snapshot;
import io.ullage.api.katalyst.ResourceWire;
import io.ullage.core.hints.Hint;
import io.ullage.core.network.Nic;
import io.ullage.core.network.NicAccount;
import io.ullage.core.node.Node;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Booking;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Level;
import io.ullage.core.zones.ZoneReport;
import io.ullage.core.zones.ZoneReportBuilder;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What the pods hold of one resource, in a resource plugin's words.
 *
 * @param lent the CPUs that the guard leaves to batch. It can be a tick behind the snapshot
 */
record QrmResponses(Resource resource, Snapshot snapshot, IdSet lent) {
    private static final String ANNOTATION = "qrm.katalyst.kubewharf.io/";

    static ResourceWire.ListOfTopologyHints hints(List<Hint> hints, Node node) {
        var list = ResourceWire.ListOfTopologyHints.newBuilder();
        hints.forEach(hint -> node.zones().nodesOf(requireNonNull(hint.zones())).stream()
                .forEach(list.addHintsBuilder().setPreferred(hint.preferred())::addNodes));
        return list.build();
    }

    private Node node() {
        return snapshot.node();
    }

    ResourceWire.ResourceAllocation of(Allocation allocation, Container container) {
        var info = ResourceWire.ResourceAllocationInfo.newBuilder()
                .setIsScalarResource(true)
                .setIsNodeResource(resource == Resource.BANDWIDTH);
        Grant.Share share = allocation.grant().of(container);
        switch (resource) {
            case CPU ->
                info.setOciPropertyName("CpusetCpus")
                        .setAllocatedQuantity(cpusOf(allocation, container).size())
                        .setAllocationResult(cpusOf(allocation, container).toString());
            case MEMORY ->
                info.setOciPropertyName("CpusetMems")
                        .setAllocatedQuantity((double) numaBoundBytes(share, container))
                        .setAllocationResult(
                                snapshot.layout().memsOf(allocation, container).toString());
            case BANDWIDTH ->
                Optional.ofNullable(share.booking()).ifPresent(booking -> describe(booking, allocation, info));
        }
        return ResourceWire.ResourceAllocation.newBuilder()
                .putResourceAllocation(resource.wireName, info.build())
                .build();
    }

    private IdSet cpusOf(Allocation allocation, Container container) {
        Container holder =
                allocation.level() == Level.DEDICATED ? allocation.pod().mainContainer() : container;
        IdSet cpus = snapshot.layout().cpusOf(allocation, holder);
        return allocation.isBatch() && cpus.intersects(lent) ? cpus.intersect(lent) : cpus;
    }

    private static long numaBoundBytes(Grant.Share share, Container container) {
        return share.memoryNodes().isEmpty() ? 0 : container.requests().memoryBytes();
    }

    private void describe(Booking booking, Allocation allocation, ResourceWire.ResourceAllocationInfo.Builder info) {
        info.setAllocatedQuantity((double) booking.egressMbps())
                .putAnnotations(ANNOTATION + "net_bandwidth", Long.toString(booking.egressMbps()))
                .putAnnotations(
                        ANNOTATION + "netcls_id",
                        Long.toString(snapshot.settings().network().classIdOf(allocation)));
        node().nic(booking.nic()).ifPresent(nic -> {
            IdSet beside = node().zonesBeside(nic);
            Function<Boolean, String> addresses =
                    v6 -> Objects.requireNonNullElse(nic.addresses(), List.<String>of()).stream()
                            .filter(address -> address.contains(":") == v6)
                            .sorted()
                            .collect(Collectors.joining(","));
            boolean preferred = allocation.pod().network().namespace().prefers(nic.namespaceFile() == null);
            info.setAllocationResult(node().zones().nodesOf(beside).toString())
                    .setResourceHints(hints(List.of(new Hint(beside, preferred, false)), node()))
                    .putAnnotations(ANNOTATION + "nic_name", nic.name())
                    .putAnnotations(ANNOTATION + "inet_addr", addresses.apply(false))
                    .putAnnotations(ANNOTATION + "inet_addr_ipv6", addresses.apply(true));
            Optional.ofNullable(nic.namespaceFile())
                    .ifPresent(file -> info.putAnnotations(ANNOTATION + "netns_path", file));
        });
    }

    /** For reconciliation, by which a change of the pools reaches the cgroups. Bandwidth has none. */
    ResourceWire.GetResourcesAllocationResponse all() {
        var reply = ResourceWire.GetResourcesAllocationResponse.newBuilder();
        for (Allocation allocation : resource == Resource.BANDWIDTH ? List.<Allocation>of() : snapshot.allocations()) {
            var containers = ResourceWire.ContainerResources.newBuilder();
            for (Container container : allocation.pod().containers()) {
                containers.putContainerResources(container.name(), of(allocation, container));
            }
            reply.putPodResources(allocation.uid(), containers.build());
        }
        return reply.build();
    }

    Optional<ResourceWire.GetTopologyAwareResourcesResponse> byNode(String uid, String name) {
        return snapshot.withUid(uid)
                .flatMap(allocation -> allocation.pod().container(name).map(container -> {
                    List<ResourceWire.TopologyAwareQuantity> parts = parts(allocation, container);
                    var held = ResourceWire.TopologyAwareResource.newBuilder()
                            .setIsNodeResource(resource == Resource.BANDWIDTH)
                            .setIsScalarResource(true)
                            .setAggregatedQuantity(sum(parts))
                            .setOriginalAggregatedQuantity(sum(parts))
                            .addAllTopologyAwareQuantityList(parts)
                            .addAllOriginalTopologyAwareQuantityList(parts);
                    return ResourceWire.GetTopologyAwareResourcesResponse.newBuilder()
                            .setPodUid(uid)
                            .setPodName(allocation.pod().name())
                            .setPodNamespace(allocation.pod().namespace())
                            .setContainerTopologyAwareResources(
                                    ResourceWire.ContainerTopologyAwareResources.newBuilder()
                                            .setContainerName(name)
                                            .putAllocatedResources(resource.wireName, held.build()))
                            .build();
                }));
    }

    /** A sidecar on the main container's CPUs has none, or they would be counted twice. */
    private List<ResourceWire.TopologyAwareQuantity> parts(Allocation allocation, Container container) {
        Grant.Share share = allocation.grant().of(container);
        int[] cpus = node().zones()
                .countByZone(allocation.level() == Level.DEDICATED ? share.cpus() : cpusOf(allocation, container));
        return switch (resource) {
            case CPU ->
                IntStream.range(0, cpus.length)
                        .filter(zone -> cpus[zone] > 0)
                        .mapToObj(zone -> on(node().zones().node(zone).id(), cpus[zone]))
                        .toList();
            case MEMORY ->
                share.memoryNodes().stream()
                        .mapToObj(id -> on(
                                id,
                                (double) numaBoundBytes(share, container)
                                        / share.memoryNodes().size()))
                        .toList();
            case BANDWIDTH ->
                Stream.ofNullable(share.booking())
                        .flatMap(
                                booking -> node().nic(booking.nic()).map(nic -> on(nic, booking.egressMbps())).stream())
                        .toList();
        };
    }

    ResourceWire.GetTopologyAwareAllocatableResourcesResponse allocatable() {
        List<ResourceWire.TopologyAwareQuantity> allocatable = new ArrayList<>();
        List<ResourceWire.TopologyAwareQuantity> capacity = new ArrayList<>();
        if (resource == Resource.BANDWIDTH) {
            for (NicAccount account : node().accounts(List.of())) {
                allocatable.add(on(account.nic(), account.free()));
                capacity.add(on(
                        account.nic(),
                        Math.min(account.egress().capacity(), account.ingress().capacity())));
            }
        } else {
            double unit = resource == Resource.CPU ? 1000 : 1;
            for (ZoneReport.Zone zone : ZoneReportBuilder.of(node(), List.of()).zones()) {
                ZoneReport.Stock stock = requireNonNull(zone.resources().get(resource.ownName));
                allocatable.add(on(zone.id(), (double) stock.allocatable() / unit));
                capacity.add(on(zone.id(), (double) stock.capacity() / unit));
            }
        }
        return ResourceWire.GetTopologyAwareAllocatableResourcesResponse.newBuilder()
                .putAllocatableResources(
                        resource.wireName,
                        ResourceWire.AllocatableTopologyAwareResource.newBuilder()
                                .setIsNodeResource(resource == Resource.BANDWIDTH)
                                .setIsScalarResource(true)
                                .setAggregatedAllocatableQuantity(sum(allocatable))
                                .addAllTopologyAwareAllocatableQuantityList(allocatable)
                                .setAggregatedCapacityQuantity(sum(capacity))
                                .addAllTopologyAwareCapacityQuantityList(capacity)
                                .build())
                .build();
    }

    private static ResourceWire.TopologyAwareQuantity on(int numaNode, double amount) {
        return ResourceWire.TopologyAwareQuantity.newBuilder()
                .setNode(numaNode)
                .setResourceValue(amount)
                .build();
    }

    private ResourceWire.TopologyAwareQuantity on(Nic nic, long mbps) {
        int socket =
                Iterables.indexOf(node().cpus().sockets(), node().zones().cpusOf(node().zonesBeside(nic))::intersects);
        return on(Math.max(0, socket), (double) mbps).toBuilder()
                .setName(nic.name())
                .setType("NIC")
                .setTopologyLevel(ResourceWire.TopologyLevel.SOCKET)
                .build();
    }

    private static double sum(List<ResourceWire.TopologyAwareQuantity> parts) {
        return parts.stream()
                .mapToDouble(ResourceWire.TopologyAwareQuantity::getResourceValue)
                .sum();
    }
}
