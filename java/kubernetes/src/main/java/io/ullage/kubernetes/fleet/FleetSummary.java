package io.ullage.kubernetes.fleet;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import io.ullage.core.failure.Failure;
import io.ullage.core.workload.Pod;
import io.ullage.formats.kubernetes.AgentLease;
import io.ullage.kubeclient.ApiServer;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the agents of a cluster have last reported, by pool and by node. A stale agent's figures count for nothing. */
public record FleetSummary(List<PoolRow> pools, List<NodeRow> nodes) {
    private static final int PAGE = 500;

    /** The sum of the nodes that one release has in one pool. */
    public record PoolRow(
            String namespace, String name, int nodes, long lendingNodes, long staleNodes, AgentLease.Figures figures) {}

    /** @param state "lending", "observing" or "stale" */
    public record NodeRow(
            String name,
            String namespace,
            String pool,
            String state,
            String reportedAt,
            String version,
            AgentLease.@Nullable Figures figures,
            @Nullable String problem) {}

    /** @param namespace null for all */
    public static FleetSummary read(@Nullable Path kubeconfig, @Nullable String namespace) {
        String collection = namespace == null
                ? "/apis/coordination.k8s.io/v1/leases"
                : AgentLease.collectionIn(Pod.requireName("namespace", namespace, 63));
        List<NodeRow> nodes = new ArrayList<>();
        try (var api = new ApiServer(kubeconfig)) {
            String next = "";
            do {
                ApiServer.Reply page =
                        api.get(collection + "?labelSelector=" + URLEncoder.encode(AgentLease.LABEL, UTF_8) + "&limit="
                                + PAGE + "&continue=" + URLEncoder.encode(next, UTF_8));
                if (!page.isOk()) {
                    throw Failure.failed("cannot list the agents' Leases: " + page.message()
                            + "; check --kubeconfig, or name the release's --namespace");
                }
                for (JsonNode object : page.body().path("items")) {
                    AgentLease.read(object)
                            .ifPresent(lease -> nodes.add(rowOf(
                                    lease, object.at("/metadata/namespace").asText(), Instant.now())));
                }
                next = page.body().at("/metadata/continue").asText();
            } while (!next.isEmpty());
        }
        return of(nodes);
    }

    static NodeRow rowOf(AgentLease lease, String namespace, Instant now) {
        AgentLease.Report report = lease.report();
        boolean isStale = lease.isStaleAt(now);
        return new NodeRow(
                lease.node(),
                namespace,
                report.pool(),
                isStale ? "stale" : report.lending() ? "lending" : "observing",
                lease.renewed().truncatedTo(ChronoUnit.SECONDS).toString(),
                report.version(),
                isStale ? null : report.figures(),
                report.problem());
    }

    static FleetSummary of(List<NodeRow> found) {
        List<NodeRow> nodes = found.stream()
                .sorted(Comparator.comparing(NodeRow::namespace)
                        .thenComparing(NodeRow::pool)
                        .thenComparing(NodeRow::name))
                .toList();
        return new FleetSummary(
                nodes.stream()
                        .collect(Collectors.groupingBy(
                                node -> List.of(node.namespace(), node.pool()),
                                LinkedHashMap::new,
                                Collectors.toList()))
                        .values()
                        .stream()
                        .map(FleetSummary::sum)
                        .toList(),
                nodes);
    }

    private static PoolRow sum(List<NodeRow> pool) {
        return new PoolRow(
                pool.get(0).namespace(),
                pool.get(0).pool(),
                pool.size(),
                pool.stream().filter(node -> node.state().equals("lending")).count(),
                pool.stream().filter(node -> node.state().equals("stale")).count(),
                pool.stream()
                        .flatMap(node -> Stream.ofNullable(node.figures()))
                        .reduce(AgentLease.Figures.NONE, AgentLease.Figures::plus));
    }
}
