package io.ullage.harness;

import static io.ullage.harness.Await.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.util.concurrent.Futures;
import com.google.common.util.concurrent.ListenableFuture;
import com.google.protobuf.ByteString;
import com.google.protobuf.MessageLite;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.reflection.v1.ServerReflectionGrpc;
import io.grpc.reflection.v1.ServerReflectionRequest;
import io.grpc.reflection.v1.ServerReflectionResponse;
import io.ullage.agent.transport.Replies;
import io.ullage.api.v1.AdmitRequest;
import io.ullage.api.v1.AllocationServiceGrpc;
import io.ullage.api.v1.CheckpointFile;
import io.ullage.api.v1.CheckpointServiceGrpc;
import io.ullage.api.v1.CheckpointVerdict;
import io.ullage.api.v1.ContainerSpec;
import io.ullage.api.v1.PodSpec;
import io.ullage.api.v1.ResourceAmount;
import io.ullage.cli.client.AgentClient;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Level;
import io.ullage.formats.manifest.Manifests;
import io.ullage.formats.state.AllocationFormat;
import io.ullage.formats.state.LogFormat;
import java.io.ByteArrayInputStream;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The real agent, in its real heap, is given too much and is given odd names. */
@Timeout(180)
class InputsIT {
    private static final AllocationFormat FORMAT = new AllocationFormat();

    /** The pattern takes each number below the count. */
    private static String many(int count, String pattern) {
        return IntStream.range(0, count)
                .mapToObj(i -> pattern.replace("#", Integer.toString(i)))
                .collect(Collectors.joining(","));
    }

    private static CheckpointVerdict verify(AgentClient client, String text) {
        return client.call(channel -> CheckpointServiceGrpc.newBlockingStub(channel)
                .verify(CheckpointFile.newBuilder()
                        .setContent(ByteString.copyFromUtf8(text.replace('\'', '"')))
                        .build()));
    }

    private static void assertRefused(AgentClient client, String method, byte[] request, String message) {
        assertThatThrownBy(() -> client.call(channel -> RawCalls.call(channel, "ullage.v1." + method, request)))
                .hasMessageContaining(message);
    }

    private static void assertRefused(AgentClient client, PodSpec.Builder pod, String message) {
        MessageLite request = AdmitRequest.newBuilder().setPod(pod).build();
        assertRefused(client, "AllocationService/Admit", request.toByteArray(), message);
    }

    private static String servicesOf(ManagedChannel channel) {
        return Replies.<ServerReflectionResponse>awaited(replies -> ServerReflectionGrpc.newStub(channel)
                        .serverReflectionInfo(replies)
                        .onNext(ServerReflectionRequest.newBuilder()
                                .setListServices("")
                                .build()))
                .join()
                .toString();
    }

    @Test
    void noRequestTakesTheAgentsHeap() throws Exception {
        try (var box = Assume.sandbox("process");
                var client = new AgentClient(box.runDir())) {
            Process agent = box.serve();
            for (String emptyField : List.of("0a00", "7a00")) {
                byte[] request = HexFormat.of().parseHex(emptyField.repeat(4_000_000));
                assertRefused(client, "CheckpointService/Import", request, "more than 200000 fields");
            }
            assertRefused(client, PodSpec.newBuilder().setName("x".repeat(8_000_000)), "longer than 256Ki");
            var compressed =
                    AdmitRequest.newBuilder().setPod(PodSpec.newBuilder().setName("x".repeat(8_000_000)));
            assertThatThrownBy(() -> client.allocations(
                            stub -> stub.withCompression("gzip").admit(compressed.build())))
                    .hasMessageContaining("longer than 256Ki");
            assertThat(client.allocations(stub ->
                                    stub.withCompression("gzip").admit(Sandbox.request("small", Level.SHARED, 0)))
                            .getStatus()
                            .getAdmitted())
                    .isTrue();
            ContainerSpec main = ContainerSpec.newBuilder().setName("main").build();
            assertRefused(
                    client, PodSpec.newBuilder().setUid("x".repeat(200_000)).addContainers(main), "is not valid; use");
            assertRefused(
                    client, PodSpec.newBuilder().addAllContainers(Collections.nCopies(99_000, main)), "64 containers");

            String assigned = "00000000 {\"origin\":{\"pinned\":{" + many(100_000, "\"#\":\"65535\"") + "}}}";
            for (String text : List.of(
                    "x".repeat(8_000_000),
                    FORMAT.header("b") + "x\n".repeat(2_000_000),
                    FORMAT.header("b")
                            + "%08x %s".formatted(LogFormat.computedChecksum(assigned), LogFormat.payload(assigned)),
                    "{'defaultCpuSet':[" + many(1_000_000, "{}") + "]}",
                    "{'defaultCpuSet':'','entries':{'u':{" + many(20_000, "'#':'65535'") + "}}}",
                    "{'machineState':{},'pod_entries':{'u':{" + many(200, "'#':{'numa_node':'0-65535'}") + "}}}")) {
                assertThatThrownBy(() -> verify(client, text)).hasMessageContaining("is too large");
            }
            // The dearest that are let in.
            String device =
                    "{'Data':{'PodDeviceEntries':[{'PodUID':'u','ContainerName':'c','ResourceName':'\u20ac',%s}]}}";
            for (String text : List.of(
                    "{'machineState':{},'pod_entries':{'u':{" + many(21_000, "'#':{}") + "}},'policyName':'\u20ac'}",
                    device.formatted("'DeviceIDs':{},'AllocResp':'" + "////".repeat(500_000) + "'"),
                    device.formatted("'DeviceIDs':{'1023':[" + many(100_000, "'d#'") + "]}"),
                    device.formatted("'DeviceIDs':{'2000000000':['d']}"))) {
                assertThat(verify(client, text).getMessage()).containsAnyOf("checksum is wrong", "no machine has");
            }
            assertThat(verify(client, exportOfTheLargestNode()).getValid()).isTrue();

            box.configure("protect: [" + "a,".repeat(500_000) + "]");
            box.finish("sh", "-c", "kill -HUP " + agent.pid());
            eventually(() -> assertThat(box.events()).anyMatch(event -> event.contains("more than 20000 values")));
            assertThat(client.<String>call(InputsIT::servicesOf)).contains("ullage.v1.AllocationService");
        }
    }

    /** A pod of this many containers with this many resources each, whose names are as long as they can be. */
    private static AdmitRequest pod(String name, int containers, int resources, String amount) {
        AdmitRequest.Builder request = Sandbox.request(name, Level.SHARED, 0).toBuilder();
        ContainerSpec.Builder container = ContainerSpec.newBuilder();
        for (int i = 0; i < resources; i++) {
            container.addLimits(ResourceAmount.newBuilder()
                    .setResource("d".repeat(250) + ".io/" + "r".repeat(60) + i)
                    .setQuantity(amount));
        }
        request.getPodBuilder().clearContainers();
        for (int i = 0; i < containers; i++) {
            request.getPodBuilder().addContainers(container.setName("c" + i));
        }
        return request.build();
    }

    private static List<String> admitAll(AgentClient client, int count, IntFunction<AdmitRequest> request) {
        return client
                .call(channel -> IntStream.range(0, count)
                        .mapToObj(i ->
                                AllocationServiceGrpc.newFutureStub(channel).admit(request.apply(i)))
                        .toList())
                .stream()
                .map(reply -> Futures.getUnchecked(reply).getStatus().getReason())
                .toList();
    }

    /** Starts a call whose replies are never read. */
    private static void abandon(AgentClient client, String method, byte[] request) {
        ClientCall<byte[], byte[]> call = client.call(channel -> channel.newCall(
                RawCalls.method("ullage.v1." + method, MethodDescriptor.MethodType.SERVER_STREAMING),
                CallOptions.DEFAULT));
        call.start(new ClientCall.Listener<>() {}, new Metadata());
        call.sendMessage(request);
        call.halfClose();
    }

    @Test
    void norDoSeveralLimitsAtOnce() throws Exception {
        try (var box = Assume.sandbox("process");
                var client = new AgentClient(box.runDir());
                var stalled = new AgentClient(box.runDir())) {

            Process agent = box.serve();
            assertThat(admitAll(client, 1, i -> pod("large", 64, 64, "0"))).containsOnly("");
            assertThat(admitAll(client, 249, i -> pod("p" + i, 1, 7, "0"))).containsOnly("");

            for (String stream : List.of(
                    "AllocationService/Watch",
                    "EventService/Watch",
                    "SampleService/Watch",
                    "AdviceService/Watch",
                    "AdviceService/Record")) {
                IntStream.range(0, 60).forEach(i -> abandon(stalled, stream, new byte[0]));
            }
            CheckpointFile export = CheckpointFile.newBuilder()
                    .setContent(ByteString.copyFromUtf8(exportOfTheLargestNode()))
                    .build();
            CheckpointFile longest = CheckpointFile.newBuilder()
                    .setContent(ByteString.copyFrom(new byte[8_000_000]))
                    .build();
            List<ListenableFuture<CheckpointVerdict>> verdicts = client.call(channel -> IntStream.range(0, 24)
                    .mapToObj(i -> CheckpointServiceGrpc.newFutureStub(channel)
                            .withDeadlineAfter(AgentClient.TIMEOUT)
                            .verify(i == 0 ? export : longest))
                    .toList());
            Futures.successfulAsList(verdicts).get();
            assertThat(verdicts)
                    .anySatisfy(verdict -> assertThatThrownBy(verdict::get).hasMessageContaining("arriving at once"));
            assertThat(client.<CheckpointVerdict>call(channel -> CheckpointServiceGrpc.newBlockingStub(channel)
                                    .verify(export))
                            .getValid())
                    .isTrue();
            assertThat(agent.isAlive()).isTrue();
            assertThat(client.pods().getPodsCount()).isEqualTo(250);
            assertThat(box.agentLog()).content().doesNotContain("buffer memory");
        }
    }

    private static String exportOfTheLargestNode() {
        String containers = many(3, "{name: c#, resources: {limits: {cpu: 250m, memory: 1Gi}}}");
        String manifest = "{kind: Job, metadata: {name: a}, spec: {parallelism: 2000, template: {spec: {containers: ["
                + containers + "]}}}}";
        return FORMAT.text(
                "b",
                new Manifests()
                        .add("f", new ByteArrayInputStream(manifest.getBytes(UTF_8))).contents().pods().stream()
                                .map(pod -> AllocationFormat.Entry.of(new Allocation(pod, Grant.NONE, null)))
                                .toList());
    }

    /** A cgroup's name may hold anything but a slash and a newline, and is the one name that nobody has checked. */
    @Test
    void namesStayTextInPathsLogsTheTerminalAndMetrics() throws Exception {
        String controls = "\033[2J\r\177";
        try (var box = Assume.sandbox("cgroup");
                var client = new AgentClient(box.runDir())) {
            int port = Sandbox.freePort();
            box.serve("--metrics", "127.0.0.1:" + port);
            box.load(box.scratch().child("ullage-reclaimed/..a\"} 1 <b>$(x)'%s\\" + controls));
            String name = "a-1-b-x-s-2j";
            eventually(() -> assertThat(Sandbox.fetch(port, "/metrics"))
                    .contains("ullage_usage_memory_bytes{name=\"adopted/" + name + "\"} "));

            for (String odd : List.of("../x", "a/b", "..", "a\nforged", controls, "a\"}", "</script>")) {
                PodSpec sound = Sandbox.request("x", Level.SHARED, 0).getPod();
                assertRefused(client, sound.toBuilder().setUid(odd), "is not valid");
                assertRefused(client, sound.toBuilder().setName(odd), "is not valid");
                assertRefused(client, sound.toBuilder().setNamespace(odd), "is not valid");
                assertRefused(client, sound.toBuilder().setPool(odd), "cannot name a pool");
                assertRefused(
                        client,
                        sound.toBuilder()
                                .setContainers(0, ContainerSpec.newBuilder().setName(odd)),
                        "is not valid");
            }
            assertThat(box.ullage("explain", "a\nforged" + controls).err())
                    .hasLineCount(1)
                    .contains("'a?forged?[2J??'");
            assertThat(box.ullage("explain", name).out()).contains("%s\\?[2J??");
            assertThat(box.directory.resolve("agent.log")).content().contains("%s\\?[2J??");
            Sandbox.Outcome json = box.ullage("explain", name, "-o", "json");
            assertThat(json.out()).doesNotContain("\033", "\r", "\177");
            assertThat(json.json().at("/events/0/reason").asText()).contains(controls);
        }
    }
}
