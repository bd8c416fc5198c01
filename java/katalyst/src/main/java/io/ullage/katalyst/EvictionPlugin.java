package io.ullage.katalyst;

import io.grpc.stub.StreamObserver;
import io.ullage.agent.AgentContext;
import io.ullage.agent.transport.Replies;
import io.ullage.api.katalyst.EvictionPluginGrpc;
import io.ullage.api.katalyst.EvictionWire;
import io.ullage.core.eviction.Eviction;
import io.ullage.core.eviction.EvictionDecision;
import io.ullage.core.eviction.PressureLevel;
import io.ullage.core.settings.EvictionSettings;

/** The plugin for load, or the one for suppression. The first also hands over the victims of the other strategies. */
final class EvictionPlugin extends EvictionPluginGrpc.EvictionPluginImplBase {
    private final boolean isForLoad;
    private final AgentContext agent;
    private final KatalystEvictor evictor;
    private final ActivePods pods;

    EvictionPlugin(boolean isForLoad, AgentContext agent, KatalystEvictor evictor, ActivePods pods) {
        this.isForLoad = isForLoad;
        this.agent = agent;
        this.evictor = evictor;
        this.pods = pods;
    }

    String name() {
        return isForLoad ? "cpu-pressure-load-plugin" : "cpu-pressure-suppression-plugin";
    }

    @Override
    public void getToken(EvictionWire.Empty request, StreamObserver<EvictionWire.GetTokenResponse> observer) {
        Replies.answer(observer, EvictionWire.GetTokenResponse::getDefaultInstance);
    }

    @Override
    public void thresholdMet(EvictionWire.Empty request, StreamObserver<EvictionWire.ThresholdMetResponse> observer) {
        Replies.answer(
                observer,
                () -> agent.advisor()
                        .latest()
                        .filter(round -> isForLoad && !agent.observing())
                        .flatMap(round -> round.decision().reports().stream()
                                .filter(report -> report.strategy() == EvictionSettings.Kind.LOAD && !report.dryRun())
                                .findFirst())
                        .map(this::threshold)
                        .orElse(EvictionWire.ThresholdMetResponse.getDefaultInstance()));
    }

    /** The manager asks for a victim only while the threshold is hard, so it stays so until the victim has gone. */
    private EvictionWire.ThresholdMetResponse threshold(EvictionDecision.Report report) {
        boolean hard = report.pressure() == PressureLevel.HARD || evictor.has(Eviction.Cause.LOAD::equals);
        if (!hard && report.pressure() == PressureLevel.NONE) {
            return EvictionWire.ThresholdMetResponse.getDefaultInstance();
        }
        EvictionSettings.Bounds bounds = agent.snapshot().settings().eviction().bounds(EvictionSettings.Kind.LOAD);
        return EvictionWire.ThresholdMetResponse.newBuilder()
                .setMetType(hard ? EvictionWire.ThresholdMetType.HARD_MET : EvictionWire.ThresholdMetType.SOFT_MET)
                .setThresholdValue(hard ? bounds.hard() : bounds.soft())
                .setObservedValue(report.figure())
                .setThresholdOperator(EvictionWire.ThresholdOperator.GREATER_THAN)
                .setEvictionScope("cpu.load.1min.container")
                .setCondition(EvictionWire.Condition.newBuilder()
                        .setConditionName("CPUPressure")
                        .addEffects("NoSchedule")
                        .setMetCondition(true))
                .build();
    }

    @Override
    public void getTopEvictionPods(
            EvictionWire.GetTopEvictionPodsRequest request,
            StreamObserver<EvictionWire.GetTopEvictionPodsResponse> observer) {
        Replies.answer(
                observer,
                () -> EvictionWire.GetTopEvictionPodsResponse.newBuilder()
                        .addAllTargetPods(evictor.handOver(
                                        request.getActivePodsList(),
                                        cause -> isForLoad && cause == Eviction.Cause.LOAD,
                                        request.getTopN())
                                .keySet())
                        .build());
    }

    @Override
    public void getEvictPods(
            EvictionWire.GetEvictPodsRequest request, StreamObserver<EvictionWire.GetEvictPodsResponse> observer) {
        Replies.answer(observer, () -> {
            var reply = EvictionWire.GetEvictPodsResponse.newBuilder();
            evictor.handOver(
                            request.getActivePodsList(),
                            cause -> cause != Eviction.Cause.LOAD && isForLoad != (cause == Eviction.Cause.STARVATION),
                            Long.MAX_VALUE)
                    .forEach((pod, victim) -> {
                        var pick = reply.addEvictPodsBuilder()
                                .setPod(pod)
                                .setReason(victim.reason())
                                .setForceEvict(isForLoad)
                                .setEvictionPluginName(name());
                        if (victim.cause() == Eviction.Cause.SHORTAGE) {
                            pick.getDeletionOptionsBuilder().setGracePeriodSeconds(1);
                        }
                    });
            pods.take(request.getActivePodsList());
            return reply.build();
        });
    }
}
