package io.ullage.harness;

import io.grpc.ManagedChannel;
import io.grpc.Server;
import io.grpc.stub.StreamObserver;
import io.ullage.agent.transport.Replies;
import io.ullage.agent.transport.UnixTransport;
import io.ullage.api.kubelet.devices.DevicePluginGrpc;
import io.ullage.api.kubelet.devices.PluginWire;
import io.ullage.api.kubelet.devices.RegistrationGrpc;
import io.ullage.api.kubelet.registry.RegistrationGrpc.RegistrationImplBase;
import io.ullage.api.kubelet.registry.RegistryWire;
import io.ullage.core.failure.Failure;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;

/**
 * A device plugin for hardware that is not there. It prefers its last devices. The test node runs it against a real
 * kubelet too, so that it cannot drift from the protocol along with Ullage.
 */
public final class FakeDevicePlugin extends DevicePluginGrpc.DevicePluginImplBase implements AutoCloseable {
    public static final String RESOURCE = "example.com/gadget";
    public static final String AWKWARD_VALUE = "two words\n$(touch injected) \\n 'née'\n";

    /** What it has been asked, a line each. */
    public final List<String> calls = new CopyOnWriteArrayList<>();

    public volatile boolean failsToAllocate;

    private final UnixTransport transport = new UnixTransport();
    private final List<StreamObserver<PluginWire.ListAndWatchResponse>> watchers = new ArrayList<>();
    private final Path socket;
    private final int[] nodes;
    private final Server server;
    private String sick = "";

    /** @param nodes each device's NUMA node */
    public FakeDevicePlugin(Path socket, int... nodes) throws IOException {
        this.socket = socket;
        this.nodes = nodes.clone();
        server = transport
                .server(socket)
                .addService(this)
                .addService(new Registrar())
                .build()
                .start();
    }

    /** {@code SOCKET NODES}: registers with the kubelet.sock beside it, and serves for an hour. */
    public static void main(String[] args) throws IOException, InterruptedException {
        try (var plugin = new FakeDevicePlugin(
                Path.of(args[0]),
                Arrays.stream(args[1].split(",", -1))
                        .mapToInt(Integer::parseInt)
                        .toArray())) {
            plugin.register(RESOURCE, "v1beta1");
            TimeUnit.HOURS.sleep(1);
        }
    }

    public void register(String resource, String version) {
        ManagedChannel channel =
                transport.channel(socket.resolveSibling("kubelet.sock")).build();
        try {
            RegistrationGrpc.newBlockingStub(channel)
                    .register(PluginWire.RegisterRequest.newBuilder()
                            .setVersion(version)
                            .setEndpoint(String.valueOf(socket.getFileName()))
                            .setResourceName(resource)
                            .build());
        } finally {
            channel.shutdownNow();
        }
    }

    public synchronized void sicken(String id) {
        sick = id;
        watchers.forEach(this::sendList);
    }

    private synchronized void sendList(StreamObserver<PluginWire.ListAndWatchResponse> watcher) {
        var list = PluginWire.ListAndWatchResponse.newBuilder();
        for (int i = 0; i < nodes.length; i++) {
            list.addDevicesBuilder()
                    .setID("g" + i)
                    .setHealth(sick.equals("g" + i) ? "Unhealthy" : "Healthy")
                    .getTopologyBuilder()
                    .addNodesBuilder()
                    .setID(nodes[i]);
        }
        watcher.onNext(list.build());
    }

    @Override
    public void getDevicePluginOptions(
            PluginWire.Empty request, StreamObserver<PluginWire.DevicePluginOptions> observer) {
        Replies.answer(
                observer,
                () -> PluginWire.DevicePluginOptions.newBuilder()
                        .setPreStartRequired(true)
                        .setGetPreferredAllocationAvailable(true)
                        .build());
    }

    @Override
    public synchronized void listAndWatch(
            PluginWire.Empty request, StreamObserver<PluginWire.ListAndWatchResponse> observer) {
        watchers.add(observer);
        sendList(observer);
    }

    @Override
    public void getPreferredAllocation(
            PluginWire.PreferredAllocationRequest request,
            StreamObserver<PluginWire.PreferredAllocationResponse> observer) {
        PluginWire.Choice choice = request.getContainerRequests(0);
        List<String> last = choice.getAvailableDeviceIDsList().stream()
                .sorted(Comparator.reverseOrder())
                .limit(choice.getAllocationSize())
                .toList();
        Replies.answer(
                observer,
                () -> PluginWire.PreferredAllocationResponse.newBuilder()
                        .addContainerResponses(PluginWire.DeviceIds.newBuilder().addAllDevicesIds(last))
                        .build());
    }

    @Override
    public void allocate(PluginWire.AllocateRequest request, StreamObserver<PluginWire.AllocateResponse> observer) {
        String ids = String.join(",", request.getContainerRequests(0).getDevicesIdsList());
        calls.add("allocate " + ids);
        Replies.answer(observer, () -> {
            if (failsToAllocate) {
                throw Failure.failed("the gadget is jammed");
            }
            var answer = PluginWire.ContainerAllocateResponse.newBuilder()
                    .putEnvs("GADGETS", ids)
                    .putEnvs("GADGET_NOTE", AWKWARD_VALUE);
            answer.addMountsBuilder()
                    .setHostPath("/usr/share")
                    .setContainerPath("/gadget")
                    .setReadOnly(true);
            answer.addDevicesBuilder()
                    .setHostPath("/dev/null")
                    .setContainerPath("/dev/gadget")
                    .setPermissions("rw");
            return PluginWire.AllocateResponse.newBuilder()
                    .addContainerResponses(answer)
                    .build();
        });
    }

    @Override
    public void preStartContainer(PluginWire.DeviceIds request, StreamObserver<PluginWire.Empty> observer) {
        calls.add("prestart " + String.join(",", request.getDevicesIdsList()));
        Replies.answer(observer, PluginWire.Empty::getDefaultInstance);
    }

    /** For when its socket is in plugins_registry. */
    private final class Registrar extends RegistrationImplBase {
        @Override
        public void getInfo(RegistryWire.InfoRequest request, StreamObserver<RegistryWire.PluginInfo> observer) {
            Replies.answer(
                    observer,
                    () -> RegistryWire.PluginInfo.newBuilder()
                            .setType("DevicePlugin")
                            .setName(RESOURCE)
                            .addSupportedVersions("v1beta1")
                            .build());
        }

        @Override
        public void notifyRegistrationStatus(
                RegistryWire.RegistrationStatus status,
                StreamObserver<RegistryWire.RegistrationStatusResponse> observer) {
            calls.add("registered " + status.getPluginRegistered());
            Replies.answer(observer, RegistryWire.RegistrationStatusResponse::getDefaultInstance);
        }
    }

    @Override
    public void close() throws IOException {
        server.shutdownNow();
        transport.close();
        Files.deleteIfExists(socket);
    }
}
