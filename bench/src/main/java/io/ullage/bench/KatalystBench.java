package io.ullage.bench;

import com.google.protobuf.Message;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.ullage.api.katalyst.AdvisorServiceGrpc;
import io.ullage.api.katalyst.AdvisorWire;
import io.ullage.api.katalyst.CPUAdvisorGrpc;
import io.ullage.api.katalyst.CpuWire;
import io.ullage.api.katalyst.EvictionPluginGrpc;
import io.ullage.api.katalyst.EvictionWire;
import io.ullage.api.katalyst.ResourcePluginGrpc;
import io.ullage.bench.Target.Figure;
import io.ullage.core.topology.IdSet;
import io.ullage.harness.RawCalls;
import io.ullage.harness.Sandbox;
import io.ullage.harness.ScratchCgroup;
import io.ullage.harness.cluster.FakeKatalyst;
import io.ullage.linux.process.ProcessPriorities;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.TimeValue;

/** Calls to an agent with 250 pods, against an echo whose request and reply are as long. The client sends bytes. */
@State(Scope.Thread)
public class KatalystBench {
    private static final int PODS = 250;
    private static final String POOL = "share";
    private static final String LEVEL = "shared_cores";

    /** The forks would not have the channels, so JMH runs in this process. */
    private static volatile Supplier<byte[]> arm = () -> new byte[0];

    @Benchmark
    @BenchmarkMode(Mode.SampleTime)
    public byte[] call() {
        return arm.get();
    }

    static List<Figure> run(boolean quick) throws IOException, RunnerException {
        List<String> uids = IntStream.range(0, quick ? 5 : PODS)
                .mapToObj(i -> new UUID(i, i).toString())
                .toList();
        List<Figure> figures = new ArrayList<>();
        for (String pieces : List.of("eviction,resources", "advisors")) {
            try (var box = new Sandbox(ScratchCgroup.create());
                    var katalyst = new FakeKatalyst(box)) {
                box.scratch().child("kubepods");
                uids.forEach(uid -> box.scratch().child("kubepods/pod" + uid));
                katalyst.serve(pieces);
                Files.move(EchoServer.startIn(box), katalyst.socket("echo"));
                ManagedChannel echo = katalyst.connect("echo");
                for (Call call : pieces.equals("advisors") ? advice(katalyst, uids) : plugins(katalyst, uids)) {
                    figures.add(measure(call, echo, quick));
                }
            }
        }
        return figures;
    }

    private record Call(ManagedChannel channel, MethodDescriptor<?, ?> method, Message request) {}

    private static List<Call> plugins(FakeKatalyst katalyst, List<String> uids) {
        ManagedChannel cpu = katalyst.connect(FakeKatalyst.CPU);
        uids.forEach(uid -> ResourcePluginGrpc.newBlockingStub(cpu)
                .allocate(FakeKatalyst.request(uid, LEVEL, "cpu", 0.001).build()));
        return List.of(
                new Call(
                        cpu,
                        ResourcePluginGrpc.getGetTopologyHintsMethod(),
                        FakeKatalyst.request("db", "dedicated_cores", "cpu", 1).build()),
                // The newest manager sends its pods with this call too.
                new Call(
                        katalyst.connect(FakeKatalyst.LOAD),
                        EvictionPluginGrpc.getThresholdMetMethod(),
                        EvictionWire.GetEvictPodsRequest.newBuilder()
                                .addAllActivePods(uids.stream()
                                        .map(uid -> FakeKatalyst.pod(uid, LEVEL))
                                        .toList())
                                .build()));
    }

    private static List<Call> advice(FakeKatalyst katalyst, List<String> uids) {
        IdSet all = ProcessPriorities.affinity(0);
        var state = CpuWire.PluginState.newBuilder().addEntries(FakeKatalyst.state(POOL, "", POOL, all));
        var containers = AdvisorWire.GetAdviceRequest.newBuilder();
        for (String uid : uids) {
            state.addEntries(FakeKatalyst.state(uid, LEVEL, POOL, all));
            containers.addEntries(AdvisorWire.PodMetadata.newBuilder()
                    .setUid(uid)
                    .setValue(AdvisorWire.ContainerMetadataEntries.newBuilder()
                            .putEntries("main", FakeKatalyst.metadata(uid, LEVEL)))
                    .build()
                    .toByteString());
        }
        return List.of(
                new Call(katalyst.connect("cpu_advisor"), CPUAdvisorGrpc.getGetAdviceMethod(), state.build()),
                new Call(
                        katalyst.connect("memory_advisor"),
                        AdvisorServiceGrpc.getGetAdviceMethod(),
                        containers.build()));
    }

    private static Figure measure(Call call, ManagedChannel echo, boolean quick) throws RunnerException {
        String name = call.method().getFullMethodName();
        byte[] request = call.request().toByteArray();
        Supplier<byte[]> ours = () -> RawCalls.call(call.channel(), name, request);
        int replyBytes = ours.get().length;
        byte[] sized = ByteBuffer.allocate(request.length).putInt(replyBytes).array();
        List<Long> oursNs = new ArrayList<>();
        List<Long> echoNs = new ArrayList<>();
        for (int round = 0; round < (quick ? 1 : 9); round++) {
            oursNs.add(p99Ns(ours, quick));
            echoNs.add(p99Ns(() -> RawCalls.call(echo, EchoServer.SIZED, sized), quick));
        }
        return Target.KATALYST_CALL_OVER_ECHO.measured(
                Bench.median(oursNs) / Bench.median(echoNs),
                "%s: %.0f us against %.0f; %d bytes in, %d out",
                name.substring(name.lastIndexOf('.') + 1),
                Bench.median(oursNs) / 1e3,
                Bench.median(echoNs) / 1e3,
                request.length,
                replyBytes);
    }

    private static long p99Ns(Supplier<byte[]> next, boolean quick) throws RunnerException {
        arm = next;
        RunResult result = Jmh.run(
                        KatalystBench.class,
                        quick,
                        options -> options.forks(0)
                                .warmupIterations(1)
                                .measurementIterations(1)
                                .measurementTime(TimeValue.milliseconds(quick ? 20 : 700)))
                .iterator()
                .next();
        return (long) result.getPrimaryResult().getStatistics().getPercentile(99);
    }
}
