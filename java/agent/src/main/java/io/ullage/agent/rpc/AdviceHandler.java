package io.ullage.agent.rpc;

import io.grpc.stub.StreamObserver;
import io.ullage.agent.advisor.AdvisorRunner;
import io.ullage.agent.advisor.Recorder;
import io.ullage.agent.sampling.ServiceMonitor;
import io.ullage.agent.state.EventLog;
import io.ullage.agent.transport.BufferedStream;
import io.ullage.agent.transport.Replies;
import io.ullage.api.v1.AdviceRequest;
import io.ullage.api.v1.AdviceServiceGrpc;
import io.ullage.api.v1.HeadroomAdvice;
import io.ullage.api.v1.NodeAdvice;
import io.ullage.api.v1.PoolAdvice;
import io.ullage.api.v1.RecordedLines;
import io.ullage.core.advisor.Advice;
import io.ullage.core.advisor.CycleResult;
import io.ullage.core.advisor.Headroom;
import io.ullage.core.nodesample.NodeSample;

/** {@code ullage.v1.AdviceService}. */
public final class AdviceHandler extends AdviceServiceGrpc.AdviceServiceImplBase {
    private static final int SAMPLES_KEPT = 10;

    private final AdvisorRunner advisor;
    private final ServiceMonitor services;
    private final EventLog events;

    public AdviceHandler(AdvisorRunner advisor, ServiceMonitor services, EventLog events) {
        this.advisor = advisor;
        this.services = services;
        this.events = events;
    }

    @Override
    public void watch(AdviceRequest request, StreamObserver<NodeAdvice> observer) {
        BufferedStream<CycleResult, NodeAdvice> outbox =
                new BufferedStream<>(observer, 1, (round, dropped) -> message(round));
        advisor.latest().ifPresent(outbox::add);
        Replies.guarded(observer, () -> outbox.onCancel(advisor.rounds().subscribe(outbox::add)));
    }

    @Override
    public void record(AdviceRequest request, StreamObserver<RecordedLines> observer) {
        var recorder = new Recorder();
        BufferedStream<NodeSample, RecordedLines> outbox = new BufferedStream<>(
                observer,
                SAMPLES_KEPT,
                (sample, dropped) -> RecordedLines.newBuilder()
                        .setText(recorder.linesOf(sample, services.latest().sample()))
                        .build());
        Replies.guarded(observer, () -> {
            Runnable stopSamples = advisor.samples().subscribe(outbox::add);
            outbox.onCancel(stopSamples); // In case the next subscription is refused.
            Runnable stopEvents = events.subscribe(recorder::note);
            outbox.onCancel(() -> {
                stopSamples.run();
                stopEvents.run();
            });
        });
    }

    private static NodeAdvice message(CycleResult round) {
        Advice advice = round.advice();
        NodeAdvice.Builder message = NodeAdvice.newBuilder()
                .setTimeUnixMillis(round.sample().unixMs())
                .setHeadroom(message(advice.headroom()));
        advice.pools()
                .forEach(pool -> message.addPools(PoolAdvice.newBuilder()
                        .setName(pool.name())
                        .setCpus(pool.cpus().toString())
                        .setEstimateMillis(pool.estimateMillicores())));
        advice.headroomByNode()
                .forEach((node, headroom) ->
                        message.addNumaHeadroom(message(headroom).setNumaNode(node)));
        return message.build();
    }

    private static HeadroomAdvice.Builder message(Headroom headroom) {
        return HeadroomAdvice.newBuilder().setCpuMillis(headroom.millicores()).setMemoryBytes(headroom.memoryBytes());
    }
}
