package io.ullage.agent.rpc;

import io.grpc.Status;
import io.grpc.stub.StreamObserver;
import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.devices.DevicePlugins;
import io.ullage.agent.transport.Replies;
import io.ullage.api.kubelet.resources.PodResourcesListerGrpc;
import io.ullage.api.kubelet.resources.PodResourcesWire;
import io.ullage.core.node.Node;
import io.ullage.core.placement.Devices;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Device;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Resources;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The kubelet's {@code v1.PodResourcesLister}. */
public final class PodResourcesHandler extends PodResourcesListerGrpc.PodResourcesListerImplBase {
    private final Conductor conductor;
    private final DevicePlugins plugins;

    public PodResourcesHandler(Conductor conductor, DevicePlugins plugins) {
        this.conductor = conductor;
        this.plugins = plugins;
    }

    @Override
    public void list(
            PodResourcesWire.ListPodResourcesRequest request,
            StreamObserver<PodResourcesWire.ListPodResourcesResponse> observer) {
        Replies.answer(
                observer,
                () -> PodResourcesWire.ListPodResourcesResponse.newBuilder()
                        .addAllPodResources(conductor.snapshot().allocations().stream()
                                .map(PodResourcesHandler::pod)
                                .toList())
                        .build());
    }

    @Override
    public void get(
            PodResourcesWire.GetPodResourcesRequest request,
            StreamObserver<PodResourcesWire.GetPodResourcesResponse> observer) {
        String name = request.getPodNamespace() + "/" + request.getPodName();
        conductor
                .snapshot()
                .find(name)
                .ifPresentOrElse(
                        workload -> Replies.answer(
                                observer,
                                () -> PodResourcesWire.GetPodResourcesResponse.newBuilder()
                                        .setPodResources(pod(workload.allocation()))
                                        .build()),
                        () -> observer.onError(Status.UNKNOWN
                                .withDescription("there is no pod " + name)
                                .asException())); // As the kubelet does.
    }

    @Override
    public void getAllocatableResources(
            PodResourcesWire.AllocatableResourcesRequest request,
            StreamObserver<PodResourcesWire.AllocatableResourcesResponse> observer) {
        Replies.answer(observer, () -> {
            Node node = conductor.snapshot().node();
            var all =
                    PodResourcesWire.AllocatableResourcesResponse.newBuilder().addAllCpuIds(ids(node.assignableCpus()));
            new TreeMap<>(plugins.offers())
                    .forEach((resource, offers) -> all.addAllDevices(devices(
                            resource,
                            offers.stream().filter(Devices.Offer::healthy).map(Devices.Offer::device))));
            for (String type : node.capacity().keySet()) {
                long[] bytes = node.settings().placement().staticMemory() && Resources.isMemory(type)
                        ? node.allocatableByZone(type)
                        : new long[0];
                IntStream.range(0, bytes.length)
                        .filter(zone -> bytes[zone] > 0)
                        .forEach(zone -> all.addMemory(
                                memory(type, bytes[zone], node.zones().nodesOf(IdSet.of(zone)))));
            }
            return all.build();
        });
    }

    private static PodResourcesWire.PodResources pod(Allocation allocation) {
        var pod = PodResourcesWire.PodResources.newBuilder()
                .setName(allocation.pod().name())
                .setNamespace(allocation.pod().namespace());
        for (Container container : allocation.pod().containers().stream()
                .filter(each -> !each.isInit())
                .toList()) {
            Grant.Share share = allocation.grant().of(container);
            var item = pod.addContainersBuilder().setName(container.name()).addAllCpuIds(ids(share.cpus()));
            share.leases().forEach(lease -> item.addAllDevices(devices(lease.resource(), lease.devices().stream())));
            container.requests().names().stream()
                    .filter(type ->
                            Resources.isMemory(type) && !share.memoryNodes().isEmpty())
                    .forEach(type ->
                            item.addMemory(memory(type, container.requests().amount(type), share.memoryNodes())));
        }
        return pod.build();
    }

    /** A device is there once for each node that it is near. */
    private static List<PodResourcesWire.ContainerDevices> devices(String resource, Stream<Device> devices) {
        return devices.flatMap(device -> {
                    var entry = PodResourcesWire.ContainerDevices.newBuilder()
                            .setResourceName(resource)
                            .addDeviceIds(device.id());
                    return device.nodes().isEmpty()
                            ? Stream.of(entry.build())
                            : device.nodes().stream()
                                    .mapToObj(node -> entry.setTopology(topology(IdSet.of(node)))
                                            .build());
                })
                .toList();
    }

    private static PodResourcesWire.ContainerMemory.Builder memory(String type, long bytes, IdSet nodes) {
        return PodResourcesWire.ContainerMemory.newBuilder()
                .setMemoryType(type)
                .setSize(bytes)
                .setTopology(topology(nodes));
    }

    private static PodResourcesWire.TopologyInfo.Builder topology(IdSet nodes) {
        var topology = PodResourcesWire.TopologyInfo.newBuilder();
        nodes.stream().forEach(id -> topology.addNodesBuilder().setID(id));
        return topology;
    }

    private static List<Long> ids(IdSet cpus) {
        return cpus.stream().asLongStream().boxed().toList();
    }
}
