package io.ullage.agent.devices;

import io.grpc.ManagedChannel;
import io.grpc.stub.StreamObserver;
import io.ullage.agent.transport.Replies;
import io.ullage.agent.transport.UnixTransport;
import io.ullage.api.kubelet.devices.DevicePluginGrpc;
import io.ullage.api.kubelet.devices.PluginWire;
import io.ullage.core.failure.Failure;
import io.ullage.core.placement.Devices;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Device;
import io.ullage.core.workload.Grant;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** A connection to one device plugin. No call blocks, and none is waited for without end. */
final class DevicePluginClient implements AutoCloseable {
    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    final String resource;
    final Path socket;

    private final ManagedChannel channel;
    private volatile PluginWire.DevicePluginOptions options = PluginWire.DevicePluginOptions.getDefaultInstance();

    DevicePluginClient(String resource, Path socket, UnixTransport transport) {
        this.resource = resource;
        this.socket = socket;
        channel = transport.channel(socket).overrideAuthority("localhost").build();
    }

    CompletableFuture<Void> greet() {
        return this.<PluginWire.DevicePluginOptions>call(
                        "GetDevicePluginOptions",
                        (stub, reply) -> stub.getDevicePluginOptions(PluginWire.Empty.getDefaultInstance(), reply))
                .thenAccept(answer -> options = answer);
    }

    boolean hasPreferences() {
        return options.getGetPreferredAllocationAvailable();
    }

    /** Hands on each whole list, and then says once that there will be no more. */
    void watch(Consumer<List<Devices.Offer>> onList, Runnable onEnd) {
        DevicePluginGrpc.newStub(channel).listAndWatch(PluginWire.Empty.getDefaultInstance(), new StreamObserver<>() {
            @Override
            public void onNext(PluginWire.ListAndWatchResponse list) {
                Map<String, Devices.Offer> byId = new LinkedHashMap<>();
                list.getDevicesList().forEach(device -> byId.put(device.getID(), offer(device)));
                onList.accept(List.copyOf(byId.values()));
            }

            @Override
            public void onError(Throwable error) {
                onEnd.run();
            }

            @Override
            public void onCompleted() {
                onEnd.run();
            }
        });
    }

    /** Plugins pass on sysfs's -1 for a device that is on no node. */
    private static Devices.Offer offer(PluginWire.Device device) {
        IdSet nodes = IdSet.of(device.getTopology().getNodesList().stream()
                .mapToLong(PluginWire.NumaNode::getID)
                .filter(id -> id >= 0 && id <= Short.MAX_VALUE)
                .mapToInt(id -> (int) id));
        return new Devices.Offer(
                new Device(device.getID(), nodes), device.getHealth().equals("Healthy"));
    }

    CompletableFuture<List<String>> prefer(Devices.Question question) {
        var request = PluginWire.PreferredAllocationRequest.newBuilder()
                .addContainerRequests(PluginWire.Choice.newBuilder()
                        .addAllAvailableDeviceIDs(question.available())
                        .addAllMustIncludeDeviceIDs(question.mustInclude())
                        .setAllocationSize(question.count()))
                .build();
        return this.<PluginWire.PreferredAllocationResponse>call(
                        "GetPreferredAllocation", (stub, reply) -> stub.getPreferredAllocation(request, reply))
                .thenApply(answer -> answer.getContainerResponsesList().stream()
                        .limit(1)
                        .flatMap(ids -> ids.getDevicesIdsList().stream())
                        .toList());
    }

    CompletableFuture<Grant.Lease> allocate(Grant.Lease lease) {
        var request = PluginWire.AllocateRequest.newBuilder()
                .addContainerRequests(ids(lease))
                .build();
        return this.<PluginWire.AllocateResponse>call("Allocate", (stub, reply) -> stub.allocate(request, reply))
                .thenApply(answer -> {
                    if (answer.getContainerResponsesCount() == 0) {
                        throw new DevicePlugins.Unanswered(
                                "the plugin of " + resource + " answered Allocate with nothing; see its log");
                    }
                    byte[] bytes = answer.getContainerResponses(0).toByteArray();
                    return new Grant.Lease(
                            lease.resource(),
                            lease.devices(),
                            Base64.getEncoder().encodeToString(bytes));
                });
    }

    CompletableFuture<?> preStart(Grant.Lease lease) {
        return options.getPreStartRequired()
                ? this.<PluginWire.Empty>call(
                        "PreStartContainer", (stub, reply) -> stub.preStartContainer(ids(lease), reply))
                : CompletableFuture.completedFuture(null);
    }

    private static PluginWire.DeviceIds ids(Grant.Lease lease) {
        return PluginWire.DeviceIds.newBuilder().addAllDevicesIds(lease.ids()).build();
    }

    private <T> CompletableFuture<T> call(
            String method, BiConsumer<DevicePluginGrpc.DevicePluginStub, StreamObserver<T>> call) {
        return Replies.<T>awaited(
                        reply -> call.accept(DevicePluginGrpc.newStub(channel).withDeadlineAfter(TIMEOUT), reply))
                .exceptionally(error -> {
                    throw new DevicePlugins.Unanswered("the plugin of %s on %s failed %s (%s); see its log"
                            .formatted(resource, socket, method, Failure.describe(error)));
                });
    }

    @Override
    public void close() {
        channel.shutdownNow();
    }
}
