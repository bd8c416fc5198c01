package io.ullage.kubernetes.fleet;

import io.ullage.agent.AgentContext;
import io.ullage.agent.transport.Version;
import io.ullage.core.nodesample.WorkloadUsage;
import io.ullage.core.settings.PoolSettings;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Event;
import io.ullage.formats.kubernetes.AgentLease;
import io.ullage.kubeclient.ApiServer;
import io.ullage.kubeclient.Condition;
import io.ullage.kubernetes.node.NodePatcher;
import io.ullage.kubernetes.pods.PodEvents;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Keeps the agent's Lease and the Node's conditions up to date. For one thread. */
public final class AgentReporter {
    private static final long RENEWAL_NS = TimeUnit.MINUTES.toNanos(1);
    private static final long REST_NS = TimeUnit.SECONDS.toNanos(5);

    /** One renewal may be lost, and a dead agent's node is still marked within three minutes. */
    private static final Duration VALIDITY = Duration.ofSeconds(150);

    private final ApiServer api;
    private final NodePatcher node;
    private final String name;
    private final String namespace;
    private final Supplier<Optional<AgentContext>> agent;
    private List<?> headline = List.of();
    private long renewedNs;
    private long restUntilNs = System.nanoTime();
    private boolean hasWithdrawn;

    public AgentReporter(
            ApiServer api, NodePatcher node, String name, String namespace, Supplier<Optional<AgentContext>> agent) {
        this.api = api;
        this.node = node;
        this.name = name;
        this.namespace = namespace;
        this.agent = agent;
    }

    /**
     * Writes only what has changed, and the Lease once a minute.
     *
     * @param pool null if no agent could be started
     * @param problem why the newest settings are not in force
     */
    void report(@Nullable PoolSettings pool, @Nullable String problem, long nowNs) {
        if (nowNs - restUntilNs < 0) {
            return;
        }
        restUntilNs = nowNs + REST_NS; // It stands only if a call fails.
        var valid = new Condition(
                NodePatcher.SETTINGS_VALID,
                problem == null,
                problem == null ? "Applied" : "Refused",
                Objects.requireNonNullElse(problem, "the newest settings are in force"));
        if (pool == null) {
            node.show(valid);
            return;
        }
        renew(pool, problem, nowNs);
        node.show(
                valid,
                new Condition(
                        NodePatcher.AGENT_READY,
                        true,
                        pool.lending() ? "Lending" : "Observing",
                        "the node is in the pool " + pool.pool()));
        if (!pool.lending() && !hasWithdrawn) {
            Withdrawal.withdrawOffers(api, node, name);
        }
        hasWithdrawn = !pool.lending();
        restUntilNs = nowNs;
    }

    private void renew(PoolSettings pool, @Nullable String problem, long nowNs) {
        List<?> now = Arrays.asList(
                pool,
                problem,
                agent.get().flatMap(running -> running.advisor().latest()).isPresent());
        if (!now.equals(headline) || nowNs - renewedNs >= RENEWAL_NS) {
            var report = new AgentLease.Report(
                    pool.pool(),
                    pool.lending(),
                    Version.describe(),
                    agent.get().flatMap(AgentReporter::figuresOf).orElse(null),
                    problem);
            api.keep(
                            AgentLease.collectionIn(namespace),
                            node.own(new AgentLease(name, Instant.now(), VALIDITY, report).toJson()))
                    .require("renew the agent's Lease");
            headline = now;
            renewedNs = nowNs;
        }
    }

    private static Optional<AgentLease.Figures> figuresOf(AgentContext agent) {
        long batchPods = agent.snapshot().allocations().stream()
                .filter(Allocation::isBatch)
                .count();
        Instant dayAgo = Instant.now().minus(Duration.ofDays(1));
        return agent.advisor()
                .latest()
                .map(round -> new AgentLease.Figures(
                        round.advice().headroom().millicores(),
                        round.advice().headroom().memoryBytes(),
                        round.sample().total(true, WorkloadUsage::millicores),
                        round.sample().total(true, WorkloadUsage::unreclaimableBytes),
                        batchPods,
                        !agent.observing() && PodEvents.isSqueezed(agent) ? batchPods : 0,
                        agent.events().recent().stream()
                                .filter(event -> event.kind() == Event.Kind.EVICTED
                                        && event.time().isAfter(dayAgo))
                                .count()));
    }

    void reportStop() {
        if (node.isKnown()) {
            node.show(new Condition(NodePatcher.AGENT_READY, false, "Stopped", "the agent has stopped"));
        }
    }
}
