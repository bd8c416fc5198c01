package io.ullage.agent.rpc;

import io.grpc.stub.StreamObserver;
import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.conductor.Snapshot;
import io.ullage.agent.conductor.Verdict;
import io.ullage.api.v1.AdmitRequest;
import io.ullage.api.v1.AdmitResponse;
import io.ullage.api.v1.AllocationServiceGrpc;
import io.ullage.api.v1.ListRequest;
import io.ullage.api.v1.PodList;
import io.ullage.api.v1.ReleaseRequest;
import io.ullage.api.v1.ReleaseResponse;
import io.ullage.core.workload.Allocation;
import java.util.concurrent.CompletableFuture;

/** {@code ullage.v1.AllocationService}. */
public final class AllocationHandler extends AllocationServiceGrpc.AllocationServiceImplBase {
    private final Conductor conductor;
    private final boolean observing;

    public AllocationHandler(Conductor conductor, boolean observing) {
        this.conductor = conductor;
        this.observing = observing;
    }

    @Override
    public void admit(AdmitRequest request, StreamObserver<AdmitResponse> observer) {
        Replies.reply(observer, () -> {
            Allocation allocation = PodMessages.allocation(request);
            return conductor
                    .admit(allocation)
                    .thenApply(verdict -> AdmitResponse.newBuilder()
                            .setObserving(observing)
                            .setStatus(
                                    verdict instanceof Verdict.Admitted admitted
                                            ? PodMessages.admitted(
                                                    admitted.workload(),
                                                    conductor.snapshot().capacity())
                                            : PodMessages.refused(
                                                    allocation.pod(), ((Verdict.Refused) verdict).refusal()))
                            .build());
        });
    }

    @Override
    public void release(ReleaseRequest request, StreamObserver<ReleaseResponse> observer) {
        Replies.reply(
                observer,
                () -> conductor.release(request.getUid()).thenApply(gone -> ReleaseResponse.getDefaultInstance()));
    }

    @Override
    public void list(ListRequest request, StreamObserver<PodList> observer) {
        Replies.reply(observer, () -> CompletableFuture.completedFuture(podsOf(conductor.snapshot())));
    }

    @Override
    public void watch(ListRequest request, StreamObserver<PodList> observer) {
        Replies.guarded(observer, () -> {
            // An item only says that something changed. The snapshot is taken as it is sent, so none overtakes another.
            var outbox = new Outbox<Boolean, PodList>(observer, 1, (changed, dropped) -> podsOf(conductor.snapshot()));
            outbox.onCancel(conductor.changes().subscribe(snapshot -> outbox.add(true)));
            outbox.add(true);
        });
    }

    private static PodList podsOf(Snapshot snapshot) {
        return PodList.newBuilder()
                .addAllPods(snapshot.workloads().stream()
                        .map(workload -> PodMessages.admitted(workload, snapshot.capacity()))
                        .toList())
                .build();
    }
}
