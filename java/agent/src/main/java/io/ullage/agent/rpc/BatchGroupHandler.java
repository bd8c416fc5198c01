package io.ullage.agent.rpc;

import io.grpc.Status;
import io.grpc.stub.StreamObserver;
import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.transport.PeerCredentials;
import io.ullage.agent.transport.Replies;
import io.ullage.api.v1.AdmitRequest;
import io.ullage.api.v1.AdmitResponse;
import io.ullage.api.v1.AllocationServiceGrpc;
import io.ullage.api.v1.ExplainRequest;
import io.ullage.api.v1.Explanation;
import io.ullage.api.v1.ListRequest;
import io.ullage.api.v1.PodList;
import io.ullage.api.v1.ReleaseRequest;
import io.ullage.api.v1.ReleaseResponse;
import io.ullage.core.admission.BatchGroupPolicy;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.ProcessId;
import java.util.Objects;
import java.util.function.Predicate;

/** {@code ullage.v1.AllocationService}, as far as the members of the batch group may use it. */
public final class BatchGroupHandler extends AllocationServiceGrpc.AllocationServiceImplBase {
    private final AllocationHandler all;
    private final Conductor conductor;

    BatchGroupHandler(AllocationHandler all, Conductor conductor) {
        this.all = all;
        this.conductor = conductor;
    }

    private static int caller() {
        return PeerCredentials.caller().user();
    }

    @Override
    public void admit(AdmitRequest request, StreamObserver<AdmitResponse> observer) {
        int user = caller();
        Replies.reply(observer, () -> {
            Pod pod = PodSpecMapper.pod(request.getPod());
            BatchGroupPolicy.problemWith(pod, user).ifPresent(rule -> {
                throw denied(rule);
            });
            ProcessId process = PeerCredentials.caller().named(request.getPid());
            if (!PeerCredentials.caller().owns(process)) {
                throw denied("start only a process of their own, and " + request.getPid() + " is not");
            }
            return all.admit(BatchGroupPolicy.podOf(pod, user), process);
        });
    }

    private static Replies.WithStatus denied(String rule) {
        return new Replies.WithStatus(Status.PERMISSION_DENIED, "members of the batch group may " + rule);
    }

    @Override
    public void release(ReleaseRequest request, StreamObserver<ReleaseResponse> observer) {
        Replies.reply(observer, () -> AllocationHandler.release(conductor, request.getUid(), caller()));
    }

    private static Predicate<Allocation> ownedBy(int user) {
        return allocation -> Objects.equals(allocation.pod().origin().user(), user);
    }

    @Override
    public void list(ListRequest request, StreamObserver<PodList> observer) {
        Predicate<Allocation> isOwn = ownedBy(caller());
        Replies.answer(observer, () -> all.pods(isOwn).toBuilder().clearNics().build());
    }

    /** The ranking of an eviction names everyone's work, so it is left out. */
    @Override
    public void explain(ExplainRequest request, StreamObserver<Explanation> observer) {
        String namespace = BatchGroupPolicy.namespaceOf(caller()) + "/";
        Replies.answer(
                observer,
                () -> all.explain(
                        request.getName().startsWith(namespace) ? request.getName() : namespace + request.getName(),
                        Event::reason));
    }
}
