package io.ullage.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ullage.cli.output.Cells;
import io.ullage.cli.output.EventView;
import io.ullage.cli.output.Table;
import io.ullage.cli.replay.Replay;
import io.ullage.cli.replay.ReplayPage;
import io.ullage.cli.replay.ServiceTimeline;
import io.ullage.core.failure.Failure;
import io.ullage.formats.state.Recordings;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(description = "Run a recording through the advisor and eviction, under any --config. Needs no agent.")
final class ReplayCommand extends Subcommand {
    @Parameters(paramLabel = "FILE", description = "What 'ullage record' wrote.")
    private Path recording;

    @Option(names = "--html", paramLabel = "FILE", description = "Write a page of charts and decisions too.")
    private @Nullable Path page;

    @Override
    public Integer call() throws IOException {
        var replay = new Replay(globals().settings());
        long lost;
        try (var lines = new BufferedReader(new InputStreamReader(Files.newInputStream(recording), UTF_8))) {
            lost = Recordings.read(recording.toString(), lines, replay);
        } catch (IOException e) {
            throw Failure.badInput("cannot read the recording: " + Failure.describe(e));
        }
        Replay.Summary summary = replay.summary(lost);
        if (summary.scenes() == 0) {
            throw Failure.badInput(recording + " has no intact scene; record for longer");
        }
        if (page != null) {
            if (Files.exists(page) && Files.isSameFile(page, recording)) {
                throw Failure.badInput("--html names the recording itself; choose another file");
            }
            Files.writeString(page, ReplayPage.of(summary, replay));
        }
        print(summary, () -> text(summary));
        return 0;
    }

    private static String text(Replay.Summary summary) {
        return section("As recorded:", summary.recordedEvents()) + section("In the replay:", summary.decisions())
                + servicesText(summary.services()) + String.join("\n", summary.inWords()) + "\n";
    }

    private static String section(String heading, List<EventView> events) {
        return events.isEmpty()
                ? ""
                : events.stream().map(EventView::line).collect(Collectors.joining("", heading + "\n", "\n"));
    }

    private static String servicesText(List<ServiceTimeline.Totals> services) {
        var table = new Table("SERVICE", "CPU", "PEAK-NEEDS", "STALL", "MEM-STALL", "IO-STALL", "BEHIND-BATCH");
        services.forEach(each -> table.row(
                each.name(),
                Cells.seconds(each.cpuMs()),
                Cells.bytes(each.peakNeededMemoryBytes()),
                Cells.seconds(each.cpuStallMs()),
                Cells.seconds(each.memoryStallMs()),
                Cells.seconds(each.ioStallMs()),
                Cells.seconds(each.behindBatchMs())));
        return table.isEmpty() ? "" : table + "\n";
    }
}
