package io.ullage.harness;

import static io.ullage.harness.Await.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.grpc.ManagedChannel;
import io.ullage.agent.transport.AgentSocket;
import io.ullage.agent.transport.UnixTransport;
import io.ullage.api.kubelet.resources.PodResourcesListerGrpc;
import io.ullage.api.kubelet.resources.PodResourcesWire;
import io.ullage.core.quantity.Amounts;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class DevicesIT {
    private static final String TWO = "limits: {" + FakeDevicePlugin.RESOURCE + ": 2}";

    private static FakeDevicePlugin plugin(Sandbox box, String directory) throws IOException {
        return new FakeDevicePlugin(box.runDir().resolve(directory).resolve("gadget.sock"), 0, 0, 0);
    }

    private static void awaitHealthy(Sandbox box, int count) {
        eventually(() -> assertThat(box.events())
                .filteredOn(event -> event.startsWith("offered"))
                .last()
                .asString()
                .endsWith(count + " of them healthy"));
    }

    private static List<String> health(Sandbox box) throws IOException {
        return box.ullage("get", "a", "-o", "json")
                .json()
                .at("/pods/0/containers/0/devices")
                .valueStream()
                .map(device -> device.get("id").asText() + " " + device.get("healthy"))
                .toList();
    }

    @Test
    void aPluginsChoiceEnvironmentAndHealthReachThePodAndOutlastBothProcesses() throws Exception {
        try (var box = Assume.sandbox("process")) {
            Process agent = box.serve();
            try (FakeDevicePlugin plugin = plugin(box, "device-plugins")) {
                assertThatThrownBy(() -> plugin.register(FakeDevicePlugin.RESOURCE, "v1alpha1"))
                        .hasMessageContaining("INVALID_ARGUMENT");
                assertThatThrownBy(() -> plugin.register("cpu", "v1beta1")).hasMessageContaining("INVALID_ARGUMENT");
                plugin.register(FakeDevicePlugin.RESOURCE, "v1beta1");
                awaitHealthy(box, 3);

                plugin.failsToAllocate = true;
                assertThat(PodsIT.apply(box, PodsIT.manifest("a", TWO)).out())
                        .contains("UnexpectedAdmissionError", "the gadget is jammed");
                plugin.failsToAllocate = false;
                PodsIT.apply(box, PodsIT.manifest("a", TWO)).json();
                assertThat(PodsIT.apply(box, PodsIT.manifest("b", TWO)).out()).contains("at most 1 would fit");
                assertThat(box.ullage("run", "--pod", "a", "sh", "-c", "printf %s \"$GADGETS $GADGET_NOTE\"")
                                .out())
                        .isEqualTo("g1,g2 " + FakeDevicePlugin.AWKWARD_VALUE);
                assertThat(box.ullage("run", "--resource", FakeDevicePlugin.RESOURCE + "=1", "printenv", "GADGETS")
                                .out())
                        .isEqualTo("g0\n");
                assertThat(plugin.calls)
                        .containsExactly(
                                "allocate g1,g2", "allocate g1,g2", "prestart g1,g2", "allocate g0", "prestart g0");
                assertThat(box.ullage("get", "a").out())
                        .containsPattern("mount +/usr/share +/gadget +ro")
                        .contains("/dev/gadget");

                plugin.sicken("g1");
                eventually(() -> assertThat(health(box)).containsExactly("g1 false", "g2 true"));
                agent.destroyForcibly().waitFor();
                box.serve();
                assertThat(box.runDir().resolve("device-plugins/gadget.sock"))
                        .as("which tells it to register again")
                        .doesNotExist();
            }
            assertThat(health(box)).containsExactly("g1 false", "g2 false");
            assertThat(box.ullage("run", "--pod", "a", "printenv", "GADGETS").out())
                    .isEqualTo("g1,g2\n");
        }
    }

    @Test
    void aPluginRegistersThroughTheRegistryAndShowsInPodResources() throws Exception {
        try (var box = Assume.sandbox("process");
                var transport = new UnixTransport()) {
            box.configure("memoryManagerPolicy: Static");
            box.serve();
            ManagedChannel channel = transport
                    .channel(box.runDir().resolve("pod-resources/kubelet.sock"))
                    .build();
            var lister = PodResourcesListerGrpc.newBlockingStub(channel);
            try (FakeDevicePlugin plugin = plugin(box, "plugins_registry")) {
                eventually(() -> assertThat(plugin.calls).containsExactly("registered true"));
                awaitHealthy(box, 3);
                PodsIT.apply(
                                box,
                                PodsIT.manifest(
                                        "a", "limits: {cpu: 100m, memory: 64Mi, " + FakeDevicePlugin.RESOURCE + ": 1}"))
                        .json();

                PodResourcesWire.PodResources pod = lister.list(
                                PodResourcesWire.ListPodResourcesRequest.getDefaultInstance())
                        .getPodResources(0);
                var request =
                        PodResourcesWire.GetPodResourcesRequest.newBuilder().setPodNamespace("default");

                assertThat(pod.getContainers(0).getDevices(0).getDeviceIdsList())
                        .containsExactly("g2");
                assertThat(pod.getContainers(0).getMemory(0).getSize()).isEqualTo(64 * Amounts.MIB);
                assertThat(lister.get(request.setPodName("a").build()).getPodResources())
                        .isEqualTo(pod);
                assertThatThrownBy(() -> lister.get(request.setPodName("b").build()))
                        .hasMessageStartingWith("UNKNOWN");
                assertThat(lister.getAllocatableResources(
                                        PodResourcesWire.AllocatableResourcesRequest.getDefaultInstance())
                                .getDevicesList())
                        .hasSize(3);
            }
            eventually(() -> assertThat(health(box)).containsExactly("g2 false"));
            channel.shutdownNow();
        }
    }

    @Test
    void aSocketThatSomeoneElseServesIsLeftToThem() throws Exception {
        try (var box = Assume.sandbox("process");
                var kubelet = new FakeDevicePlugin(box.directory.resolve("kubelet.sock"))) {
            box.configure("devicePlugins: {dir: " + box.directory + "}");

            assertThat(box.finish(box.serveCommand()).err()).contains("another program, such as a kubelet, serves");
            assertThat(AgentSocket.isServed(box.directory.resolve("kubelet.sock")))
                    .isTrue();
            assertThat(kubelet.calls).isEmpty();
        }
    }
}
