package io.ullage.agent.rpc;

import io.grpc.stub.StreamObserver;
import io.ullage.agent.advisor.AdvisorRunner;
import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.state.EventLog;
import io.ullage.agent.transport.BufferedStream;
import io.ullage.agent.transport.Replies;
import io.ullage.api.v1.CandidateList;
import io.ullage.api.v1.EventRecord;
import io.ullage.api.v1.EventsRequest;
import io.ullage.api.v1.EvictRequest;
import io.ullage.api.v1.EvictResponse;
import io.ullage.api.v1.EvictionCandidate;
import io.ullage.api.v1.EvictionServiceGrpc;
import io.ullage.api.v1.PressureList;
import io.ullage.api.v1.PressureRequest;
import io.ullage.api.v1.StrategyPressure;
import io.ullage.core.eviction.Eviction;
import io.ullage.core.eviction.EvictionDecision;
import io.ullage.core.failure.Failure;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Level;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** {@code ullage.v1.EvictionService}. */
public final class EvictionHandler extends EvictionServiceGrpc.EvictionServiceImplBase {
    private static final int MAX_REASON = 500;

    private final AdvisorRunner advisor;
    private final Conductor conductor;
    private final EventLog events;

    public EvictionHandler(AdvisorRunner advisor, Conductor conductor, EventLog events) {
        this.advisor = advisor;
        this.conductor = conductor;
        this.events = events;
    }

    private List<EvictionDecision.Report> reports() {
        return advisor.latest().map(round -> round.decision().reports()).orElse(List.of());
    }

    @Override
    public void pressure(PressureRequest request, StreamObserver<PressureList> observer) {
        PressureList.Builder list = PressureList.newBuilder();
        reports()
                .forEach(report -> list.addStrategies(StrategyPressure.newBuilder()
                        .setStrategy(report.strategy().label())
                        .setDryRun(report.dryRun())
                        .setPressure(report.pressure().label())
                        .setCondition(report.condition())
                        .setReason(report.reason())));
        Replies.answer(observer, list::build);
    }

    @Override
    public void candidates(PressureRequest request, StreamObserver<CandidateList> observer) {
        CandidateList.Builder list = CandidateList.newBuilder();
        reports()
                .forEach(report -> report.ranking()
                        .forEach(candidate -> list.addCandidates(EvictionCandidate.newBuilder()
                                .setStrategy(report.strategy().label())
                                .setUid(candidate.workload().uid())
                                .setName(candidate.workload().name())
                                .setFigure(candidate.figure()))));
        Replies.answer(observer, list::build);
    }

    @Override
    public void evict(EvictRequest request, StreamObserver<EvictResponse> observer) {
        Replies.reply(
                observer,
                () -> conductor
                        .snapshot()
                        .withUid(request.getUid())
                        .map(victim -> evict(victim, request.getReason())
                                .thenApply(gone -> EvictResponse.getDefaultInstance()))
                        .orElseGet(() -> CompletableFuture.completedFuture(
                                EvictResponse.newBuilder().setNotFound(true).build())));
    }

    private CompletableFuture<Void> evict(Allocation victim, String reason) {
        if (victim.level() == Level.SYSTEM) {
            throw Failure.failed(victim.pod().fullName() + " is a system pod, and is never evicted; delete it instead");
        }
        if (advisor.isObserving()) {
            throw Failure.failed("the agent only observes; start it without --observe");
        }
        if (reason.length() > MAX_REASON) {
            throw Failure.badInput("the reason is too long; keep it to " + MAX_REASON + " characters");
        }
        String why = "a caller asked for it" + (reason.isEmpty() ? "" : ": " + reason);
        return conductor.evict(Eviction.of(victim, Eviction.Cause.REQUEST, why)).thenAccept(goes -> {
            if (!goes) {
                throw Failure.failed(victim.pod().fullName() + " was not evicted; 'ullage explain' says why");
            }
        });
    }

    @Override
    public void watch(EventsRequest request, StreamObserver<EventRecord> observer) {
        BufferedStream<Event, EventRecord> outbox = EventHandler.outbox(observer);
        Replies.guarded(
                observer,
                () -> outbox.onCancel(events.replayAndSubscribe(event -> {
                    if (event.kind() == Event.Kind.EVICTED || event.kind() == Event.Kind.SPARED) {
                        outbox.add(event);
                    }
                })));
    }
}
