package io.ullage.kubernetes.controller;

import io.ullage.agent.threads.ThreadedRuntime;
import io.ullage.core.failure.Failure;
import io.ullage.core.workload.Resources;
import io.ullage.formats.kubernetes.AgentLease;
import io.ullage.kubeclient.ApiServer;
import io.ullage.kubeclient.Condition;
import io.ullage.kubeclient.JsonServer;
import io.ullage.kubeclient.Watch;
import io.ullage.kubernetes.node.NodePatcher;
import java.nio.file.Path;
import java.time.temporal.ChronoUnit;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/** A running controller. All that it does may be done twice, so its replicas need no election. */
public final class ControllerApp implements AutoCloseable {
    private static final long PERIOD_NS = TimeUnit.SECONDS.toNanos(2);

    private final Deque<AutoCloseable> parts = new ArrayDeque<>();
    private final LeaseExpiry expiry = new LeaseExpiry(System::nanoTime);
    private final ApiServer api;
    private final String namespace;
    private final Consumer<String> log;
    private volatile boolean isSynced;

    /** @param namespace where the agents' Leases are */
    @SuppressWarnings("FutureReturnValueIgnored") // A watch logs its own failures, and never gives up.
    public ControllerApp(@Nullable Path kubeconfig, String namespace, JsonServer.Options server, Consumer<String> log) {
        this.namespace = namespace;
        this.log = log;
        Consumer<Throwable> errors = error -> log.accept(Failure.describe(error));
        api = own(new ApiServer(kubeconfig));
        var webhook = new ConversionWebhook(() -> isSynced);
        own(new JsonServer(
                server,
                new JsonServer.Service(
                        Map.of("convert", webhook::review),
                        () -> isSynced ? Optional.empty() : Optional.of("the LimitRanges are not known yet"),
                        Map.of(),
                        "make the pod smaller")));
        own(api.watch(ConversionWebhook.LIMIT_RANGES, webhook, errors)).synced().thenRun(() -> {
            isSynced = true;
            log.accept("ready, on " + server.listen());
        });
        own(api.watch(
                new Watch.Kind(
                        "coordination.k8s.io", "v1", "leases", true, Map.of(Watch.NAMESPACE, namespace), Map.of()),
                expiry,
                errors));
        own(ThreadedRuntime.INSTANCE.dutyCycle("leases", this::step, errors)).start();
    }

    private <T extends AutoCloseable> T own(T part) {
        parts.push(part);
        return part;
    }

    private long step(long nowNs) {
        try {
            expiry.forEachLapsed(this::markSilent);
        } catch (Failure e) {
            log.accept(Failure.describe(e));
        }
        return System.nanoTime() + PERIOD_NS;
    }

    /** An agent that does live puts both back, since it goes by what the Node says. */
    private void markSilent(AgentLease lapsed) {
        // The watch may be what has fallen silent.
        ApiServer.Reply now = api.get(AgentLease.collectionIn(namespace) + "/" + lapsed.node());
        if (now.isGone()
                || !AgentLease.read(now.require("read a Lease")).equals(Optional.of(lapsed))
                || api.get("/api/v1/nodes/" + lapsed.node()).isGone()) {
            return;
        }
        var node = new NodePatcher(api, lapsed.node());
        node.withdraw(Resources.RECLAIMED_CPU, Resources.RECLAIMED_MEMORY);
        node.show(new Condition(
                NodePatcher.AGENT_READY,
                false,
                "Silent",
                "the agent last reported at " + lapsed.renewed().truncatedTo(ChronoUnit.SECONDS)
                        + ", so the node takes no more batch work"));
        log.accept("the agent on " + lapsed.node() + " is silent, so that node takes no more batch work");
    }

    @Override
    public void close() {
        CloseHelper.closeAll(parts);
    }
}
