package io.ullage.kubernetes.pods;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.agent.eviction.Evictor;
import io.ullage.agent.threads.ThreadedRuntime;
import io.ullage.agent.threads.Worker;
import io.ullage.core.eviction.Eviction;
import io.ullage.core.workload.Pod;
import io.ullage.kubeclient.ApiServer;
import io.ullage.kubeclient.Condition;
import java.time.Instant;
import java.util.concurrent.CompletableFuture;

/**
 * Evicts through the API server. A disruption budget can delay any eviction but one for memory that a service needs.
 */
public final class ApiEvictor implements Evictor, AutoCloseable {
    private final ApiServer api;
    private final Worker thread = ThreadedRuntime.INSTANCE.worker("api-evictions");

    public ApiEvictor(ApiServer api) {
        this.api = api;
    }

    @Override
    public CompletableFuture<Outcome> evict(Eviction eviction) {
        return CompletableFuture.supplyAsync(() -> request(eviction), thread);
    }

    private Outcome request(Eviction eviction) {
        Pod pod = eviction.victim().pod();
        boolean isShortage = eviction.cause() == Eviction.Cause.SHORTAGE;
        ObjectNode options = ApiServer.object();
        options.putObject("preconditions").put("uid", pod.uid());
        if (isShortage) {
            options.put("gracePeriodSeconds", 1); // With 0 the pod would be forgotten before it has stopped.
        }
        ObjectNode body = ApiServer.object().put("apiVersion", "policy/v1").put("kind", "Eviction");
        body.putObject("metadata").put("namespace", pod.namespace()).put("name", pod.name());
        body.set("deleteOptions", options);
        String path = ApiServer.podPath(pod.namespace(), pod.name());
        ApiServer.Reply reply = api.post(path + "/eviction", body);
        if (!isShortage || reply.isOk() || reply.isGone() || reply.status() == 0) {
            return outcomeOf(reply, "");
        }
        markDisrupted(path, eviction);
        return outcomeOf(
                api.delete(path, options), "it was deleted, since memory cannot wait (" + reply.message() + "): ");
    }

    /** A Job's failure policy goes by this condition. The pod is ended even if it cannot be set. */
    private void markDisrupted(String path, Eviction eviction) {
        ObjectNode patch = ApiServer.object();
        patch.putObject("metadata").put("uid", eviction.victim().uid());
        patch.putObject("status")
                .putArray("conditions")
                .add(new Condition("DisruptionTarget", true, "MemoryReclaimedByUllage", "evicted " + eviction.reason())
                        .toJson(Instant.now()));
        api.mergeByName(path + "/status", patch);
    }

    private static Outcome outcomeOf(ApiServer.Reply reply, String lead) {
        if (reply.isOk()) {
            return new Outcome(Result.BEGUN, lead);
        }
        return reply.isGone()
                ? new Outcome(Result.ALREADY_GONE, "")
                : new Outcome(
                        Result.REFUSED,
                        "it stays squeezed, since its eviction was refused (" + reply.message() + "): ");
    }

    @Override
    public void close() {
        thread.close();
    }
}
