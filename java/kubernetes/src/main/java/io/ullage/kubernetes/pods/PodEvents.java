package io.ullage.kubernetes.pods;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import io.ullage.agent.AgentContext;
import io.ullage.agent.threads.ThreadedRuntime;
import io.ullage.agent.threads.Worker;
import io.ullage.core.lending.CpuLending;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Resources;
import io.ullage.formats.kubernetes.ApiPod;
import io.ullage.kubeclient.ApiServer;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Puts Events on the pods that are refused, squeezed for long or evicted. */
public final class PodEvents implements AutoCloseable {
    private static final long LONG_SQUEEZE_NS = TimeUnit.SECONDS.toNanos(30);
    private static final Map<Event.Kind, String> REASONS =
            Map.of(Event.Kind.REFUSED, "Refused", Event.Kind.EVICTED, "Evicted", Event.Kind.SPARED, "EvictionRefused");

    private final ApiServer api;
    private final AgentContext agent;
    private final PodReconciler reconciler;
    private final String node;
    private final Worker thread = ThreadedRuntime.INSTANCE.worker("api-events");
    private final Cache<String, Boolean> postedLately = CacheBuilder.newBuilder()
            .maximumSize(4096)
            .expireAfterWrite(Duration.ofMinutes(10))
            .build();
    private final Runnable unsubscribe;
    private long relaxedNs = System.nanoTime();

    public PodEvents(ApiServer api, AgentContext agent, PodReconciler reconciler, String node) {
        this.api = api;
        this.agent = agent;
        this.reconciler = reconciler;
        this.node = node;
        unsubscribe = agent.events().subscribe(event -> {
            if (event.workload() != null && REASONS.containsKey(event.kind())) {
                Optional<Pod> present = agent.snapshot()
                        .find(event.workload())
                        .map(placed -> placed.allocation().pod());
                thread.runUnlessBusy(() -> present.or(() -> named(event.workload()))
                        .ifPresent(pod -> post(pod, requireNonNull(REASONS.get(event.kind())), event.reason())));
            }
        });
    }

    private Optional<Pod> named(@Nullable String fullName) {
        return reconciler.fromApi().stream()
                .map(ApiPod::pod)
                .filter(pod -> pod.fullName().equals(fullName))
                .findFirst();
    }

    public static boolean isSqueezed(AgentContext agent) {
        return isSqueezed(agent.loans().get().cpu(), requestedBy(jobsOf(agent)));
    }

    /** Batch is squeezed while it may have less than its pods request. */
    private static boolean isSqueezed(CpuLending.Loan loan, long requested) {
        return loan.millicores() < Math.max(requested, 2 * CpuLending.FLOOR_MILLICORES);
    }

    private static List<Pod> jobsOf(AgentContext agent) {
        return agent.snapshot().allocations().stream()
                .filter(Allocation::isBatch)
                .map(Allocation::pod)
                .toList();
    }

    private static long requestedBy(List<Pod> jobs) {
        return jobs.stream()
                .mapToLong(pod -> pod.resources().asBorrowed().request(Resources.CPU))
                .sum();
    }

    /** For one thread. */
    public void watchSqueeze(long nowNs) {
        List<Pod> jobs = jobsOf(agent);
        long requested = requestedBy(jobs);
        CpuLending.Loan loan = agent.loans().get().cpu();
        if (!isSqueezed(loan, requested)) {
            relaxedNs = nowNs;
        } else if (nowNs - relaxedNs > LONG_SQUEEZE_NS) {
            jobs.forEach(pod -> post(
                    pod,
                    "Squeezed",
                    "batch work on this node requests %s CPU, and has had less for 30 s; it now has %s"
                            .formatted(Amounts.cpu(requested), Amounts.cpu(loan.millicores()))));
        }
    }

    private void post(Pod pod, String reason, String message) {
        if (postedLately.asMap().putIfAbsent(pod.uid() + reason, true) != null) {
            return;
        }
        String now = Instant.now().truncatedTo(ChronoUnit.SECONDS).toString();
        ObjectNode event = ApiServer.object()
                .put("type", "Warning")
                .put("reason", reason)
                .put("message", message)
                .put("count", 1)
                .put("firstTimestamp", now)
                .put("lastTimestamp", now);
        event.putObject("metadata").put("generateName", "ullage-");
        event.putObject("source").put("component", "ullage").put("host", node);
        event.putObject("involvedObject")
                .put("apiVersion", "v1")
                .put("kind", "Pod")
                .put("namespace", pod.namespace())
                .put("name", pod.name())
                .put("uid", pod.uid());
        agent.events()
                .attempt(() -> api.post("/api/v1/namespaces/" + pod.namespace() + "/events", event)
                        .require("put an Event on a pod"));
    }

    @Override
    public void close() {
        unsubscribe.run();
        thread.close();
    }
}
