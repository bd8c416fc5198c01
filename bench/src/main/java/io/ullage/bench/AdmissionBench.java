package io.ullage.bench;

import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.stub.ClientCalls;
import io.ullage.agent.rpc.PodSpecMapper;
import io.ullage.agent.transport.UnixTransport;
import io.ullage.api.v1.AdmitRequest;
import io.ullage.api.v1.PodStatus;
import io.ullage.bench.Target.Figure;
import io.ullage.cli.client.AgentClient;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Resources;
import io.ullage.harness.Sandbox;
import io.ullage.harness.ScratchCgroup;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/** Admits Burstable pods with limits, one after another, over the agent's socket and onto real cgroups. */
final class AdmissionBench {
    private static final int ROUNDS = 9;
    private static final int PRESENT = 250;
    private static final Map<String, String> LIMITS = Map.of("cpu", "500m", "memory", "64Mi");

    private final Sandbox box;
    private final AgentClient client;
    private int serial;

    private AdmissionBench(Sandbox box, AgentClient client) {
        this.box = box;
        this.client = client;
    }

    static List<Figure> run(boolean quick) throws IOException {
        try (var box = new Sandbox(ScratchCgroup.create());
                var client = new AgentClient(box.runDir())) {
            box.configure("maxPods: 2000");
            box.serve();
            var bench = new AdmissionBench(box, client);
            return List.of(bench.latency(quick), bench.scaling(quick));
        }
    }

    private AdmitRequest request() {
        String name = "p" + serial++;
        Container main = Container.of(
                "main",
                Container.Role.APP,
                Resources.parse(Map.of("cpu", "1m", "memory", "64Ki")),
                Resources.parse(LIMITS));
        return AdmitRequest.newBuilder()
                .setPod(PodSpecMapper.spec(
                        new Pod(name, "default", name, null, 0, Duration.ZERO, PodResources.of(main))))
                .build();
    }

    private long admit() {
        AdmitRequest request = request();
        long startNs = System.nanoTime();
        PodStatus status = client.allocations(stub -> stub.admit(request)).getStatus();
        if (!status.getAdmitted()) {
            throw new IllegalStateException(status.getMessage());
        }
        return System.nanoTime() - startNs;
    }

    private void keepOnly(int count) {
        client.releaseAll(client.pods().getPodsList().stream()
                .skip(count)
                .map(pod -> pod.getPod().getUid())
                .toList());
    }

    private Figure scaling(boolean quick) {
        int few = quick ? 5 : 200;
        List<Long> fewNs = new ArrayList<>();
        List<Long> manyNs = new ArrayList<>();
        for (int round = 0; round < (quick ? 1 : 3); round++) {
            fewNs.add(admitOntoEmptyNode(few));
            manyNs.add(admitOntoEmptyNode(10 * few));
        }
        return Target.MANY_OVER_FEW_PODS.measured(
                Bench.median(manyNs) / Bench.median(fewNs),
                "%.0f ms against %.0f",
                Bench.median(manyNs) / 1e6,
                Bench.median(fewNs) / 1e6);
    }

    private long admitOntoEmptyNode(int pods) {
        keepOnly(0);
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(pods)); // The kernel frees cgroups in its own time.
        return IntStream.range(0, pods).mapToLong(i -> admit()).sum();
    }

    private Figure latency(boolean quick) throws IOException {
        int trials = quick ? 5 : 100;
        IntStream.range(0, quick ? 5 : PRESENT).forEach(i -> admit());
        int present = serial;
        List<Long> admitNs = new ArrayList<>();
        List<Long> bareNs = new ArrayList<>();
        try (var transport = new UnixTransport();
                var log = FileChannel.open(
                        box.directory.resolve("bare.log"), StandardOpenOption.CREATE, StandardOpenOption.APPEND)) {
            ManagedChannel echo = transport.channel(EchoServer.startIn(box)).build();
            for (int round = quick ? 0 : -2; round < (quick ? 1 : ROUNDS); round++) {
                Cgroup parent = box.scratch().child("bare");
                List<Long> ours = new ArrayList<>();
                List<Long> bare = new ArrayList<>();
                for (int trial = 0; trial < trials; trial++) {
                    ours.add(admit());
                    bare.add(bareAdmission(echo, log, parent));
                }
                keepOnly(present);
                parent.remove();
                if (round >= 0) {
                    admitNs.add(p99(ours));
                    bareNs.add(p99(bare));
                }
            }
            echo.shutdownNow();
        }
        return Target.ADMIT_OVER_BARE.measured(
                Bench.median(admitNs) / Bench.median(bareNs),
                "%.2f ms against %.2f",
                Bench.median(admitNs) / 1e6,
                Bench.median(bareNs) / 1e6);
    }

    private static long p99(List<Long> values) {
        return values.stream().sorted().toList().get((values.size() * 99 + 99) / 100 - 1);
    }

    /** The least that an admission can do: an echo, an append that is synced, and writes with nothing read first. */
    private long bareAdmission(ManagedChannel echo, FileChannel log, Cgroup parent) throws IOException {
        byte[] request = request().toByteArray();
        Cgroup pod = parent.resolve("pod" + serial);
        List<Path> directories = pod.distinctDirectories();
        String cpus =
                KernelFiles.read(parent.file(Controller.CPUSET, "cpuset.cpus")).orElseThrow();
        String mems =
                KernelFiles.read(parent.file(Controller.CPUSET, "cpuset.mems")).orElseThrow();
        long startNs = System.nanoTime();
        ClientCalls.blockingUnaryCall(echo, EchoServer.ONCE, CallOptions.DEFAULT, request);
        log.write(ByteBuffer.wrap(request));
        log.force(false);
        for (Path directory : directories) {
            Files.createDirectory(directory);
        }
        KernelFiles.write(pod.file(Controller.CPUSET, "cpuset.cpus"), cpus);
        KernelFiles.write(pod.file(Controller.CPUSET, "cpuset.mems"), mems);
        KernelFiles.write(parent.file(Controller.CPU, "cpu.shares"), 2 + serial);
        KernelFiles.write(pod.file(Controller.CPU, "cpu.shares"), 2);
        KernelFiles.write(pod.file(Controller.CPU, "cpu.cfs_quota_us"), 50_000);
        KernelFiles.write(pod.file(Controller.MEMORY, "memory.limit_in_bytes"), 64 * Amounts.MIB);
        return System.nanoTime() - startNs;
    }
}
