package io.ullage.harness.cluster;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import io.ullage.api.nri.NriWire;
import io.ullage.api.nri.Ttrpc;
import io.ullage.harness.Sandbox;
import io.ullage.harness.ScratchCgroup;
import io.ullage.kubernetes.nri.NriSocket;
import io.ullage.linux.cgroup.Cgroup;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/**
 * containerd's side of NRI, and a kubelet's cgroups, for where neither may run. The frames and the cgroups are real.
 */
public final class FakeContainerd implements AutoCloseable {
    private final ScratchCgroup scratch;
    private final ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
    private @Nullable NriSocket plugin;
    private int stream = -1;

    /** A pod with one container. */
    public record Started(NriWire.PodSandbox pod, NriWire.Container container, Cgroup podCgroup, Cgroup cgroup) {
        public NriWire.ContainerRequest request() {
            return NriWire.ContainerRequest.newBuilder()
                    .setPod(pod)
                    .setContainer(container)
                    .build();
        }
    }

    public FakeContainerd(Sandbox box) throws IOException {
        scratch = box.scratch();
        Stream.of("kubepods", "kubepods/burstable", "kubepods/besteffort").forEach(scratch::child);
        server.bind(UnixDomainSocketAddress.of(box.directory.resolve("nri.sock")));
    }

    /** The settings that lead an agent here. */
    public static String settings(Sandbox box) {
        return "kubernetes: {kubeletDir: %1$s/kubelet, nriSocket: %1$s/nri.sock, taints: true}\n"
                .formatted(box.directory);
    }

    /** Waits for the plugin to connect and register, and returns the events that it asks for. */
    public int accept() throws IOException {
        CloseHelper.close(plugin);
        plugin = new NriSocket(server.accept());
        NriSocket.Frame registration = plugin.read();
        plugin.write(new NriSocket.Frame(registration.connection(), registration.stream(), false, ByteString.EMPTY));
        return NriWire.ConfigureResponse.parseFrom(call(
                                "Configure",
                                NriWire.ConfigureRequest.newBuilder()
                                        .setRuntimeName("a model")
                                        .build())
                        .getPayload())
                .getEvents();
    }

    public Ttrpc.Response call(String method, Message request) throws IOException {
        return call(method, request, Duration.ofSeconds(20));
    }

    /** @param limit what the plugin is told that the runtime will wait */
    public Ttrpc.Response call(String method, Message request, Duration limit) throws IOException {
        stream += 2;
        requireNonNull(plugin)
                .write(new NriSocket.Frame(
                        NriSocket.PLUGIN,
                        stream,
                        true,
                        Ttrpc.Request.newBuilder()
                                .setMethod(method)
                                .setPayload(request.toByteString())
                                .setTimeoutNano(limit.toNanos())
                                .build()
                                .toByteString()));
        return Ttrpc.Response.parseFrom(plugin.read().envelope());
    }

    /**
     * Makes the cgroups, and tells nobody.
     *
     * @param parent {@code kubepods}, or a class below it
     */
    public Started make(String name, String uid, String parent, int cpus, Map<String, String> annotations) {
        String id = HexFormat.of().toHexDigits(uid.hashCode()).repeat(8);
        var container =
                NriWire.Container.newBuilder().setId(id).setPodSandboxId(uid).setName("main");
        container
                .getLinuxBuilder()
                .getResourcesBuilder()
                .getCpuBuilder()
                .getSharesBuilder()
                .setValue(Math.max(2, 1024L * cpus));
        var pod = NriWire.PodSandbox.newBuilder()
                .setId(uid)
                .setUid(uid)
                .setNamespace("default")
                .setName(name)
                .putAllAnnotations(annotations)
                .setLinux(NriWire.LinuxPodSandbox.newBuilder().setCgroupParent("/" + parent + "/pod" + uid));
        return new Started(
                pod.build(),
                container.build(),
                scratch.child(parent + "/pod" + uid),
                scratch.child(parent + "/pod" + uid + "/" + id));
    }

    /** Tells of a pod's start as a runtime before NRI 0.12 does, and returns the answer to CreateContainer. */
    public Ttrpc.Response start(Started started) throws IOException {
        var change = NriWire.StateChangeEvent.newBuilder().setPod(started.pod());
        call("StateChange", change.setEvent(1).build());
        Ttrpc.Response created = call("CreateContainer", started.request());
        call("StateChange", change.setEvent(6).setContainer(started.container()).build());
        return created;
    }

    public static NriWire.SynchronizeRequest sync(List<Started> running, boolean more) {
        var request = NriWire.SynchronizeRequest.newBuilder().setMore(more);
        running.forEach(started -> request.addPods(started.pod()).addContainers(started.container()));
        return request.build();
    }

    @Override
    public void close() {
        CloseHelper.closeAll(plugin, server);
    }
}
