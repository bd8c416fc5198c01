package io.ullage.cli;

import com.sun.management.ThreadMXBean;
import io.ullage.agent.threads.DropOldestQueue;
import io.ullage.agent.threads.Worker;
import io.ullage.cli.output.Output;
import io.ullage.cli.output.Table;
import io.ullage.cli.output.Terminal;
import io.ullage.core.failure.Failure;
import io.ullage.core.sampling.Field;
import io.ullage.linux.sampling.Sampler;
import io.ullage.linux.sampling.SubtreeSampler;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(description = "Run the agent's sampler over every cgroup below a directory.")
final class SampleCommand extends Subcommand {
    private static final long RESCAN_NS = TimeUnit.SECONDS.toNanos(1);
    private static final long BACKLOG_NS = TimeUnit.MILLISECONDS.toNanos(250);
    private static final long MAX_BACKLOG_ROWS = 50_000;
    private static final int MAX_COUNT = 1_000_000;

    record Summary(
            int cgroups,
            int files,
            int sweeps,
            long cpuNsPerSweep,
            long allocatedBytesPerSweep,
            Map<String, Map<String, @Nullable Long>> rows) {}

    record Line(long sequence, long monotonicNs, long dropped, Map<String, Map<String, @Nullable Long>> rows) {}

    /** A line with its text, which holds as long as nothing is dropped before it. */
    private record Rendered(Line line, String text) {}

    @Option(names = "--cgroup", paramLabel = "DIR", required = true, description = "A directory in cgroupfs.")
    private Path root;

    @Option(
            names = "--files",
            paramLabel = "FILE",
            split = ",",
            required = true,
            description = "The files to read in each, such as cpu.stat,cpu.pressure.")
    private List<String> files;

    @Option(names = "--count", paramLabel = "N", description = "How many sweeps (default: 1, or no end with --follow).")
    private @Nullable Integer count;

    @Option(names = "--interval", paramLabel = "D", description = "From one sweep to the next (default: 100ms).")
    private Duration interval = Duration.ofMillis(100);

    @Option(names = "--follow", description = "Print every sweep, as a line of JSON.")
    private boolean follow;

    private volatile boolean hasReader = true;

    @Override
    public Integer call() throws InterruptedException {
        if (count != null && (count < 1 || count > MAX_COUNT)) {
            throw Failure.badInput("--count " + count + " is out of range; give 1 to " + MAX_COUNT);
        }
        List<String> names = files.stream().map(String::strip).toList();
        try (var tree = new SubtreeSampler(root, names)) {
            List<Field> fields = Sampler.fieldsOf(names);
            if (follow) {
                follow(tree, fields);
            } else {
                measure(tree, fields, count == null ? 1 : count);
            }
        }
        return 0;
    }

    private void measure(SubtreeSampler tree, List<Field> fields, int sweeps) throws InterruptedException {
        var thread = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long[] cpuNs = new long[sweeps];
        long[] allocated = new long[sweeps];
        int failures = tree.sampler().sweep(true); // Opening the files is not part of a sweep's cost.
        for (int i = 0; i < sweeps; i++) {
            long startNs = System.nanoTime();
            long cpuBefore = thread.getCurrentThreadCpuTime();
            long allocatedBefore = thread.getCurrentThreadAllocatedBytes();
            failures = tree.sampler().sweep(true);
            allocated[i] = thread.getCurrentThreadAllocatedBytes() - allocatedBefore;
            cpuNs[i] = thread.getCurrentThreadCpuTime() - cpuBefore;
            if (i < sweeps - 1) {
                pause(startNs);
            }
        }
        if (failures > 0) {
            Terminal.warn(failures + " of " + tree.sampler().fileCount()
                    + " files are missing or unreadable, so their figures are unknown");
        }
        Arrays.sort(cpuNs);
        Arrays.sort(allocated);
        var summary = new Summary(
                tree.rows().size(),
                tree.sampler().fileCount(),
                sweeps,
                cpuNs[sweeps / 2],
                allocated[sweeps / 2],
                rows(tree, fields));
        print(summary, () -> text(summary, fields));
    }

    /** The sweeping thread renders each line, so that only the reader can make the printer fall behind. */
    private void follow(SubtreeSampler tree, List<Field> fields) throws InterruptedException {
        // It has room for a moment in which the printer or the reader gets no CPU.
        long sweepsInTime = BACKLOG_NS / Math.max(1, interval.toNanos());
        long sweepsInRows = MAX_BACKLOG_ROWS / Math.max(1, tree.rows().size());
        var backlog = new DropOldestQueue<Rendered>((int) Math.max(2, Math.min(sweepsInTime, sweepsInRows)));
        render(new Line(0, 0, 0, rows(tree, fields))); // The first takes far longer than an interval may.
        Thread printer = Worker.startDaemon(() -> printAll(backlog));
        long scannedNs = System.nanoTime();
        for (long sequence = 1; hasReader; sequence++) {
            long startNs = System.nanoTime();
            if (startNs - scannedNs >= RESCAN_NS) {
                scannedNs = startNs;
                tree.rescan();
            }
            tree.sampler().sweep(true);
            var line = new Line(sequence, System.nanoTime(), 0, rows(tree, fields));
            backlog.add(new Rendered(line, render(line)));
            if (count != null && sequence == count) {
                break;
            }
            pause(startNs);
        }
        backlog.finish();
        printer.join();
    }

    private String render(Line line) {
        return globals().output.structured().item(line, String::new);
    }

    private void printAll(DropOldestQueue<Rendered> backlog) {
        try {
            for (DropOldestQueue.Next<Rendered> next = backlog.take();
                    next != null && hasReader;
                    next = backlog.take()) {
                Line line = next.item().line();
                hasReader = Terminal.print(
                        next.dropped() == 0
                                ? next.item().text()
                                : render(new Line(line.sequence(), line.monotonicNs(), next.dropped(), line.rows())));
            }
        } catch (InterruptedException e) {
            hasReader = false;
        }
    }

    private void pause(long startNs) throws InterruptedException {
        TimeUnit.NANOSECONDS.sleep(startNs + interval.toNanos() - System.nanoTime());
    }

    private static Map<String, Map<String, @Nullable Long>> rows(SubtreeSampler tree, List<Field> fields) {
        Map<String, Map<String, @Nullable Long>> rows = new LinkedHashMap<>();
        tree.rows().forEach((name, row) -> {
            Map<String, @Nullable Long> values = new LinkedHashMap<>();
            fields.forEach(field ->
                    values.put(field.label(), Output.known(tree.sampler().value(row, field))));
            rows.put(name, values);
        });
        return rows;
    }

    private static String text(Summary summary, List<Field> fields) {
        var table = new Table(Stream.concat(Stream.of("cgroup"), fields.stream().map(Field::label))
                .toArray(String[]::new));
        summary.rows()
                .forEach((name, values) -> table.row(
                        Stream.concat(Stream.of(name), values.values().stream()).toArray()));
        return table
                + "\n%d cgroups, %d files. The median of %d sweeps took %d µs of CPU and allocated %d bytes.\n"
                        .formatted(
                                summary.cgroups(),
                                summary.files(),
                                summary.sweeps(),
                                summary.cpuNsPerSweep() / 1000,
                                summary.allocatedBytesPerSweep());
    }
}
