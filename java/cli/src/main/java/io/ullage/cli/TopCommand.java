package io.ullage.cli;

import static io.ullage.cli.output.Cells.bytes;
import static io.ullage.cli.output.Cells.cpus;
import static io.ullage.cli.output.Cells.percent;

import io.ullage.agent.sampling.AgentSummary;
import io.ullage.agent.sampling.SampleTable;
import io.ullage.agent.sampling.SamplingLoop;
import io.ullage.cli.jobs.JobTables;
import io.ullage.cli.output.Output;
import io.ullage.cli.output.ServiceView;
import io.ullage.cli.output.Table;
import io.ullage.cli.output.Terminal;
import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.topology.IdSet;
import java.io.IOException;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;

/** Reads the sample table and not the socket, so it costs the agent nothing. */
@Command(
        description =
                "Show use, stall, loans and each service's wait behind batch, live on a terminal and otherwise once.")
final class TopCommand extends Subcommand {
    private static final String HOME_AND_CLEAR = "\033[H\033[J";
    private static final int STALE_AFTER_SWEEPS = 5;
    /** In each table. */
    private static final int LIVE_ROWS = 20;

    record View(
            int agentPid,
            String backend,
            boolean observing,
            long sampleAgeMs,
            long capacityCpuMillis,
            long capacityMemoryBytes,
            long loanCpuMillis,
            long loanMemoryBytes,
            @Nullable Long loanDiskBytesPerSecond,
            long strandedMemoryBytes,
            boolean frozen,
            boolean paused,
            QueueView queue,
            List<PoolView> pools,
            List<Row> rows,
            List<ServiceView> services,
            int omittedServices) {}

    record QueueView(int queued, int running, long longestWaitMs) {}

    record PoolView(String name, IdSet cpus, long estimateMillis) {}

    record Row(
            String name,
            @Nullable String level,
            @Nullable Long cpuMillis,
            @Nullable Long meanCpuMillis,
            @Nullable Long throttledPermille,
            @Nullable Long cpuStallPermille,
            @Nullable Long stalledSweeps,
            @Nullable Long memoryBytes,
            @Nullable Long neededMemoryBytes,
            @Nullable Long freedMemoryBytes,
            @Nullable Long memoryStallPermille,
            @Nullable Long ioStallPermille,
            @Nullable Long bookedMbps,
            @Nullable Boolean bandwidthEnforced) {}

    @Override
    public Integer call() throws IOException, InterruptedException {
        SampleTable.Frame first = read().orElseThrow(() -> Failure.failed("no running agent has a sample table in "
                + globals().runDir() + "; start one with 'ullage serve', as this user and with the same --run-dir"));
        if (globals().output != Output.TABLE || !Terminal.isLive(1)) {
            print(view(first), () -> text(first, Integer.MAX_VALUE));
            return 0;
        }
        while (Terminal.print(
                HOME_AND_CLEAR + read().map(frame -> text(frame, LIVE_ROWS)).orElse("Waiting for the agent.\n"))) {
            TimeUnit.SECONDS.sleep(1);
        }
        return 0;
    }

    private Optional<SampleTable.Frame> read() throws IOException {
        return SampleTable.read(globals().runDir());
    }

    private static View view(SampleTable.Frame frame) {
        AgentSummary all = frame.overview();
        // The totals first, then the busiest.
        List<Row> rows = frame.rows().stream()
                .sorted(Comparator.comparingLong(
                        usage -> usage.name().contains("/") ? -usage.meanMillicores() : Long.MIN_VALUE))
                .map(usage -> new Row(
                        usage.name(),
                        usage.level() == null ? null : usage.level().label(),
                        Output.known(usage.millicores()),
                        Output.known(usage.meanMillicores()),
                        Output.known(usage.throttledPermille()),
                        Output.known(usage.cpuStallPermille()),
                        Output.known(usage.stalledSweeps()),
                        Output.known(usage.memoryBytes()),
                        Output.known(usage.neededBytes()),
                        Output.known(usage.freedBytes()),
                        Output.known(usage.memoryStallPermille()),
                        Output.known(usage.ioStallPermille()),
                        usage.bookedMbps() > 0 ? usage.bookedMbps() : null,
                        usage.bookedMbps() > 0 ? usage.enforced() : null))
                .toList();
        return new View(
                all.agent().pid(),
                all.backend().label(),
                all.observing(),
                TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - all.sweptNs()),
                all.capacityMillicores(),
                all.capacityMemoryBytes(),
                all.loanMillicores(),
                all.memoryLoanBytes(),
                all.diskBytesPerSecond() == Long.MAX_VALUE ? null : all.diskBytesPerSecond(),
                all.strandedBytes(),
                all.frozen(),
                all.paused(),
                new QueueView(all.queuedJobs(), all.runningJobs(), all.longestWaitMs()),
                all.pools().stream()
                        .map(pool -> new PoolView(pool.name(), pool.cpus(), pool.estimateMillicores()))
                        .toList(),
                rows,
                ServiceView.allOf(frame.services()),
                frame.services().omitted());
    }

    private static String text(SampleTable.Frame frame, int maxRows) {
        View view = view(frame);
        boolean stale = view.sampleAgeMs()
                > 1000
                        + STALE_AFTER_SWEEPS
                                * TimeUnit.NANOSECONDS.toMillis(frame.overview().intervalNs());
        var table = tableOf(view, maxRows);
        return "Agent %d, %s%s%s\nOn loan: %s of %s CPU%s, %s of %s memory%s\n%sPools: %s\n%s\n%s%s%s"
                .formatted(
                        view.agentPid(),
                        view.backend(),
                        view.observing() ? ", observing" : "",
                        stale ? ", SILENT for " + view.sampleAgeMs() / 1000 + "s" : "",
                        Amounts.cpu(view.loanCpuMillis()),
                        Amounts.cpu(view.capacityCpuMillis()),
                        view.paused() ? " (paused)" : view.frozen() ? " (frozen)" : "",
                        Amounts.bytes(view.loanMemoryBytes()),
                        Amounts.bytes(view.capacityMemoryBytes()),
                        view.loanDiskBytesPerSecond() == null
                                ? ""
                                : ", " + Amounts.bytes(view.loanDiskBytesPerSecond())
                                        + " a second on the tightest disk",
                        view.strandedMemoryBytes() == 0
                                ? ""
                                : "Stranded: " + Amounts.bytes(view.strandedMemoryBytes())
                                        + " of tmpfs files or SysV segments outlives its jobs; 'ullage events' says how to free it\n",
                        view.pools().stream()
                                .map(pool ->
                                        pool.name() + (pool.cpus().isEmpty() ? " at its floor" : " on " + pool.cpus()))
                                .collect(Collectors.joining(", ")),
                        queueText(view.queue()),
                        table,
                        more(view.rows().size() - maxRows),
                        servicesText(view, maxRows));
    }

    private static String queueText(QueueView queue) {
        String waits = queue.queued() == 0
                ? ""
                : ", the longest for " + JobTables.time(queue.longestWaitMs() / 1e3) + "; 'ullage jobs' says why";
        return "Jobs: %d running, %d queued%s\n".formatted(queue.running(), queue.queued(), waits);
    }

    private static String servicesText(View view, int maxRows) {
        List<ServiceView> shown = view.services().stream().limit(maxRows).toList();
        return shown.isEmpty()
                ? ""
                : "\n" + ServiceView.tableOf(shown)
                        + more(view.services().size() - shown.size() + view.omittedServices());
    }

    private static String more(int count) {
        return count > 0 ? "and " + count + " more\n" : "";
    }

    private static Table tableOf(View view, int maxRows) {
        var table = new Table(
                "NAME",
                "LEVEL",
                "CPU",
                "MEAN",
                "THROTTLED",
                "STALL",
                "STALLS",
                "MEMORY",
                "NEEDS",
                "FREES",
                "MEM-STALL",
                "IO-STALL",
                "MBPS");
        view.rows().stream()
                .limit(maxRows)
                .forEach(row -> table.row(
                        row.name(),
                        row.level(),
                        cpus(row.cpuMillis()),
                        cpus(row.meanCpuMillis()),
                        percent(row.throttledPermille()),
                        percent(row.cpuStallPermille()),
                        row.stalledSweeps() == null ? null : row.stalledSweeps() + "/" + SamplingLoop.WINDOW,
                        bytes(row.memoryBytes()),
                        bytes(row.neededMemoryBytes()),
                        bytes(row.freedMemoryBytes()),
                        percent(row.memoryStallPermille()),
                        percent(row.ioStallPermille()),
                        row.bookedMbps() == null
                                ? null
                                : row.bookedMbps()
                                        + (Objects.equals(row.bandwidthEnforced(), true)
                                                ? ""
                                                : " (booked, not enforced)")));
        return table;
    }
}
