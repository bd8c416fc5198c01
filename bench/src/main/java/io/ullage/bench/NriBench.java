package io.ullage.bench;

import com.google.protobuf.Message;
import io.ullage.bench.Target.Figure;
import io.ullage.harness.Sandbox;
import io.ullage.harness.ScratchCgroup;
import io.ullage.harness.cluster.ControlPlane;
import io.ullage.harness.cluster.FakeContainerd;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/** A runtime's events, replayed to an agent that has a real API server and real cgroups. */
final class NriBench {
    private static final double TIMEOUT_NS = 2e9;

    private NriBench() {}

    static List<Figure> run(boolean quick) throws IOException {
        if (!ControlPlane.isAvailable()) {
            return List.of(Target.NRI_REPLY.skipped(ControlPlane.REQUIREMENT));
        }
        int count = quick ? 5 : 250;
        try (var box = new Sandbox(ScratchCgroup.create());
                var plane = new ControlPlane(box);
                var runtime = new FakeContainerd(box)) {
            plane.addNode("n1", 64);
            List<FakeContainerd.Started> running = IntStream.range(0, count)
                    .mapToObj(i -> add(plane, runtime, i))
                    .toList();
            box.configure(FakeContainerd.settings(box) + "cpuManagerPolicy: static");
            Process agent = box.serve("--kubernetes", "--kubeconfig", plane.kubeconfig.toString(), "--node-name", "n1");
            runtime.accept();
            long syncNs = time(runtime, "Synchronize", FakeContainerd.sync(running, false));
            List<Long> repliesNs = new ArrayList<>();
            for (int i = 0; i < count; i++) {
                plane.api.delete(ControlPlane.PODS + "/pod-" + i + "?gracePeriodSeconds=0");
                FakeContainerd.Started next = add(plane, runtime, count + i);
                // A kubelet takes far longer than this from a binding to the sandbox.
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(50));
                for (String method : List.of("RunPodSandbox", "CreateContainer", "StartContainer", "UpdateContainer")) {
                    repliesNs.add(time(runtime, method, next.request()));
                }
            }
            long firstNs = Math.max(repliesNs.get(0), repliesNs.get(1));
            long p99 = Bench.p99(repliesNs);
            return List.of(
                    Target.NRI_REPLY.measured(
                            100 * p99 / TIMEOUT_NS, "%.1f ms; median %.1f", p99 / 1e6, Bench.median(repliesNs) / 1e6),
                    Target.NRI_FIRST_REPLY.measured(100 * firstNs / TIMEOUT_NS, "%.1f ms", firstNs / 1e6),
                    Target.NRI_SYNC.measured(100 * syncNs / TIMEOUT_NS, "%.1f ms for %d pods", syncNs / 1e6, count),
                    Target.KUBERNETES_RESIDENT_MIB.measured(
                            CostBench.peakMib(agent), "with %d pods, each replaced once", count));
        }
    }

    /** One pod in five is batch. */
    static FakeContainerd.Started add(ControlPlane plane, FakeContainerd runtime, int index) {
        String limits = index % 5 == 0 ? "{ullage.io/reclaimed-millicpu: 100}" : "{cpu: 100m}";
        String uid = plane.add(ControlPlane.pod("pod-" + index, limits, "spec: {nodeName: n1}"));
        return runtime.make(
                "pod-" + index, uid, index % 5 == 0 ? "kubepods/besteffort" : "kubepods/burstable", 0, Map.of());
    }

    private static long time(FakeContainerd runtime, String method, Message request) throws IOException {
        long startNs = System.nanoTime();
        if (runtime.call(method, request).hasStatus()) {
            throw new IOException(method + " was refused");
        }
        return System.nanoTime() - startNs;
    }
}
