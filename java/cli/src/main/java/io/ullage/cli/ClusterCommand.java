package io.ullage.cli;

import io.ullage.cli.output.Table;
import io.ullage.cli.output.Terminal;
import io.ullage.core.quantity.Amounts;
import io.ullage.formats.kubernetes.AgentLease;
import io.ullage.kubernetes.fleet.FleetSummary;
import java.nio.file.Path;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(description = "Show what each pool and node of a Kubernetes cluster can lend and has lent.")
final class ClusterCommand extends Subcommand {
    private static final List<String> FIGURES =
            List.of("LENDABLE-CPU", "LENDABLE-MEMORY", "LENT-CPU", "LENT-MEMORY", "BATCH", "SQUEEZED", "EVICTED");

    @Option(names = "--kubeconfig", paramLabel = "FILE", description = "The cluster (default: kubectl's).")
    private @Nullable Path kubeconfig;

    @Option(
            names = {"-n", "--namespace"},
            paramLabel = "NAME",
            description = "Only the agents of this namespace (default: all).")
    private @Nullable String namespace;

    @Override
    public Integer call() {
        FleetSummary fleet = FleetSummary.read(kubeconfig, namespace);
        if (fleet.nodes().isEmpty()) {
            Terminal.warn("no agent has reported; install the chart, or check --kubeconfig and --namespace");
        }
        print(fleet, () -> text(fleet));
        return 0;
    }

    private static String text(FleetSummary fleet) {
        boolean isOneRelease = fleet.pools().stream()
                        .map(FleetSummary.PoolRow::namespace)
                        .distinct()
                        .count()
                <= 1;
        BinaryOperator<String> poolName = (space, pool) -> isOneRelease ? pool : space + "/" + pool;
        Table pools = table("POOL", "NODES", "LENDING", "STALE");
        fleet.pools()
                .forEach(pool -> pools.row(cells(
                        pool.figures(),
                        poolName.apply(pool.namespace(), pool.name()),
                        pool.nodes(),
                        pool.lendingNodes(),
                        pool.staleNodes())));
        Table nodes = table("NODE", "POOL", "STATE");
        var refusals = new Table("NODE", "REFUSED-SETTINGS");
        for (FleetSummary.NodeRow node : fleet.nodes()) {
            nodes.row(cells(node.figures(), node.name(), poolName.apply(node.namespace(), node.pool()), node.state()));
            if (node.problem() != null) {
                refusals.row(node.name(), node.problem());
            }
        }
        return pools + "\n" + nodes + (refusals.isEmpty() ? "" : "\n" + refusals);
    }

    private static Table table(String... first) {
        return new Table(Stream.concat(Stream.of(first), FIGURES.stream()).toArray(String[]::new));
    }

    private static Object[] cells(AgentLease.@Nullable Figures figures, Object... first) {
        Stream<?> rest = figures == null
                ? FIGURES.stream().map(unknown -> "")
                : Stream.of(
                        Amounts.cpu(figures.lendableCpuMillis()),
                        Amounts.bytes(figures.lendableMemoryBytes()),
                        Amounts.cpu(figures.lentCpuMillis()),
                        Amounts.bytes(figures.lentMemoryBytes()),
                        figures.batchPods(),
                        figures.squeezedPods(),
                        figures.evictedPods());
        return Stream.concat(Stream.of(first), rest).toArray();
    }
}
