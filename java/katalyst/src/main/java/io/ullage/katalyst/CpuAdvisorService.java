package io.ullage.katalyst;

import com.google.protobuf.ByteString;
import io.grpc.Context;
import io.grpc.ManagedChannel;
import io.grpc.stub.StreamObserver;
import io.ullage.agent.AgentContext;
import io.ullage.agent.threads.Listeners;
import io.ullage.agent.transport.BufferedStream;
import io.ullage.agent.transport.Replies;
import io.ullage.api.katalyst.AdvisorWire;
import io.ullage.api.katalyst.CPUAdvisorGrpc;
import io.ullage.api.katalyst.CPUPluginGrpc;
import io.ullage.api.katalyst.CpuWire;
import io.ullage.core.failure.Failure;
import io.ullage.core.nodesample.NodeResources;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/** {@code cpuadvisor.CPUAdvisor}. Katalyst's CPU plugin owns the allocations, and is given sizes. */
final class CpuAdvisorService extends CPUAdvisorGrpc.CPUAdvisorImplBase implements AutoCloseable {
    private final AgentContext agent;
    private final AdvisedPods pods;
    private final ManagedChannel plugin;
    private final Listeners<CpuWire.CpuAdvice> advice = new Listeners<>();
    private final AtomicBoolean isPolling = new AtomicBoolean();
    private final Runnable unsubscribe;

    CpuAdvisorService(AgentContext agent, AdvisedPods pods, ManagedChannel plugin) {
        this.agent = agent;
        this.pods = pods;
        this.plugin = plugin;
        unsubscribe = agent.advisor().rounds().subscribe(round -> poll());
    }

    @Override
    public void addContainer(AdvisorWire.ContainerMetadata request, StreamObserver<AdvisorWire.Empty> observer) {
        Replies.reply(observer, () -> pods.add(Resource.CPU, request));
    }

    @Override
    public void removePod(AdvisorWire.RemovePodRequest request, StreamObserver<AdvisorWire.Empty> observer) {
        Replies.reply(observer, () -> pods.remove(request.getPodUid()));
    }

    /** A slow reader skips to the newest advice. */
    @Override
    public void listAndWatch(AdvisorWire.Empty request, StreamObserver<CpuWire.CpuAdvice> observer) {
        var outbox = new BufferedStream<CpuWire.CpuAdvice, CpuWire.CpuAdvice>(observer, 1, (latest, dropped) -> latest);
        Replies.guarded(observer, () -> outbox.onCancel(advice.subscribe(outbox::add)));
        plugin.resetConnectBackoff();
        poll();
    }

    /** Advice must agree with what the plugin holds, so each is made from a checkpoint of that moment. */
    @SuppressWarnings("FutureReturnValueIgnored") // Both outcomes are dealt with here.
    private void poll() {
        if (!advice.hasListeners() || isPolling.getAndSet(true)) {
            return;
        }
        long askedNs = System.nanoTime();
        Context.ROOT.run(() -> Replies.<CpuWire.Checkpoint>awaited(reply -> CPUPluginGrpc.newStub(plugin)
                        .withDeadlineAfter(10, TimeUnit.SECONDS)
                        .getCheckpoint(AdvisorWire.Empty.getDefaultInstance(), reply))
                .thenAccept(checkpoint -> {
                    List<CpuBlocks.Holder> holders = new ArrayList<>();
                    checkpoint
                            .getEntriesMap()
                            .forEach((key, entries) -> entries.getEntriesMap()
                                    .forEach((name, info) -> holders.add(
                                            new CpuBlocks.Holder(key, name, info, () -> pods.find(key, name)))));
                    advice.publish(adviceFor(holders));
                    pods.retain(checkpoint.getEntriesMap().keySet(), askedNs, CpuBlocks.dedicatedCpus(holders));
                })
                .whenComplete((unused, error) -> {
                    isPolling.set(false);
                    if (error != null) {
                        agent.events()
                                .addFailure(Failure.failed(
                                        "there is no CPU advice without the checkpoint of Katalyst's plugin: "
                                                + Failure.describe(error)));
                    }
                }));
    }

    private CpuWire.CpuAdvice adviceFor(List<CpuBlocks.Holder> holders) {
        return agent.advisor()
                .latest()
                .map(round -> CpuBlocks.of(
                        holders, round.sample().resources(), round.advice().pools()))
                .orElseGet(() ->
                        CpuBlocks.of(holders, NodeResources.of(agent.snapshot().layout()), List.of()));
    }

    @Override
    public void getAdvice(CpuWire.PluginState request, StreamObserver<CpuWire.CpuAdvice> observer) {
        Replies.answer(observer, () -> {
            List<CpuBlocks.Holder> holders = new ArrayList<>(request.getEntriesCount());
            List<ByteString> containers = new ArrayList<>(request.getEntriesCount());
            for (CpuWire.StateEntry entry : request.getEntriesList()) {
                for (CpuWire.ContainerEntry container : entry.getValue().getEntriesList()) {
                    CpuWire.ContainerState state = container.getValue();
                    if (!container.getContainer().isEmpty()) {
                        containers.add(state.getMetadata());
                    }
                    holders.add(new CpuBlocks.Holder(
                            entry.getKey(),
                            container.getContainer(),
                            state.getAllocationInfo(),
                            () -> Optional.of(read(state.getMetadata()))));
                }
            }
            CpuWire.CpuAdvice answer = adviceFor(holders);
            // Only the bytes are kept for later, since each collection meanwhile would copy the whole request.
            pods.replace(
                    Resource.CPU,
                    () -> containers.stream().map(CpuAdvisorService::read).toList(),
                    CpuBlocks.dedicatedCpus(holders));
            return answer;
        });
    }

    private static AdvisorWire.ContainerMetadata read(ByteString metadata) {
        return KatalystPods.parse(AdvisorWire.ContainerMetadata.parser(), metadata);
    }

    @Override
    public void close() {
        unsubscribe.run();
        plugin.shutdownNow();
    }
}
