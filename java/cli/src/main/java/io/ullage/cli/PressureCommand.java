package io.ullage.cli;

import io.grpc.ManagedChannel;
import io.ullage.api.v1.AdviceRequest;
import io.ullage.api.v1.AdviceServiceGrpc;
import io.ullage.api.v1.EvictionCandidate;
import io.ullage.api.v1.EvictionServiceGrpc;
import io.ullage.api.v1.NodeAdvice;
import io.ullage.api.v1.PressureRequest;
import io.ullage.cli.client.AgentClient;
import io.ullage.cli.output.Table;
import io.ullage.core.quantity.Amounts;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;

@Command(description = "Show the pools, the headroom, and whom each eviction strategy would take.")
final class PressureCommand extends Subcommand {
    record View(List<PoolView> pools, List<HeadroomView> headroom, List<StrategyView> strategies) {}

    record PoolView(String name, String cpus, long estimateMillis) {}

    /** @param numaNode null for the whole machine */
    record HeadroomView(@Nullable Integer numaNode, long cpuMillis, long memoryBytes) {}

    record StrategyView(
            String name, boolean dryRun, String pressure, boolean condition, String reason, List<String> candidates) {}

    @Override
    public Integer call() {
        try (var client = connect()) {
            View view = client.call(PressureCommand::ask);
            print(view, () -> text(view));
        }
        return 0;
    }

    private static View ask(ManagedChannel channel) {
        NodeAdvice advice = AdviceServiceGrpc.newBlockingStub(channel)
                .withDeadlineAfter(AgentClient.TIMEOUT)
                .watch(AdviceRequest.getDefaultInstance())
                .next();
        var eviction = EvictionServiceGrpc.newBlockingStub(channel).withDeadlineAfter(AgentClient.TIMEOUT);
        List<EvictionCandidate> candidates =
                eviction.candidates(PressureRequest.getDefaultInstance()).getCandidatesList();
        return new View(
                advice.getPoolsList().stream()
                        .map(pool -> new PoolView(pool.getName(), pool.getCpus(), pool.getEstimateMillis()))
                        .toList(),
                Stream.concat(Stream.of(advice.getHeadroom()), advice.getNumaHeadroomList().stream())
                        .map(room -> new HeadroomView(
                                room.hasNumaNode() ? room.getNumaNode() : null,
                                room.getCpuMillis(),
                                room.getMemoryBytes()))
                        .toList(),
                eviction.pressure(PressureRequest.getDefaultInstance()).getStrategiesList().stream()
                        .map(each -> new StrategyView(
                                each.getStrategy(),
                                each.getDryRun(),
                                each.getPressure(),
                                each.getCondition(),
                                each.getReason(),
                                candidates.stream()
                                        .filter(candidate ->
                                                candidate.getStrategy().equals(each.getStrategy()))
                                        .map(EvictionCandidate::getName)
                                        .toList()))
                        .toList());
    }

    private static String text(View view) {
        var pools = new Table("POOL", "CPUS", "DEMAND");
        for (PoolView pool : view.pools()) {
            pools.row(pool.name(), pool.cpus(), pool.estimateMillis() == 0 ? null : Amounts.cpu(pool.estimateMillis()));
        }
        var headroom = new Table("HEADROOM", "CPU", "MEMORY");
        for (HeadroomView room : view.headroom()) {
            String place = room.numaNode() == null ? "machine" : "node " + room.numaNode();
            headroom.row(place, Amounts.cpu(room.cpuMillis()), Amounts.bytes(room.memoryBytes()));
        }
        var strategies = new Table("STRATEGY", "PRESSURE", "FIRST-TO-GO", "REASON");
        for (StrategyView each : view.strategies()) {
            String name = each.name() + (each.dryRun() ? " (dry run)" : "");
            strategies.row(
                    name,
                    each.pressure(),
                    each.candidates().stream().findFirst().orElse(null),
                    each.reason());
        }
        return pools + "\n" + headroom + "\n" + strategies;
    }
}
