package io.ullage.agent.rpc;

import io.grpc.stub.StreamObserver;
import io.ullage.agent.actuator.RunningWorkload;
import io.ullage.agent.conductor.AdmissionResult;
import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.conductor.Snapshot;
import io.ullage.agent.devices.DevicePlugins;
import io.ullage.agent.state.EventLog;
import io.ullage.agent.transport.BufferedStream;
import io.ullage.agent.transport.PeerCredentials;
import io.ullage.agent.transport.Replies;
import io.ullage.api.v1.AdmitRequest;
import io.ullage.api.v1.AdmitResponse;
import io.ullage.api.v1.AllocationServiceGrpc;
import io.ullage.api.v1.EnterRequest;
import io.ullage.api.v1.ExplainRequest;
import io.ullage.api.v1.Explanation;
import io.ullage.api.v1.ListRequest;
import io.ullage.api.v1.PodList;
import io.ullage.api.v1.PodStatus;
import io.ullage.api.v1.ReleaseRequest;
import io.ullage.api.v1.ReleaseResponse;
import io.ullage.core.failure.Failure;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.WorkloadEvents;
import io.ullage.core.workload.WorkloadNames;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** {@code ullage.v1.AllocationService}. */
public final class AllocationHandler extends AllocationServiceGrpc.AllocationServiceImplBase {
    private final Conductor conductor;
    private final DevicePlugins plugins;
    private final EventLog events;
    private final boolean observing;
    private final boolean besideKubelet;

    public AllocationHandler(
            Conductor conductor, DevicePlugins plugins, EventLog events, boolean observing, boolean besideKubelet) {
        this.besideKubelet = besideKubelet;
        this.conductor = conductor;
        this.plugins = plugins;
        this.events = events;
        this.observing = observing;
    }

    @Override
    public void admit(AdmitRequest request, StreamObserver<AdmitResponse> observer) {
        Replies.reply(
                observer,
                () -> admit(
                        PodSpecMapper.pod(request.getPod()),
                        request.getPid() == 0 ? null : PeerCredentials.caller().named(request.getPid())));
    }

    CompletableFuture<AdmitResponse> admit(Pod pod, @Nullable ProcessId process) {
        requireStandalone();
        return conductor
                .admit(pod, process)
                .thenApply(result -> response(
                        result instanceof AdmissionResult.Admitted admitted
                                ? statuses().admitted(admitted.workload())
                                : PodStatusMapper.refused(pod, ((AdmissionResult.Refused) result).refusal()),
                        pod.mainContainer()));
    }

    private void requireStandalone() {
        if (besideKubelet) {
            throw Failure.failed("this agent's workloads are the kubelet's pods; start and end them with kubectl");
        }
    }

    @Override
    public void enter(EnterRequest request, StreamObserver<AdmitResponse> observer) {
        Replies.reply(observer, () -> {
            requireStandalone();
            Allocation allocation = conductor
                    .snapshot()
                    .find(request.getPod())
                    .orElseThrow(() -> WorkloadNames.unknown(request.getPod()))
                    .allocation();
            Container container = allocation.pod().containerToEnter(request.getContainer());
            return conductor
                    .enter(allocation, container, PeerCredentials.caller().named(request.getPid()))
                    .thenApply(placed -> response(statuses().admitted(placed), container));
        });
    }

    private AdmitResponse response(PodStatus status, Container container) {
        return AdmitResponse.newBuilder()
                .setObserving(observing)
                .setStatus(status)
                .setContainer(container.name())
                .build();
    }

    @Override
    public void release(ReleaseRequest request, StreamObserver<ReleaseResponse> observer) {
        Replies.reply(observer, () -> {
            conductor
                    .snapshot()
                    .withUid(request.getUid())
                    .filter(found -> !found.pod().origin().isOwn())
                    .ifPresent(unused -> requireStandalone());
            return release(conductor, request.getUid(), null);
        });
    }

    /**
     * Cancels a job that waits, or ends a workload. One that the caller may not see is not found.
     *
     * @param member null for the agent's own user
     */
    static CompletableFuture<ReleaseResponse> release(Conductor conductor, String uid, @Nullable Integer member) {
        var found = new AtomicBoolean();
        return conductor
                .release(uid, member, () -> found.set(true))
                .thenApply(gone ->
                        ReleaseResponse.newBuilder().setNotFound(!found.get()).build());
    }

    @Override
    public void list(ListRequest request, StreamObserver<PodList> observer) {
        Replies.answer(observer, () -> pods(any -> true));
    }

    @Override
    public void watch(ListRequest request, StreamObserver<PodList> observer) {
        Replies.guarded(observer, () -> {
            // An item only says that something changed. The snapshot is taken as it is sent, so none overtakes another.
            var outbox = new BufferedStream<Boolean, PodList>(observer, 1, (changed, dropped) -> pods(any -> true));
            outbox.onCancel(conductor.changes().subscribe(snapshot -> outbox.add(true)));
            outbox.add(true);
        });
    }

    @Override
    public void explain(ExplainRequest request, StreamObserver<Explanation> observer) {
        Replies.answer(observer, () -> explain(request.getName(), Event::fullReason));
    }

    /** @param wording how much of each reason the caller may read */
    Explanation explain(String given, Function<Event, String> wording) {
        List<Event> log = events.recent();
        Optional<RunningWorkload> present = conductor.snapshot().find(given);
        String name = present.map(workload -> workload.allocation().pod().fullName())
                .or(() -> WorkloadNames.oneOf(
                        log.stream()
                                .map(Event::workload)
                                .filter(Objects::nonNull)
                                .distinct(),
                        same -> same,
                        given))
                .orElseThrow(() -> WorkloadNames.unknown(given));
        Explanation.Builder explanation = Explanation.newBuilder().setName(name);
        present.map(statuses()::admitted).ifPresent(explanation::setStatus);
        WorkloadEvents.of(name, log)
                .forEach(event -> explanation.addEvents(
                        EventHandler.record(event, 0).toBuilder().setReason(wording.apply(event))));
        return explanation.build();
    }

    private PodStatusMapper statuses() {
        return PodStatusMapper.of(conductor.snapshot(), plugins);
    }

    PodList pods(Predicate<Allocation> visible) {
        Snapshot snapshot = conductor.snapshot();
        PodStatusMapper statuses = PodStatusMapper.of(snapshot, plugins);
        return statuses.list(
                snapshot.workloads().stream()
                        .filter(workload -> visible.test(workload.allocation()))
                        .map(statuses::admitted),
                snapshot.nics());
    }
}
