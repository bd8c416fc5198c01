package io.ullage.katalyst;

import io.grpc.Status;
import io.grpc.stub.StreamObserver;
import io.ullage.agent.AgentContext;
import io.ullage.agent.actuator.RunningWorkload;
import io.ullage.agent.conductor.Snapshot;
import io.ullage.agent.transport.Replies;
import io.ullage.api.katalyst.ResourcePluginGrpc;
import io.ullage.api.katalyst.ResourceWire;
import io.ullage.core.hints.HintList;
import io.ullage.core.node.Node;
import io.ullage.core.placement.Placer;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The plugin of one resource. Ullage owns the allocations, and the kubelet or the ORM writes the results. */
final class ResourcePlugin extends ResourcePluginGrpc.ResourcePluginImplBase {
    private final Resource resource;
    private final AgentContext agent;
    private final KatalystPodReconciler reconciler;

    ResourcePlugin(Resource resource, AgentContext agent, KatalystPodReconciler reconciler) {
        this.resource = resource;
        this.agent = agent;
        this.reconciler = reconciler;
    }

    private QrmResponses responses() {
        return new QrmResponses(
                resource, agent.snapshot(), agent.loans().get().cpuLimits().cpus());
    }

    @Override
    public void getResourcePluginOptions(
            ResourceWire.Empty request, StreamObserver<ResourceWire.ResourcePluginOptions> observer) {
        Replies.answer(
                observer,
                ResourceWire.ResourcePluginOptions.newBuilder()
                        .setWithTopologyAlignment(true)
                        .setNeedReconcile(resource != Resource.BANDWIDTH)::build);
    }

    @Override
    public void getTopologyHints(
            ResourceWire.ResourceRequest request, StreamObserver<ResourceWire.ResourceHintsResponse> observer) {
        Replies.answer(observer, () -> {
            var reply = ResourceWire.ResourceHintsResponse.newBuilder()
                    .setPodUid(request.getPodUid())
                    .setPodNamespace(request.getPodNamespace())
                    .setPodName(request.getPodName())
                    .setContainerName(request.getContainerName())
                    .setContainerType(request.getContainerType())
                    .setContainerIndex(request.getContainerIndex())
                    .setPodRole(request.getPodRole())
                    .setPodType(request.getPodType())
                    .setResourceName(resource.wireName)
                    .putAllLabels(request.getLabelsMap())
                    .putAllAnnotations(request.getAnnotationsMap())
                    .setNativeQosClass(request.getNativeQosClass());
            ResourceWire.ResourceHints.Builder entry =
                    reply.addResourceHintsBuilder().setKey(resource.wireName);
            hints(request).ifPresent(entry::setValue);
            return reply.build();
        });
    }

    /** Empty for no preference. A list with nothing in it means that it cannot fit. */
    private Optional<ResourceWire.ListOfTopologyHints> hints(ResourceWire.ResourceRequest request) {
        Snapshot snapshot = agent.snapshot();
        Node node = snapshot.node();
        Allocation present = null;
        List<Allocation> others = new ArrayList<>();
        for (RunningWorkload workload : snapshot.workloads()) {
            if (workload.allocation().uid().equals(request.getPodUid())) {
                present = workload.allocation();
            } else if (workload.allocation().holdsAnything()) {
                others.add(workload.allocation());
            }
        }
        Pod pod = ResourceRequests.podAfter(request, resource, present == null ? null : present.pod(), node);
        if (ResourceRequests.getsNothing(request)) {
            return Optional.empty();
        }
        return Placer.needsOf(
                        pod,
                        pod.container(request.getContainerName()).orElseThrow(),
                        present == null ? Grant.NONE : present.grant(),
                        node,
                        others)
                .map(needs -> needs.stream()
                        .filter(resource::isNeededBy)
                        .findFirst()
                        .map(need -> QrmResponses.hints(
                                HintList.of(need, node.zones().count()), node)))
                .orElse(Optional.of(ResourceWire.ListOfTopologyHints.getDefaultInstance()));
    }

    @Override
    public void allocate(
            ResourceWire.ResourceRequest request, StreamObserver<ResourceWire.ResourceAllocationResponse> observer) {
        Replies.reply(
                observer,
                () -> reconciler.change(() -> {
                    var reply = ResourceWire.ResourceAllocationResponse.newBuilder()
                            .setPodUid(request.getPodUid())
                            .setPodNamespace(request.getPodNamespace())
                            .setPodName(request.getPodName())
                            .setContainerName(request.getContainerName())
                            .setContainerType(request.getContainerType())
                            .setContainerIndex(request.getContainerIndex())
                            .setPodRole(request.getPodRole())
                            .setPodType(request.getPodType())
                            .setResourceName(resource.wireName)
                            .putAllLabels(request.getLabelsMap())
                            .putAllAnnotations(request.getAnnotationsMap())
                            .setNativeQosClass(request.getNativeQosClass());
                    Pod pod = ResourceRequests.podAfter(
                            request,
                            resource,
                            reconciler.allocations().find(request.getPodUid()).orElse(null),
                            agent.snapshot().node());
                    if (!ResourceRequests.getsNothing(request)) {
                        Allocation allocation = admit(pod);
                        Container container =
                                pod.container(request.getContainerName()).orElseThrow();
                        reply.setAllocationResult(responses().of(allocation, container));
                    }
                    return reply.build();
                }));
    }

    private Allocation admit(Pod pod) {
        reconciler.allocations().admit(pod, true).join().ifPresent(refusal -> {
            throw new Replies.WithStatus(
                    refusal.reason().equals(Refusal.FORBIDDEN) ? Status.PERMISSION_DENIED : Status.RESOURCE_EXHAUSTED,
                    refusal.reason() + ": " + refusal.message());
        });
        return agent.snapshot().withUid(pod.uid()).orElseThrow();
    }

    /** The pod is one thing here, so the first plugin that is called releases all of it. */
    @Override
    public void removePod(ResourceWire.RemovePodRequest request, StreamObserver<ResourceWire.Empty> observer) {
        Replies.reply(
                observer,
                () -> reconciler.change(() -> {
                    String uid = Pod.requireName("uid", request.getPodUid(), 63);
                    reconciler.allocations().release(uid).join();
                    return ResourceWire.Empty.getDefaultInstance();
                }));
    }

    @Override
    public void getResourcesAllocation(
            ResourceWire.Empty request, StreamObserver<ResourceWire.GetResourcesAllocationResponse> observer) {
        Replies.answer(observer, responses()::all);
    }

    @Override
    public void getTopologyAwareResources(
            ResourceWire.GetTopologyAwareResourcesRequest request,
            StreamObserver<ResourceWire.GetTopologyAwareResourcesResponse> observer) {
        Replies.answer(
                observer,
                () -> responses()
                        .byNode(request.getPodUid(), request.getContainerName())
                        .orElseThrow(() ->
                                new Replies.WithStatus(Status.NOT_FOUND, "nothing is allocated to that container")));
    }

    @Override
    public void getTopologyAwareAllocatableResources(
            ResourceWire.Empty request,
            StreamObserver<ResourceWire.GetTopologyAwareAllocatableResourcesResponse> observer) {
        Replies.answer(observer, responses()::allocatable);
    }

    @Override
    public void preStartContainer(ResourceWire.Empty request, StreamObserver<ResourceWire.Empty> observer) {
        Replies.answer(observer, ResourceWire.Empty::getDefaultInstance);
    }
}
