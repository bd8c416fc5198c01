package io.ullage.kubernetes.controller;

import com.fasterxml.jackson.databind.JsonNode;
import io.ullage.formats.kubernetes.AgentLease;
import io.ullage.kubeclient.Watch;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/** Finds the agents that have fallen silent. It goes by its own clock, since a node's may be wrong. Thread-safe. */
final class LeaseExpiry implements Watch.Listener {
    private record Renewal(AgentLease lease, long seenNs, boolean handled) {}

    private final Map<String, Renewal> byNode = new ConcurrentHashMap<>();
    private final LongSupplier clockNs;

    LeaseExpiry(LongSupplier clockNs) {
        this.clockNs = clockNs;
    }

    /** After an outage every Lease is listed again, which renews none. */
    @Override
    public void changed(JsonNode object) {
        AgentLease.read(object)
                .ifPresent(lease -> byNode.merge(
                        lease.node(),
                        new Renewal(lease, clockNs.getAsLong(), false),
                        (earlier, later) -> earlier.lease().equals(lease) ? earlier : later));
    }

    @Override
    public void gone(String uid, String name) {
        byNode.remove(name);
    }

    /** Gives each lapsed Lease to the action once. If that fails, this stops, and the next call gives it again. */
    void forEachLapsed(Consumer<AgentLease> action) {
        byNode.forEach((node, last) -> {
            if (!last.handled()
                    && clockNs.getAsLong() - last.seenNs()
                            > last.lease().duration().toNanos()) {
                action.accept(last.lease());
                byNode.replace(node, last, new Renewal(last.lease(), last.seenNs(), true));
            }
        });
    }
}
