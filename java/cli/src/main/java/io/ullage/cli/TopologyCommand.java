package io.ullage.cli;

import io.ullage.agent.transport.AgentSocket;
import io.ullage.api.v1.PodList;
import io.ullage.cli.output.Table;
import io.ullage.cli.pods.CpuMap;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.topology.IdSet;
import io.ullage.core.topology.IdSetTable;
import io.ullage.core.topology.Topology;
import io.ullage.linux.topology.SysfsTopology;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(description = "Show sockets, NUMA nodes, caches, cores and NICs, and who holds which CPU.")
final class TopologyCommand extends Subcommand {
    record View(
            IdSet onlineCpus,
            List<IdSet> sockets,
            List<IdSet> cores,
            List<IdSet> l3Groups,
            IdSet efficiencyCpus,
            IdSet cpusWithoutNumaNode,
            List<Topology.NumaNode> numaNodes,
            List<Topology.Nic> nics) {}

    @Option(names = "--root", paramLabel = "DIR", description = "A recorded machine: a directory that holds sys/.")
    private Path root = Path.of("/");

    @Override
    public Integer call() {
        Topology found = new SysfsTopology(root).read();
        print(
                new View(
                        found.onlineCpus(),
                        found.sockets(),
                        found.cores(),
                        found.l3Groups(),
                        found.efficiencyCpus(),
                        found.cpusWithoutNumaNode(),
                        found.numaNodes(),
                        found.nics()),
                () -> text(found) + CpuMap.draw(found, holders()));
        return 0;
    }

    /** Only for this machine, and only while an agent answers. */
    private @Nullable PodList holders() {
        if (!root.equals(Path.of("/"))
                || !AgentSocket.isServed(AgentSocket.in(globals().runDir()))) {
            return null;
        }
        try (var client = connect()) {
            return client.pods();
        }
    }

    private static String text(Topology topology) {
        var cores = new IdSetTable(topology.cores());
        Function<IdSet, Long> coresIn = cpus ->
                Arrays.stream(cores.overlaps(cpus)).filter(shared -> shared > 0).count();
        var parts = new Table("PART", "CPUS", "CORES", "MEMORY");
        BiConsumer<String, IdSet> add = (part, cpus) -> {
            if (!cpus.isEmpty()) {
                parts.row(part, cpus, coresIn.apply(cpus), null);
            }
        };
        add.accept("online", topology.onlineCpus());
        topology.sockets().forEach(socket -> add.accept("socket", socket));
        for (Topology.NumaNode node : topology.numaNodes()) {
            String memory = node.memoryBytes() == null ? null : Amounts.bytes(node.memoryBytes());
            parts.row("node " + node.id(), node.cpus(), coresIn.apply(node.cpus()), memory);
        }
        add.accept("no node", topology.cpusWithoutNumaNode());
        topology.l3Groups().forEach(cache -> add.accept("L3 cache", cache));
        add.accept("efficiency", topology.efficiencyCpus());
        var nics = new Table("NIC", "NODE", "MBPS");
        topology.nics().forEach(nic -> nics.row(nic.name(), nic.numaNode(), nic.speedMbps()));
        return parts + (topology.nics().isEmpty() ? "" : "\n" + nics);
    }
}
