package io.ullage.kubernetes.pods;

import com.google.common.collect.HashBasedTable;
import com.google.common.collect.Table;
import io.grpc.ManagedChannel;
import io.grpc.StatusRuntimeException;
import io.ullage.agent.transport.UnixTransport;
import io.ullage.api.kubelet.resources.PodResourcesListerGrpc;
import io.ullage.api.kubelet.resources.PodResourcesWire;
import io.ullage.core.failure.Failure;
import io.ullage.core.node.Node;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Resources;
import io.ullage.core.zones.ZoneReport;
import io.ullage.formats.kubernetes.PodFingerprints;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What a kubelet with static policies has handed out, from its pod-resources socket. */
public final class PodResourcesClient implements AutoCloseable {
    private final ManagedChannel channel;
    private volatile List<PodResourcesWire.PodResources> pods = List.of();

    public PodResourcesClient(UnixTransport transport, Path kubeletDir) {
        channel = transport
                .channel(kubeletDir.resolve("pod-resources/kubelet.sock"))
                .overrideAuthority("localhost")
                .maxInboundMessageSize(16 << 20)
                .build();
    }

    private <T> T call(Function<PodResourcesListerGrpc.PodResourcesListerBlockingStub, T> call) {
        try {
            return call.apply(PodResourcesListerGrpc.newBlockingStub(channel).withDeadlineAfter(10, TimeUnit.SECONDS));
        } catch (StatusRuntimeException e) {
            channel.resetConnectBackoff();
            throw new Failure(
                    Failure.Kind.FAILED,
                    "the kubelet does not say which CPUs it has handed out: "
                            + e.getStatus().getCode(),
                    e);
        }
    }

    /** By {@code namespace/name}, and then by container. */
    Map<String, Map<String, IdSet>> readExclusiveCpus() {
        pods = call(stub -> stub.list(PodResourcesWire.ListPodResourcesRequest.getDefaultInstance()))
                .getPodResourcesList();
        return pods.stream()
                .collect(Collectors.toMap(
                        pod -> pod.getNamespace() + "/" + pod.getName(),
                        pod -> pod.getContainersList().stream()
                                .filter(container -> container.getCpuIdsCount() > 0)
                                .collect(Collectors.toMap(
                                        PodResourcesWire.ContainerResources::getName,
                                        container -> ids(container.getCpuIdsList()))),
                        (first, second) -> second));
    }

    private static IdSet ids(List<Long> ids) {
        return IdSet.of(ids.stream().mapToInt(Long::intValue));
    }

    /** The zones as of the last reading, with the kubelet's amounts wherever it has any. */
    public ZoneReport overlay(ZoneReport own, Node node, ZoneReport.Rules rules) {
        var all = call(stub ->
                stub.getAllocatableResources(PodResourcesWire.AllocatableResourcesRequest.getDefaultInstance()));
        Table<Integer, String, Long> allocatable = HashBasedTable.create();
        Table<Integer, String, Long> taken = HashBasedTable.create();
        count(allocatable, all.getCpuIdsList(), all.getDevicesList(), all.getMemoryList(), node);
        List<PodResourcesWire.PodResources> listed = pods;
        listed.stream()
                .flatMap(pod -> pod.getContainersList().stream())
                .forEach(each -> count(taken, each.getCpuIdsList(), each.getDevicesList(), each.getMemoryList(), node));
        List<ZoneReport.Zone> zones = own.zones().stream()
                .map(zone -> overlay(zone, allocatable.row(zone.id()), taken.row(zone.id())))
                .toList();
        var hashes = listed.stream()
                .map(pod -> PodFingerprints.hash(pod.getNamespace(), pod.getName()))
                .toList();
        var fingerprint = new ZoneReport.Fingerprint(PodFingerprints.of(hashes), false);
        return new ZoneReport(rules, zones, fingerprint, null);
    }

    private static ZoneReport.Zone overlay(
            ZoneReport.Zone zone, Map<String, Long> allocatable, Map<String, Long> taken) {
        Map<String, ZoneReport.Stock> stocks = new HashMap<>(zone.resources());
        allocatable.forEach((resource, amount) -> {
            ZoneReport.Stock own = stocks.get(resource);
            long free = Math.max(0, amount - taken.getOrDefault(resource, 0L));
            stocks.put(resource, new ZoneReport.Stock(own == null ? amount : own.capacity(), amount, free));
        });
        return new ZoneReport.Zone(zone.id(), stocks, zone.costs());
    }

    private static void count(
            Table<Integer, String, Long> sums,
            List<Long> cpus,
            List<PodResourcesWire.ContainerDevices> devices,
            List<PodResourcesWire.ContainerMemory> memory,
            Node node) {
        int[] byZone = node.zones().countByZone(ids(cpus));
        IntStream.range(0, byZone.length)
                .forEach(zone -> add(sums, node.zones().node(zone).id(), Resources.CPU, 1000L * byZone[zone]));
        devices.forEach(some -> zonesOf(some.getTopology())
                .forEach(zone -> add(sums, zone, some.getResourceName(), some.getDeviceIdsCount())));
        // How memory is divided among several nodes is not reported, so each is charged with all of it.
        memory.forEach(some ->
                zonesOf(some.getTopology()).forEach(zone -> add(sums, zone, some.getMemoryType(), some.getSize())));
    }

    private static Stream<Integer> zonesOf(PodResourcesWire.TopologyInfo topology) {
        return topology.getNodesList().stream().map(each -> (int) each.getID());
    }

    private static void add(Table<Integer, String, Long> sums, int zone, String resource, long amount) {
        sums.row(zone).merge(resource, amount, Long::sum);
    }

    @Override
    public void close() {
        channel.shutdownNow();
    }
}
