package io.ullage.agent.rpc;

import io.grpc.stub.StreamObserver;
import io.ullage.agent.advisor.AdvisorRunner;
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
import io.ullage.formats.state.Recordings;
import java.util.function.Function;

/** {@code ullage.v1.AdviceService}. */
public final class AdviceHandler extends AdviceServiceGrpc.AdviceServiceImplBase {
    private static final int SAMPLES_KEPT = 10;

    private final AdvisorRunner advisor;

    public AdviceHandler(AdvisorRunner advisor) {
        this.advisor = advisor;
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
        Function<NodeSample, String> writer = Recordings.writer();
        BufferedStream<NodeSample, RecordedLines> outbox = new BufferedStream<>(
                observer,
                SAMPLES_KEPT,
                (sample, dropped) ->
                        RecordedLines.newBuilder().setText(writer.apply(sample)).build());
        Replies.guarded(observer, () -> outbox.onCancel(advisor.samples().subscribe(outbox::add)));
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
