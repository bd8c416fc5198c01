package io.ullage.cli;

import com.google.protobuf.ByteString;
import io.ullage.agent.transport.RequestSizeLimiter;
import io.ullage.api.v1.CheckpointServiceGrpc;
import io.ullage.api.v1.ExportRequest;
import io.ullage.api.v1.ImportRequest;
import io.ullage.api.v1.PodList;
import io.ullage.cli.client.AgentClient;
import io.ullage.cli.output.Table;
import io.ullage.cli.output.Terminal;
import io.ullage.cli.pods.PodTables;
import io.ullage.core.failure.Failure;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Booking;
import io.ullage.core.workload.Grant;
import io.ullage.formats.checkpoint.Checkpoint;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        description = "Read, check and move files of allocations: Ullage's, the kubelet's and Katalyst's.",
        synopsisSubcommandLabel = "COMMAND")
final class CheckpointCommand {
    record Verdict(
            String format,
            boolean valid,
            @Nullable Long storedChecksum,
            @Nullable Long computedChecksum,
            @Nullable String message) {}

    record Contents(String format, boolean valid, Map<String, String> node, List<Entry> entries) {}

    record Entry(
            String podUid,
            @Nullable String pod,
            String container,
            IdSet cpus,
            IdSet mems,
            Map<String, String> memory,
            Map<String, List<String>> devices,
            @Nullable String nic,
            @Nullable Long egressMbps,
            @Nullable Long ingressMbps) {
        static Entry of(Checkpoint.Holding holding) {
            Grant.Share share = holding.share();
            Optional<Booking> booking = Optional.ofNullable(share.booking());
            return new Entry(
                    holding.podUid(),
                    holding.pod(),
                    holding.container(),
                    share.cpus(),
                    share.memoryNodes(),
                    holding.memory().toText(),
                    share.leases().stream()
                            .collect(Collectors.toMap(
                                    Grant.Lease::resource, Grant.Lease::ids, (first, later) -> first, TreeMap::new)),
                    booking.map(Booking::nic).orElse(null),
                    booking.map(Booking::egressMbps).orElse(null),
                    booking.map(Booking::ingressMbps).orElse(null));
        }
    }

    private final GlobalOptions globals;

    CheckpointCommand(GlobalOptions globals) {
        this.globals = globals;
    }

    @Command(name = "show", description = "Print who holds what in a file. Needs no agent.")
    int show(@Parameters(paramLabel = "FILE") String file) {
        Checkpoint checkpoint = read(file);
        var contents = new Contents(
                checkpoint.format(),
                checkpoint.problem() == null,
                new TreeMap<>(checkpoint.facts()),
                checkpoint.holdings().stream().map(Entry::of).toList());
        globals.output.print(contents, () -> {
            var facts = new Table("format", contents.format());
            contents.node().forEach(facts::row);
            var table = new Table("UID", "NAME", "CONTAINER", "CPUS", "MEMS", "MEMORY", "DEVICES", "NIC", "OUT", "IN");
            contents.entries()
                    .forEach(entry -> table.row(
                            entry.podUid(),
                            entry.pod(),
                            entry.container(),
                            entry.cpus(),
                            entry.mems(),
                            Table.pairs(entry.memory()),
                            Table.pairs(entry.devices()),
                            entry.nic(),
                            entry.egressMbps(),
                            entry.ingressMbps()));
            return facts + "\n" + table;
        });
        return status(file, checkpoint);
    }

    @Command(name = "verify", description = "Check a file's checksum, and exit with 1 if it is wrong. Needs no agent.")
    int verify(@Parameters(paramLabel = "FILE") String file) {
        Checkpoint checkpoint = read(file);
        var verdict = new Verdict(
                checkpoint.format(),
                checkpoint.problem() == null,
                checkpoint.storedChecksum(),
                checkpoint.computedChecksum(),
                checkpoint.problem());
        var table = new Table("FORMAT", "VALID", "STORED", "COMPUTED")
                .row(
                        verdict.format(),
                        verdict.valid() ? "yes" : "no",
                        verdict.storedChecksum(),
                        verdict.computedChecksum());
        globals.output.print(verdict, table::toString);
        return status(file, checkpoint);
    }

    private static Checkpoint read(String file) {
        return Checkpoint.parse(InputFiles.nameOf(file), InputFiles.read(file));
    }

    private static int status(String file, Checkpoint checkpoint) {
        if (checkpoint.problem() == null) {
            return 0;
        }
        Terminal.warn(InputFiles.nameOf(file) + " is not valid: " + checkpoint.problem());
        return 1;
    }

    @Command(name = "export", description = "Write the agent's allocations as a file.")
    int export(
            @Option(
                            names = "--format",
                            paramLabel = "NAME",
                            defaultValue = "",
                            description =
                                    "ullage (the default), kubelet-cpu, kubelet-memory, kubelet-device or katalyst-network[-v0.5.12|-v0.5.21].")
                    String format,
            @Option(
                            names = "--from",
                            paramLabel = "FILE",
                            description = "Rewrite this file of Katalyst's, with no agent.")
                    @Nullable
                    String from,
            @Parameters(
                            paramLabel = "FILE",
                            arity = "0..1",
                            defaultValue = "-",
                            description = "Where to (default: standard output).")
                    String file)
            throws IOException {
        String text = from == null
                ? exported(format)
                : Checkpoint.rewrite(
                        InputFiles.nameOf(from), InputFiles.read(from), format.isEmpty() ? "katalyst-network" : format);
        if (file.equals("-")) {
            Terminal.print(text);
        } else {
            Files.writeString(Path.of(file), text);
        }
        return 0;
    }

    private String exported(String format) {
        try (var client = new AgentClient(globals.agentDir())) {
            return client.call(channel -> CheckpointServiceGrpc.newBlockingStub(channel)
                            .export(ExportRequest.newBuilder().setFormat(format).build()))
                    .getContent()
                    .toStringUtf8();
        }
    }

    @Command(
            name = "import",
            description = "Admit the pods of these files with exactly what they hold there: all of them, or none.")
    int adopt(
            @Parameters(
                            paramLabel = "FILE",
                            arity = "1..*",
                            description = "An export, or any of one kubelet's state files.")
                    List<String> files) {
        ImportRequest.Builder request = ImportRequest.newBuilder();
        files.forEach(file -> request.addFilesBuilder()
                .setName(InputFiles.nameOf(file))
                .setContent(ByteString.copyFrom(InputFiles.read(file))));
        if (request.build().getSerializedSize() > RequestSizeLimiter.MAX_BYTES) {
            throw Failure.badInput("these files are too large for the agent; give the state of one node");
        }
        try (var client = new AgentClient(globals.agentDir())) {
            PodList pods = client.call(
                    channel -> CheckpointServiceGrpc.newBlockingStub(channel).import_(request.build()));
            PodTables.print(globals.output, pods.getPodsList(), pods.getNicsList(), () -> "");
        }
        return 0;
    }
}
