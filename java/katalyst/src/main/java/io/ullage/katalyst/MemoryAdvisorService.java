package io.ullage.katalyst;

import com.google.common.collect.Maps;
import io.grpc.ManagedChannel;
import io.grpc.stub.StreamObserver;
import io.ullage.agent.AgentContext;
import io.ullage.agent.conductor.Snapshot;
import io.ullage.agent.transport.BufferedStream;
import io.ullage.agent.transport.Replies;
import io.ullage.api.katalyst.AdvisorServiceGrpc;
import io.ullage.api.katalyst.AdvisorWire;
import io.ullage.api.katalyst.QRMServiceGrpc;
import io.ullage.core.advisor.MemoryAdvice;
import io.ullage.core.failure.Failure;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Pod;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * {@code advisorsvc.AdvisorService}: the guard's limit and the memory advice, as knobs for Katalyst's plugin to turn.
 */
final class MemoryAdvisorService extends AdvisorServiceGrpc.AdvisorServiceImplBase implements AutoCloseable {
    private static final String RECLAIM_ROOT = "/kubepods/besteffort";

    private final AgentContext agent;
    private final AdvisedPods pods;
    private final ManagedChannel plugin;

    MemoryAdvisorService(AgentContext agent, AdvisedPods pods, ManagedChannel plugin) {
        this.agent = agent;
        this.pods = pods;
        this.plugin = plugin;
    }

    @Override
    public void addContainer(AdvisorWire.ContainerMetadata request, StreamObserver<AdvisorWire.Empty> observer) {
        Replies.reply(observer, () -> pods.add(Resource.MEMORY, request));
    }

    @Override
    public void removePod(AdvisorWire.RemovePodRequest request, StreamObserver<AdvisorWire.Empty> observer) {
        Replies.reply(observer, () -> pods.remove(request.getPodUid()));
    }

    /** Until the plugin has listed its containers, batch could be taken for protected work, so there is no advice. */
    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // Both outcomes are dealt with here.
    public void listAndWatch(AdvisorWire.Empty request, StreamObserver<AdvisorWire.Advice> observer) {
        var outbox = new BufferedStream<Boolean, AdvisorWire.Advice>(observer, 1, (changed, dropped) -> advice());
        var listed = new AtomicBoolean();
        Replies.guarded(
                observer,
                () -> outbox.onCancel(agent.advisor().rounds().subscribe(round -> {
                    if (listed.get()) {
                        outbox.add(true);
                    }
                })));
        plugin.resetConnectBackoff();
        Replies.<AdvisorWire.ListContainersResponse>awaited(reply -> QRMServiceGrpc.newStub(plugin)
                        .withWaitForReady()
                        .withDeadlineAfter(30, TimeUnit.SECONDS)
                        .listContainers(AdvisorWire.Empty.getDefaultInstance(), reply))
                .whenComplete((list, error) -> {
                    if (error == null) {
                        pods.replace(Resource.MEMORY, list::getContainersList, null);
                    } else {
                        agent.events()
                                .addFailure(Failure.failed("Katalyst's memory plugin has not listed its containers: "
                                        + Failure.describe(error)));
                    }
                    listed.set(true);
                });
    }

    @Override
    public void getAdvice(AdvisorWire.GetAdviceRequest request, StreamObserver<AdvisorWire.Advice> observer) {
        Replies.answer(observer, this::advice);
        pods.replace(
                Resource.MEMORY,
                () -> request.getEntriesList().stream()
                        .flatMap(
                                bytes -> KatalystPods.parse(AdvisorWire.PodMetadata.parser(), bytes)
                                        .getValue()
                                        .getEntriesMap()
                                        .values()
                                        .stream())
                        .toList(),
                null);
    }

    private AdvisorWire.Advice advice() {
        Snapshot snapshot = agent.snapshot();
        MemoryAdvice memory = agent.advisor()
                .latest()
                .map(round -> round.advice().memory())
                .orElse(new MemoryAdvice(List.of(), IdSet.EMPTY));
        Map<String, Map<String, String>> knobs = new HashMap<>();
        memory.reclaims()
                .forEach(reclaim -> knobs.computeIfAbsent(reclaim.workload().uid(), unused -> new HashMap<>())
                        .put(
                                reclaim.cold() ? "memory_offloading" : "drop_cache",
                                reclaim.cold() ? Long.toString(reclaim.bytes()) : "true"));
        if (snapshot.settings().advisor().memory().bindBatch()) {
            IdSet left = snapshot.node().memoryNodes().minus(memory.avoidedNodes());
            String mems = (left.isEmpty() ? snapshot.node().memoryNodes() : left).toString();
            snapshot.allocations().stream()
                    .filter(Allocation::isBatch)
                    .forEach(job -> knobs.computeIfAbsent(job.uid(), unused -> new HashMap<>())
                            .put("cpuset_mems", mems));
        }
        var advice = AdvisorWire.Advice.newBuilder();
        knobs.forEach((uid, values) -> snapshot.withUid(uid)
                .ifPresent(allocation -> advice.putPodEntries(uid, entries(allocation.pod(), values))));
        long maxBytes = agent.loans().get().memory().limits().maxBytes();
        var limit =
                info(Map.of("memory_limit_in_bytes", Long.toString(maxBytes))).setCgroupPath(RECLAIM_ROOT);
        return advice.addExtraEntries(limit).build();
    }

    /** An amount to offload is the whole pod's, so only one container is given it. */
    private static AdvisorWire.CalculationEntries entries(Pod pod, Map<String, String> knobs) {
        var entries = AdvisorWire.CalculationEntries.newBuilder();
        Map<String, String> shared = Maps.filterKeys(knobs, knob -> !"memory_offloading".equals(knob));
        for (Container container : pod.containers()) {
            var info = info(container.equals(pod.mainContainer()) ? knobs : shared);
            entries.putContainerEntries(container.name(), info.build());
        }
        return entries.build();
    }

    private static AdvisorWire.CalculationInfo.Builder info(Map<String, String> knobs) {
        return AdvisorWire.CalculationInfo.newBuilder()
                .setCalculationResult(AdvisorWire.CalculationResult.newBuilder().putAllValues(knobs));
    }

    @Override
    public void close() {
        plugin.shutdownNow();
    }
}
