package io.ullage.kubernetes.dra;

import com.fasterxml.jackson.databind.JsonNode;
import io.grpc.stub.StreamObserver;
import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.threads.ThreadedRuntime;
import io.ullage.agent.threads.Worker;
import io.ullage.agent.transport.Replies;
import io.ullage.api.kubelet.claims.DRAPluginGrpc;
import io.ullage.api.kubelet.claims.DraWire;
import io.ullage.core.failure.Failure;
import io.ullage.core.node.Node;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Refusal;
import io.ullage.formats.kubernetes.ApiPod;
import io.ullage.kubeclient.ApiServer;
import io.ullage.kubernetes.pods.PodReconciler;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The kubelet's side of the driver for exclusive CPUs. A claim's cores are held by its pods, and go back with them. */
public final class CpuDraDriver extends DRAPluginGrpc.DRAPluginImplBase implements AutoCloseable {
    private static final int TIMEOUT_S = 30;

    private final ApiServer api;
    private final PodReconciler reconciler;
    private final Conductor conductor;
    private final Worker thread = ThreadedRuntime.INSTANCE.worker("claims");

    public CpuDraDriver(ApiServer api, PodReconciler reconciler, Conductor conductor) {
        this.api = api;
        this.reconciler = reconciler;
        this.conductor = conductor;
    }

    @Override
    public void nodePrepareResources(DraWire.Claims request, StreamObserver<DraWire.PreparedClaims> observer) {
        Replies.reply(
                observer,
                () -> CompletableFuture.supplyAsync(
                        () -> {
                            var reply = DraWire.PreparedClaims.newBuilder();
                            request.getClaimsList().forEach(claim -> reply.putClaims(claim.getUid(), prepare(claim)));
                            return reply.build();
                        },
                        thread));
    }

    @Override
    public void nodeUnprepareResources(DraWire.Claims request, StreamObserver<DraWire.UnpreparedClaims> observer) {
        var reply = DraWire.UnpreparedClaims.newBuilder();
        request.getClaimsList()
                .forEach(claim -> reply.putClaims(claim.getUid(), DraWire.Unprepared.getDefaultInstance()));
        Replies.answer(observer, reply::build);
    }

    private DraWire.Prepared prepare(DraWire.Claim asked) {
        var prepared = DraWire.Prepared.newBuilder();
        try {
            JsonNode claim = read(asked.getNamespace(), asked.getName());
            Set<String> users = claim.at("/status/reservedFor")
                    .valueStream()
                    .map(user -> user.path("uid").asText())
                    .collect(Collectors.toSet());
            List<ApiPod> pods = reconciler.fromApi().stream()
                    .filter(pod -> users.contains(pod.pod().uid()))
                    .toList();
            if (!claim.at("/metadata/uid").asText().equals(asked.getUid()) || pods.isEmpty()) {
                throw Failure.failed("the claim has been replaced, or its pod has not been seen yet");
            }
            pods.forEach(pod -> pin(pod).ifPresent(refusal -> {
                throw Failure.failed(refusal.message());
            }));
            results(claim)
                    .forEach(result -> prepared.addDevicesBuilder()
                            .addRequestNames(requestOf(result))
                            .setPoolName(result.path("pool").asText())
                            .setDeviceName(result.path("device").asText()));
        } catch (Failure | CompletionException e) {
            prepared.setError(Failure.describe(e));
        }
        return prepared.build();
    }

    private JsonNode read(String namespace, String name) {
        return api.get("/apis/resource.k8s.io/v1/namespaces/" + namespace + "/resourceclaims/" + name)
                .require("read a ResourceClaim");
    }

    private static Stream<JsonNode> results(JsonNode claim) {
        return claim.at("/status/allocation/devices/results")
                .valueStream()
                .filter(result -> result.path("driver").asText().equals(CpuResourceSlices.DRIVER));
    }

    /** Without the part that says which of several alternatives was taken. */
    private static String requestOf(JsonNode result) {
        return result.path("request").asText().replaceFirst("/.*", "");
    }

    /** The kubelet prepares a shared claim only for its first pod, so this is done for every pod that has claims. */
    public Optional<Refusal> pin(ApiPod pod) {
        Node node = conductor.snapshot().node();
        Map<String, IdSet> cpus = new HashMap<>();
        pod.claims()
                .forEach((container, uses) ->
                        uses.forEach(use -> results(read(pod.pod().namespace(), use.claim()))
                                .filter(result ->
                                        use.request().isEmpty() || use.request().equals(requestOf(result)))
                                .map(result -> result.path("device").asText())
                                .forEach(device -> cpus.merge(
                                        container,
                                        CpuResourceSlices.cpusOf(device, node)
                                                .orElseThrow(() -> Failure.failed(device + " is not online")),
                                        IdSet::union))));
        return reconciler
                .pin(pod.pod().uid(), cpus)
                .copy()
                .orTimeout(TIMEOUT_S, TimeUnit.SECONDS)
                .join();
    }

    @Override
    public void close() {
        thread.close();
    }
}
