package io.ullage.harness.cluster;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnknownFieldSet;
import io.grpc.BindableService;
import io.grpc.ManagedChannel;
import io.grpc.Server;
import io.ullage.agent.transport.UnixTransport;
import io.ullage.api.katalyst.AdvisorWire;
import io.ullage.api.katalyst.CpuWire;
import io.ullage.api.katalyst.PodWire;
import io.ullage.api.katalyst.ResourceWire;
import io.ullage.core.topology.IdSet;
import io.ullage.harness.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Katalyst's side of the sockets of an agent that was started with {@link #serve}. */
public final class FakeKatalyst implements AutoCloseable {
    public static final String LOAD = "cpu-pressure-load-plugin";
    public static final String CPU = "qrm_cpu_plugin_dynamic";
    public static final String MEMORY = "qrm_memory_plugin_dynamic";
    private static final String LEVEL = "katalyst.kubewharf.io/qos_level";

    private final Sandbox box;
    private final UnixTransport transport = new UnixTransport();
    private final List<ManagedChannel> channels = new ArrayList<>();
    private final List<Server> servers = new ArrayList<>();

    public FakeKatalyst(Sandbox box) throws IOException {
        this.box = box;
        Stream.of("kubepods", "kubepods/burstable", "kubepods/besteffort").forEach(box.scratch()::child);
        Files.createDirectories(box.directory.resolve("k"));
        box.configure(FakeContainerd.settings(box) + "cpuManagerPolicy: static");
    }

    public Process serve(String pieces) throws IOException {
        return box.serve("--katalyst=" + pieces, "--katalyst-dir", "k");
    }

    public Path socket(String name) {
        return box.directory.resolve("k/" + name + ".sock");
    }

    public ManagedChannel connect(String name) {
        ManagedChannel channel = transport.channel(socket(name)).build();
        channels.add(channel);
        return channel;
    }

    /** One of the servers that the advisors call back. */
    public void offer(String name, BindableService service) throws IOException {
        servers.add(transport.server(socket(name)).addService(service).build().start());
    }

    public static ResourceWire.ResourceRequest.Builder request(
            String uid, String level, String resource, double amount) {
        return ResourceWire.ResourceRequest.newBuilder()
                .setPodUid(uid)
                .setPodNamespace("default")
                .setPodName(uid)
                .setContainerName("main")
                .setContainerType(ResourceWire.ContainerType.MAIN)
                .putAnnotations(LEVEL, level)
                .putResourceRequests(resource, amount);
    }

    public static AdvisorWire.ContainerMetadata metadata(String uid, String level) {
        return AdvisorWire.ContainerMetadata.newBuilder()
                .setPodUid(uid)
                .setPodNamespace("default")
                .setPodName(uid)
                .setContainerName("main")
                .setContainerType(ResourceWire.ContainerType.MAIN)
                .setQosLevel(level)
                .putAnnotations(LEVEL, level)
                .setRequestQuantity(1)
                .build();
    }

    /** A Kubernetes Pod whose status, which Ullage has no definition of, makes it a usual 3 kB. */
    public static ByteString pod(String uid, String level) {
        return PodWire.Pod.newBuilder()
                .setMetadata(PodWire.ObjectMeta.newBuilder()
                        .setUid(uid)
                        .setName(uid)
                        .setNamespace("default")
                        .putAnnotations(LEVEL, level))
                .setSpec(PodWire.PodSpec.newBuilder()
                        .addContainers(PodWire.Container.newBuilder().setName("main")))
                .setUnknownFields(UnknownFieldSet.newBuilder()
                        .addField(
                                3,
                                UnknownFieldSet.Field.newBuilder()
                                        .addLengthDelimited(ByteString.copyFromUtf8("?".repeat(3000)))
                                        .build())
                        .build())
                .build()
                .toByteString();
    }

    /** An entry of the CPU plugin's state: a pod's, or with no level a pool's. */
    public static CpuWire.StateEntry state(String key, String level, String pool, IdSet cpus) {
        var container = CpuWire.ContainerEntry.newBuilder().setContainer(level.isEmpty() ? "" : "main");
        container
                .getValueBuilder()
                .setMetadata(
                        level.isEmpty()
                                ? ByteString.EMPTY
                                : metadata(key, level).toByteString())
                .getAllocationInfoBuilder()
                .setOwnerPoolName(pool)
                .addTopologyAwareAssignmentsBuilder()
                .setCpus(cpus.toString());
        return CpuWire.StateEntry.newBuilder()
                .setKey(key)
                .setValue(CpuWire.ContainerStates.newBuilder().addEntries(container))
                .build();
    }

    @Override
    public void close() {
        channels.forEach(ManagedChannel::shutdownNow);
        servers.forEach(Server::shutdownNow);
        transport.close();
    }
}
