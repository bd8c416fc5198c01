package io.ullage.kubernetes.pods;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.agent.eviction.Evictor;
import io.ullage.agent.threads.ThreadedRuntime;
import io.ullage.agent.threads.Worker;
import io.ullage.core.eviction.Eviction;
import io.ullage.core.workload.Pod;
import io.ullage.kubeclient.ApiServer;
import java.util.concurrent.CompletableFuture;

/** Evicts through the API server, which honours disruption budgets. */
public final class ApiEvictor implements Evictor, AutoCloseable {
    private final ApiServer api;
    private final Worker thread = ThreadedRuntime.INSTANCE.worker("api-evictions");

    public ApiEvictor(ApiServer api) {
        this.api = api;
    }

    @Override
    public CompletableFuture<Outcome> evict(Eviction eviction) {
        return CompletableFuture.supplyAsync(() -> request(eviction.victim().pod(), eviction.cause()), thread);
    }

    private Outcome request(Pod pod, Eviction.Cause cause) {
        ObjectNode eviction = ApiServer.object().put("apiVersion", "policy/v1").put("kind", "Eviction");
        eviction.putObject("metadata").put("namespace", pod.namespace()).put("name", pod.name());
        ObjectNode options = eviction.putObject("deleteOptions");
        options.putObject("preconditions").put("uid", pod.uid());
        if (cause == Eviction.Cause.SHORTAGE) {
            options.put("gracePeriodSeconds", 1); // With 0 the pod would be forgotten before it has stopped.
        }
        ApiServer.Reply reply = api.post(ApiServer.podPath(pod.namespace(), pod.name()) + "/eviction", eviction);
        if (reply.isOk() || reply.isGone()) {
            return new Outcome(reply.isOk() ? Result.BEGUN : Result.ALREADY_GONE, "");
        }
        return new Outcome(
                Result.REFUSED, "it stays squeezed, since its eviction was refused (" + reply.message() + "): ");
    }

    @Override
    public void close() {
        thread.close();
    }
}
