package io.ullage.kubernetes.bandwidth;

import io.grpc.stub.StreamObserver;
import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.conductor.Snapshot;
import io.ullage.agent.transport.BufferedStream;
import io.ullage.agent.transport.Replies;
import io.ullage.api.kubelet.devices.DevicePluginGrpc;
import io.ullage.api.kubelet.devices.PluginWire;
import io.ullage.core.network.NicAccount;
import io.ullage.core.topology.IdSet;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/**
 * Bandwidth as devices of one Mbps each, so that the scheduler counts it and the kubelet's topology manager sees where
 * it is. The bandwidth itself is granted at admission, since the kubelet does not say which pod it asks for.
 */
public final class BandwidthPlugin extends DevicePluginGrpc.DevicePluginImplBase {
    /** The whole list must fit in one message of 4 MiB. */
    private static final int MAX_UNITS = 150_000;

    /** One NIC's devices. */
    private record Offer(String prefix, long units, IdSet nodes) {}

    private final Conductor conductor;

    public BandwidthPlugin(Conductor conductor) {
        this.conductor = conductor;
    }

    public static boolean hasAnythingToOffer(Snapshot snapshot) {
        return offers(snapshot).stream().anyMatch(offer -> offer.units() > 0);
    }

    private static List<Offer> offers(Snapshot snapshot) {
        List<Offer> offers = new ArrayList<>();
        long left = MAX_UNITS;
        for (NicAccount account : snapshot.node().accounts(List.of())) {
            long units = Math.min(left, account.free());
            left -= units;
            offers.add(new Offer(
                    Integer.toString(offers.size(), Character.MAX_RADIX) + "-",
                    units,
                    account.nic().numaNodes()));
        }
        return offers;
    }

    @Override
    public void getDevicePluginOptions(
            PluginWire.Empty request, StreamObserver<PluginWire.DevicePluginOptions> observer) {
        Replies.answer(
                observer, PluginWire.DevicePluginOptions.newBuilder().setGetPreferredAllocationAvailable(true)::build);
    }

    @Override
    public void listAndWatch(PluginWire.Empty request, StreamObserver<PluginWire.ListAndWatchResponse> observer) {
        var outbox = new BufferedStream<List<Offer>, PluginWire.ListAndWatchResponse>(
                observer, 1, (offers, dropped) -> list(offers));
        var sent = new AtomicReference<>(List.<Offer>of());
        Consumer<Snapshot> onChange = snapshot -> {
            List<Offer> offers = offers(snapshot);
            if (!offers.equals(sent.getAndSet(offers))) {
                outbox.add(offers);
            }
        };
        Replies.guarded(observer, () -> outbox.onCancel(conductor.changes().subscribe(onChange)));
        onChange.accept(conductor.snapshot());
    }

    private static PluginWire.ListAndWatchResponse list(List<Offer> offers) {
        var list = PluginWire.ListAndWatchResponse.newBuilder();
        for (Offer offer : offers) {
            PluginWire.Device.Builder device = PluginWire.Device.newBuilder().setHealth("Healthy");
            offer.nodes().stream()
                    .forEach(node ->
                            device.getTopologyBuilder().addNodesBuilder().setID(node));
            LongStream.range(0, offer.units())
                    .forEach(unit ->
                            list.addDevices(device.setID(offer.prefix() + Long.toString(unit, Character.MAX_RADIX))
                                    .build()));
        }
        return list.build();
    }

    /** All from one NIC: the fullest that has room, as admission chooses too. */
    @Override
    public void getPreferredAllocation(
            PluginWire.PreferredAllocationRequest request,
            StreamObserver<PluginWire.PreferredAllocationResponse> observer) {
        var reply = PluginWire.PreferredAllocationResponse.newBuilder();
        request.getContainerRequestsList()
                .forEach(choice -> reply.addContainerResponsesBuilder()
                        .addAllDevicesIds(choice.getAvailableDeviceIDsList().stream()
                                .collect(Collectors.groupingBy(
                                        id -> id.substring(0, id.indexOf('-') + 1), TreeMap::new, Collectors.toList()))
                                .values()
                                .stream()
                                .filter(ids -> ids.size() >= choice.getAllocationSize())
                                .min(Comparator.comparingInt(List::size))
                                .map(ids -> ids.subList(0, choice.getAllocationSize()))
                                .orElse(List.of())));
        Replies.answer(observer, reply::build);
    }

    @Override
    public void allocate(PluginWire.AllocateRequest request, StreamObserver<PluginWire.AllocateResponse> observer) {
        Replies.answer(
                observer,
                PluginWire.AllocateResponse.newBuilder()
                        .addAllContainerResponses(Collections.nCopies(
                                request.getContainerRequestsCount(),
                                PluginWire.ContainerAllocateResponse.getDefaultInstance()))::build);
    }
}
