package io.ullage.harness.cluster;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.core.admission.Admission;
import io.ullage.core.admission.AllocationTotals;
import io.ullage.core.advisor.Headroom;
import io.ullage.core.lending.Capacity;
import io.ullage.core.node.Machine;
import io.ullage.core.node.Node;
import io.ullage.core.placement.Devices;
import io.ullage.core.settings.PlacementSettings;
import io.ullage.core.settings.Reservations;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.topology.Topology;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Decision;
import io.ullage.core.workload.NumaAssignment;
import io.ullage.core.workload.Origin;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Resources;
import io.ullage.formats.kubernetes.ApiPod;
import io.ullage.formats.kubernetes.NrtCodec;
import io.ullage.kubeclient.ApiServer;
import io.ullage.kubeclient.Watch;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

/**
 * Nodes of two zones, whose admission is the agent's own code. Each takes its pods late and in any order, and its
 * report is later still.
 */
public final class FakeNodes implements AutoCloseable, Watch.Listener {
    /** Each pod of a burst asks for this many CPUs of its own. */
    public static final int POD_CPUS = 3;

    public static final int PODS_PER_NODE = 20;

    private static final int ADMISSION_LAG_MS = 300;
    private static final int REPORT_LAG_MS = 2000;

    private final ControlPlane plane;
    private final Map<String, Node> nodes = new HashMap<>();
    private final Map<String, Map<String, Allocation>> admitted = new HashMap<>();
    private final Set<String> toReport = new HashSet<>();
    private final Set<String> bound = ConcurrentHashMap.newKeySet();
    private final List<String> refusals = new CopyOnWriteArrayList<>();
    private final List<String> misplaced = new CopyOnWriteArrayList<>();
    private final AtomicInteger decided = new AtomicInteger();
    private final ScheduledExecutorService thread = Executors.newSingleThreadScheduledExecutor();
    private final Random random = new Random(1);
    private final Watch watch;
    private volatile long firstBoundNs;
    private volatile long lastBoundNs;

    /** Every other node has two CPUs left over in each zone, which add up to room for a pod that fits in neither. */
    public FakeNodes(ControlPlane plane, int count) {
        this.plane = plane;
        for (int i = 0; i < count; i++) {
            int zoneCpus = PODS_PER_NODE / 2 * POD_CPUS + (i % 2 == 0 ? 2 : 0);
            nodes.put("n" + i, node(zoneCpus));
            admitted.put("n" + i, new HashMap<>());
            plane.addNode("n" + i, 2 * zoneCpus);
            plane.api.keep(NrtCodec.PATH, report("n" + i)).require("report");
        }
        watch = plane.api.watch(
                new Watch.Kind("", "v1", "pods", true, Map.of(), Map.of("spec.nodeName", List.of(""))),
                this,
                Throwable::printStackTrace);
        watch.synced().join();
    }

    /** One CPU of each zone is reserved, beside those that are asked for. */
    public static Node node(int zoneCpus) {
        IdSet all = IdSet.below(2 * zoneCpus + 2);
        IdSet first = IdSet.below(zoneCpus + 1);
        long bytes = 128L << 30;
        var topology = new Topology(
                all,
                List.of(first, all.minus(first)),
                all.stream().mapToObj(IdSet::of).toList(),
                List.of(),
                IdSet.EMPTY,
                List.of(
                        new Topology.NumaNode(0, first, bytes, Map.of(), List.of(10, 20)),
                        new Topology.NumaNode(1, all.minus(first), bytes, Map.of(), List.of(20, 10))),
                List.of());
        return new Node(
                new Machine(
                        topology,
                        new Capacity(all, all.size() * 1000L, 2 * bytes),
                        null,
                        Map.of(Resources.MEMORY, 2 * bytes),
                        0,
                        List.of()),
                Settings.DEFAULTS.with(
                        new PlacementSettings(
                                true,
                                Set.of(),
                                true,
                                false,
                                PlacementSettings.TopologyPolicy.SINGLE_NUMA_NODE,
                                false,
                                Set.of()),
                        new Reservations(
                                Reservations.Reservation.NONE,
                                Reservations.Reservation.NONE,
                                IdSet.of(0, zoneCpus + 1),
                                Map.of(),
                                Reservations.DEFAULTS.thresholds(),
                                true)));
    }

    public static ObjectNode pinnedPod(String name) {
        return ControlPlane.pod(name, "{cpu: " + POD_CPUS + ", memory: 1Gi}", "{}");
    }

    public void addPods(int count) {
        ObjectNode template = pinnedPod("");
        IntStream.range(0, count).parallel().forEach(i -> {
            ObjectNode pod = template.deepCopy();
            pod.withObjectProperty("metadata").put("name", "pod-" + i);
            plane.add(pod);
        });
    }

    private ObjectNode report(String name) {
        return NrtCodec.write(
                name,
                NrtCodec.describe(
                        requireNonNull(nodes.get(name)),
                        requireNonNull(admitted.get(name)).values()),
                Instant.now().plusSeconds(3600));
    }

    @Override
    public void changed(JsonNode object) {
        if (bound.add(object.path("metadata").path("uid").asText())) {
            lastBoundNs = System.nanoTime();
            firstBoundNs = bound.size() == 1 ? lastBoundNs : firstBoundNs;
            later(random.nextInt(ADMISSION_LAG_MS), () -> admit(ApiPod.read(object)));
        }
    }

    private void admit(ApiPod given) {
        Map<String, Allocation> present = requireNonNull(admitted.get(given.node()));
        NumaAssignment numaAssignment = given.placement()
                .map(placement -> placement.numaAssignment(given.pod()))
                .orElse(NumaAssignment.NONE);
        Pod pod = given.onNode().from(Origin.ofKubelet(Map.of(), numaAssignment));
        Decision decision = new Admission(
                        requireNonNull(nodes.get(given.node())),
                        new AllocationTotals(present.values()),
                        Devices.NONE,
                        Headroom.UNBOUNDED,
                        0)
                .decide(pod, null, null);
        if (decision instanceof Decision.Granted granted) {
            present.put(pod.uid(), new Allocation(pod, granted.grant(), null));
            if (!numaAssignment.equals(NumaAssignment.NONE)
                    && !granted.grant()
                            .of(pod.mainContainer())
                            .memoryNodes()
                            .equals(numaAssignment.nodesOf(pod.resources()))) {
                misplaced.add(pod.name());
            }
            reportLater(given.node());
        } else {
            refusals.add(pod.name() + " on " + given.node());
            plane.api.merge(
                    ApiServer.podPath(pod.namespace(), pod.name()) + "/status",
                    ControlPlane.json("{status: {phase: Failed}}"));
        }
        decided.incrementAndGet();
    }

    @Override
    public void gone(String uid, String name) {
        later(
                ADMISSION_LAG_MS,
                () -> admitted.forEach((node, pods) -> {
                    if (pods.remove(uid) != null) {
                        reportLater(node);
                    }
                }));
    }

    /** The report is made halfway through its lag, so that it is already out of date when it comes. */
    private void reportLater(String node) {
        if (toReport.add(node)) {
            later(REPORT_LAG_MS / 2, () -> {
                toReport.remove(node);
                ObjectNode report = report(node);
                later(REPORT_LAG_MS / 2, () -> plane.api.keep(NrtCodec.PATH, report));
            });
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // A pod that is never decided shows in the count.
    private void later(int delayMs, Runnable work) {
        thread.schedule(work, delayMs, TimeUnit.MILLISECONDS);
    }

    /** The pods that a node has admitted or refused. */
    public int decided() {
        return decided.get();
    }

    public List<String> refusals() {
        return refusals;
    }

    /** Those that got another zone than was prescribed. */
    public List<String> misplaced() {
        return misplaced;
    }

    /** From the first binding to the latest. */
    public long spanNs() {
        return lastBoundNs - firstBoundNs;
    }

    @Override
    public void close() {
        watch.close();
        thread.shutdownNow();
    }
}
