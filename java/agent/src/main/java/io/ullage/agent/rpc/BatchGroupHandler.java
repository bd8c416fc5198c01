package io.ullage.agent.rpc;

import static java.util.Objects.requireNonNull;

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
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessStat;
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
        return requireNonNull(PeerCredentials.USER.get());
    }

    @Override
    public void admit(AdmitRequest request, StreamObserver<AdmitResponse> observer) {
        int user = caller();
        Replies.reply(observer, () -> {
            Pod pod = PodSpecMapper.pod(request.getPod());
            BatchGroupPolicy.problemWith(pod, user).ifPresent(rule -> {
                throw denied(rule);
            });
            ProcessId process = PodSpecMapper.process(request.getPid());
            // Alive before and after its owner is read, so that it is this process's owner.
            if (!Procfs.isWhollyOwnedBy(process.pid(), user) || !ProcessStat.isAlive(process)) {
                throw denied("start only a process of their own, and " + process.pid() + " is not");
            }
            return all.admit(BatchGroupPolicy.podOf(pod, user), process);
        });
    }

    private static Replies.WithStatus denied(String rule) {
        return new Replies.WithStatus(Status.PERMISSION_DENIED, "members of the batch group may " + rule);
    }

    @Override
    public void release(ReleaseRequest request, StreamObserver<ReleaseResponse> observer) {
        Predicate<Allocation> isOwn = ownedBy(caller());
        Replies.reply(observer, () -> AllocationHandler.release(conductor, request.getUid(), isOwn));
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
