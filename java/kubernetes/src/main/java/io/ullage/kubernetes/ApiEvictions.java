package io.ullage.kubernetes;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.agent.lifecycle.Evictions;
import io.ullage.agent.state.EventLog;
import io.ullage.agent.threads.Worker;
import io.ullage.cluster.ApiServer;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Pod;
import java.util.concurrent.CompletableFuture;

/** Evicts through the API server, which honours disruption budgets. */
final class ApiEvictions implements Evictions, AutoCloseable {
    private final ApiServer api;
    private final EventLog events;
    private final Worker thread = new Worker("api-evictions");

    ApiEvictions(ApiServer api, EventLog events) {
        this.api = api;
        this.events = events;
    }

    @Override
    public CompletableFuture<Boolean> evict(Allocation victim, Cause cause, String reason) {
        return CompletableFuture.supplyAsync(() -> ask(victim.pod(), cause, reason), thread);
    }

    private boolean ask(Pod pod, Cause cause, String reason) {
        ObjectNode eviction = ApiServer.object().put("apiVersion", "policy/v1").put("kind", "Eviction");
        eviction.putObject("metadata").put("namespace", pod.namespace()).put("name", pod.name());
        ObjectNode options = eviction.putObject("deleteOptions");
        options.putObject("preconditions").put("uid", pod.uid());
        if (cause == Cause.SHORTAGE) {
            options.put("gracePeriodSeconds", 1); // With 0 the pod would be forgotten before it has stopped.
        }
        ApiServer.Reply reply = api.post(ApiServer.podPath(pod.namespace(), pod.name()) + "/eviction", eviction);
        if (reply.isOk()) {
            events.add(Event.Kind.EVICTED, pod, reason);
        } else if (!reply.isGone()) {
            events.add(
                    Event.Kind.SPARED,
                    pod,
                    "it stays squeezed, since its eviction was refused (" + reply.message() + "): " + reason);
        }
        return reply.isOk() || reply.isGone();
    }

    @Override
    public void close() {
        thread.close();
    }
}
