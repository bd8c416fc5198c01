package io.ullage.harness;

import static io.ullage.harness.Await.eventually;
import static io.ullage.harness.cluster.FakeKatalyst.request;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.google.common.collect.Maps;
import com.google.common.io.Resources;
import com.google.protobuf.ByteString;
import io.grpc.ManagedChannel;
import io.grpc.Status;
import io.grpc.stub.StreamObserver;
import io.ullage.agent.transport.Replies;
import io.ullage.api.katalyst.AdvisorServiceGrpc;
import io.ullage.api.katalyst.AdvisorWire;
import io.ullage.api.katalyst.CPUAdvisorGrpc;
import io.ullage.api.katalyst.CPUPluginGrpc;
import io.ullage.api.katalyst.CpuWire;
import io.ullage.api.katalyst.EvictionPluginGrpc;
import io.ullage.api.katalyst.EvictionWire;
import io.ullage.api.katalyst.QRMServiceGrpc;
import io.ullage.api.katalyst.ResourcePluginGrpc;
import io.ullage.api.katalyst.ResourceWire;
import io.ullage.api.kubelet.registry.RegistrationGrpc;
import io.ullage.api.kubelet.registry.RegistryWire;
import io.ullage.cli.demo.LoadProcess;
import io.ullage.core.topology.IdSet;
import io.ullage.harness.cluster.FakeKatalyst;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.process.Signal;
import java.io.IOException;
import java.util.Base64;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.agrona.CloseHelper;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The agent on Katalyst's sockets, with real cgroups and loads. The test plays Katalyst. */
@Timeout(180)
class KatalystIT {
    private static final long BOUND_NS = TimeUnit.SECONDS.toNanos(60);
    private static final String RECLAIMED_CPU = "resource.katalyst.kubewharf.io/reclaimed_millicpu";
    private static final ResourceWire.Empty NOTHING = ResourceWire.Empty.getDefaultInstance();

    private IdSet all;
    private Sandbox box;
    private FakeKatalyst katalyst;

    @BeforeEach
    void makeNode() throws IOException {
        all = Assume.twoCpusOrMore();
        box = Assume.sandbox("cgroup");
        katalyst = new FakeKatalyst(box);
    }

    @AfterEach
    void close() {
        CloseHelper.closeAll(katalyst, box);
    }

    private ResourcePluginGrpc.ResourcePluginBlockingStub cpuPlugin() {
        return ResourcePluginGrpc.newBlockingStub(katalyst.connect(FakeKatalyst.CPU));
    }

    private static Map<String, IdSet> cpusByPod(ResourcePluginGrpc.ResourcePluginBlockingStub plugin) {
        return Maps.transformValues(
                plugin.getResourcesAllocation(NOTHING).getPodResourcesMap(),
                pod -> IdSet.parse(pod.getContainerResourcesOrThrow("main")
                        .getResourceAllocationOrThrow("cpu")
                        .getAllocationResult()));
    }

    private static ResourceWire.RemovePodRequest removal(String uid) {
        return ResourceWire.RemovePodRequest.newBuilder().setPodUid(uid).build();
    }

    @Test
    void playsANodesLife() throws Exception {
        Process agent = katalyst.serve("eviction,resources");
        var registration = RegistrationGrpc.newBlockingStub(katalyst.connect(FakeKatalyst.LOAD));
        assertThat(registration
                        .getInfo(RegistryWire.InfoRequest.getDefaultInstance())
                        .getType())
                .isEqualTo("EvictionPlugin");
        registration.notifyRegistrationStatus(RegistryWire.RegistrationStatus.newBuilder()
                .setPluginRegistered(true)
                .build());

        var cpu = cpuPlugin();
        cpu.allocate(request("web", "shared_cores", "cpu", 0.5).build());
        eventually(() -> assertThatCode(() -> cpu.allocate(
                        request("job", "reclaimed_cores", RECLAIMED_CPU, 100).build()))
                .doesNotThrowAnyException());
        Cgroup jobs = box.scratch().child("kubepods/besteffort/podjob");
        LoadProcess job = box.load(jobs);
        LoadProcess web = box.load(box.scratch().child("kubepods/burstable/podweb"));
        job.ask("compress", 2, BOUND_NS);
        web.ask("compress", 4 * all.size(), BOUND_NS);
        eventually(() -> assertThat(cpusByPod(cpu).get("job").size()).isOne());

        var load = EvictionPluginGrpc.newBlockingStub(katalyst.connect(FakeKatalyst.LOAD));
        List<ByteString> pods =
                List.of(FakeKatalyst.pod("web", "shared_cores"), FakeKatalyst.pod("job", "reclaimed_cores"));
        eventually(() -> {
            assertThat(load.thresholdMet(EvictionWire.Empty.getDefaultInstance())
                            .getMetType())
                    .isEqualTo(EvictionWire.ThresholdMetType.HARD_MET);
            assertThat(load.getTopEvictionPods(EvictionWire.GetTopEvictionPodsRequest.newBuilder()
                                    .addAllActivePods(pods)
                                    .setTopN(5)
                                    .build())
                            .getTargetPodsList())
                    .containsExactly(pods.get(1));
        });
        web.ask("rest");
        assertThat(job.isAlive()).isTrue();
        assertThat(jobs.file(Controller.CPU, "cpu.shares")).content().isEqualTo("1024\n");
        assertThat(jobs.file(Controller.CPU, "cpu.cfs_quota_us")).content().isEqualTo("-1\n");

        job.close();
        cpu.removePod(removal("job"));
        cpu.allocate(request("db", "dedicated_cores", "cpu", all.size() - 1).build());
        Map<String, IdSet> before = Map.copyOf(cpusByPod(cpu));
        assertThat(before).containsOnlyKeys("web", "db").containsEntry("web", all.minus(before.get("db")));
        eventually(() -> assertThat(load.thresholdMet(EvictionWire.Empty.getDefaultInstance())
                        .getMetType())
                .isEqualTo(EvictionWire.ThresholdMetType.NOT_MET));

        agent.destroyForcibly().waitFor();
        agent = katalyst.serve("eviction,resources");
        assertThat(cpusByPod(cpuPlugin())).isEqualTo(before);
        Sandbox.signal(agent, Signal.TERM);
        agent.waitFor();
        assertThat(katalyst.socket(FakeKatalyst.CPU).getParent()).isEmptyDirectory();
    }

    @Test
    void aPodTakesTheNameOfOneThatWasNeverRemoved() throws Exception {
        katalyst.serve("resources");
        var cpu = cpuPlugin();
        for (String uid : List.of("web-1", "web-2")) {
            cpu.allocate(
                    request(uid, "shared_cores", "cpu", 0.5).setPodName("web").build());
        }
        assertThat(cpusByPod(cpu)).containsOnlyKeys("web-2");
    }

    @Test
    void noPreferenceIsNotCannotFitAndABadRequestChangesNothing() throws Exception {
        katalyst.serve("resources");
        var cpu = cpuPlugin();
        assertThat(cpu.getTopologyHints(request("a", "shared_cores", "cpu", 1).build())
                        .getResourceHints(0)
                        .hasValue())
                .isFalse();
        assertThat(cpu.getTopologyHints(
                                request("a", "dedicated_cores", "cpu", 1).build())
                        .getResourceHints(0)
                        .getValue()
                        .getHintsList())
                .isNotEmpty();
        ResourceWire.ResourceHints tooBig = cpu.getTopologyHints(
                        request("a", "dedicated_cores", "cpu", 4096).build())
                .getResourceHints(0);
        assertThat(List.of(tooBig.hasValue(), tooBig.getValue().getHintsCount()))
                .containsExactly(true, 0);

        Map.of(
                        request("a", "dedicated_cores", "cpu", 4096), Status.Code.RESOURCE_EXHAUSTED,
                        request("a", "dedicated_cores", "cpu", Double.NaN), Status.Code.INVALID_ARGUMENT,
                        request("a", "shared_cores", "memory", 1), Status.Code.INVALID_ARGUMENT,
                        request("a", "best_cores", "cpu", 1), Status.Code.INVALID_ARGUMENT,
                        request("../a", "shared_cores", "cpu", 1), Status.Code.INVALID_ARGUMENT,
                        request("a", "dedicated_cores", "cpu", 1)
                                        .setHint(ResourceWire.TopologyHint.newBuilder()
                                                .addNodes(999)),
                                Status.Code.INVALID_ARGUMENT)
                .forEach((bad, code) -> assertThat(Status.fromThrowable(catchThrowable(() -> cpu.allocate(bad.build())))
                                .getCode())
                        .as("%s", bad)
                        .isEqualTo(code));
        assertThat(cpusByPod(cpu)).isEmpty();
    }

    @Test
    void twoOwnersAreRefusedAtTheStart() throws Exception {
        for (String options : List.of(
                "--katalyst=resources,advisors",
                "--katalyst=advisors --kubernetes",
                "--katalyst --observe",
                "--katalyst=all")) {
            assertThat(box.finish(box.serveCommand(options.split(" "))).status())
                    .as(options)
                    .isEqualTo(2);
        }
        assertThat(box.stateDir()).doesNotExist();
    }

    @Test
    void theAdvisorsCallBackAndAReaderThatNeverReadsHoldsUpNobody() throws Exception {
        var checkpoint = new AtomicReference<>(checkpointOf("web"));
        katalyst.offer("cpu_plugin", new CPUPluginGrpc.CPUPluginImplBase() {
            @Override
            public void getCheckpoint(AdvisorWire.Empty request, StreamObserver<CpuWire.Checkpoint> observer) {
                Replies.answer(observer, checkpoint::get);
            }
        });
        katalyst.offer("memory_plugin", new QRMServiceGrpc.QRMServiceImplBase() {
            @Override
            public void listContainers(
                    AdvisorWire.Empty request, StreamObserver<AdvisorWire.ListContainersResponse> observer) {
                Replies.answer(
                        observer,
                        AdvisorWire.ListContainersResponse.newBuilder()
                                .addContainers(FakeKatalyst.metadata("web", "shared_cores"))::build);
            }
        });
        katalyst.serve("advisors");
        AdvisorWire.Empty nothing = AdvisorWire.Empty.getDefaultInstance();
        ManagedChannel vanishing = katalyst.connect("cpu_advisor");
        Iterator<CpuWire.CpuAdvice> stalled =
                CPUAdvisorGrpc.newBlockingStub(vanishing).listAndWatch(nothing);
        assertThat(keys(stalled.next())).containsExactly("web", "share", "reclaim");

        var cpu = CPUAdvisorGrpc.newBlockingStub(katalyst.connect("cpu_advisor"));
        checkpoint.set(checkpointOf("api"));
        cpu.addContainer(FakeKatalyst.metadata("api", "shared_cores"));
        Iterator<CpuWire.CpuAdvice> reader = cpu.listAndWatch(nothing);
        eventually(() -> assertThat(keys(reader.next())).contains("api"));
        vanishing.shutdownNow();
        assertThat(keys(cpu.listAndWatch(nothing).next())).containsExactly("api", "share", "reclaim");

        AdvisorWire.Advice memory = AdvisorServiceGrpc.newBlockingStub(katalyst.connect("memory_advisor"))
                .listAndWatch(nothing)
                .next();
        assertThat(Long.parseLong(
                        memory.getExtraEntries(0).getCalculationResult().getValuesOrThrow("memory_limit_in_bytes")))
                .isBetween(1L, 1L << 30);
    }

    private CpuWire.Checkpoint checkpointOf(String uid) {
        return CpuWire.Checkpoint.newBuilder()
                .putEntries(
                        uid,
                        CpuWire.AllocationEntries.newBuilder()
                                .putEntries(
                                        "main",
                                        CpuWire.AllocationInfo.newBuilder()
                                                .setOwnerPoolName("share")
                                                .build())
                                .build())
                .build();
    }

    private static List<String> keys(CpuWire.CpuAdvice advice) {
        return advice.getEntriesList().stream().map(CpuWire.AdviceEntry::getKey).toList();
    }

    /** The file's own head says where its bytes come from. */
    @ParameterizedTest
    @ValueSource(strings = {"eviction,resources", "advisors"})
    void answersWhatAClientWithUpstreamsDefinitionsSent(String pieces) throws Exception {
        katalyst.serve(pieces);
        List<String[]> exchanges = Resources.readLines(Resources.getResource("katalyst-exchanges.txt"), UTF_8).stream()
                .map(line -> line.split(" ", -1))
                .filter(words -> words[0].equals(pieces))
                .toList();
        assertThat(exchanges).isNotEmpty();
        for (String[] words : exchanges) {
            ManagedChannel channel = katalyst.connect(words[1]);
            var reply = new AtomicReference<>(new byte[0]);
            Throwable error = catchThrowable(() -> reply.set(
                    RawCalls.call(channel, words[2], Base64.getDecoder().decode(words[3]))));
            assertThat(
                            error == null
                                    ? "OK"
                                    : Status.fromThrowable(error).getCode().name())
                    .as(words[2])
                    .isEqualTo(words[4]);
            if (words[5].equals("anywhere")) {
                assertThat(Base64.getEncoder().encodeToString(reply.get()))
                        .as(words[2])
                        .isEqualTo(words[6]);
            }
        }
    }
}
