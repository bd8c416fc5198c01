package io.ullage.cli.demo;

import static java.util.Objects.requireNonNull;

import io.ullage.cli.demo.Comparison.ArmResult;
import io.ullage.cli.output.Table;
import io.ullage.core.quantity.Amounts;
import java.util.Collections;
import java.util.Locale;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The demo's result as a table and a chart. It states the figures, whoever they favour. */
public final class DemoText {
    private static final int BAR_WIDTH = 24;

    /** What differs from one scenario to the next. */
    private record Columns(String heading, Function<ArmResult, String> cell, String lent) {
        static Columns of(String scenario) {
            return switch (scenario) {
                case "memory" ->
                    new Columns(
                            "KILLED",
                            arm -> arm.jobsKilled() + " jobs"
                                    + (arm.jobsKilled() > 0 ? format(" (%.1f CPU-s)", arm.lostCpuSeconds()) : "")
                                    + (arm.servicesKilled() > 0 ? ", the service " + arm.servicesKilled() + "x" : ""),
                            "unused memory");
                case "network" ->
                    new Columns(
                            "MBPS OF " + Link.MBPS,
                            arm -> format("service %.1f", requireNonNull(arm.serviceMbps())) + " of "
                                    + NetworkScenario.BOOKED_MBPS
                                    + format(", batch %.1f", requireNonNull(arm.batchMbps())),
                            "the idle link");
                case "disk" ->
                    new Columns(
                            "BATCH MB/S", arm -> format("%.0f", requireNonNull(arm.batchMbps()) / 8), "the idle disk");
                default -> new Columns("BATCH CPU", arm -> format("%.1f s", arm.batchCpuSeconds()), "idle CPU");
            };
        }
    }

    private DemoText() {}

    public static String of(Comparison.Result result) {
        Columns columns = Columns.of(result.scenario());
        var text = new StringBuilder("Scenario %s, on the %s back end. Medians of %s of %d s; latency in ms.\n\n"
                .formatted(
                        result.scenario(),
                        result.backend(),
                        Amounts.count(result.rounds(), "round"),
                        result.turnMillis() / 1000));
        long alone = Math.max(1, p99(result.arms().get(0)));
        long worst = result.arms().stream().mapToLong(DemoText::p99).max().orElseThrow();
        var table = new Table("ARM", "P50", "P99", "P99 RANGE", "P99.9", columns.heading(), "ARRANGEMENT");
        var chart = new Table(" ", "Service p99 over alone (log scale)", "Batch's share of " + columns.lent());
        for (ArmResult arm : result.arms()) {
            String range = arm.p99UsecByRound().isEmpty()
                    ? null
                    : millis(Collections.min(arm.p99UsecByRound())) + "-"
                            + millis(Collections.max(arm.p99UsecByRound()));
            table.row(
                    arm.name(),
                    millis(arm.p50Usec()),
                    millis(arm.p99Usec()),
                    range,
                    millis(arm.p999Usec()),
                    columns.cell().apply(arm),
                    Arm.valueOf(arm.name().toUpperCase(Locale.ROOT)).meaning);
            double ratio = (double) p99(arm) / (double) alone;
            double length = Math.log1p(ratio) / Math.log1p((double) worst / (double) alone);
            chart.row(
                    arm.name(),
                    arm.p99Usec() == null ? "killed" : bar(length) + format("%.2fx", ratio),
                    bar(arm.batchShare()) + format("%.0f%%", 100 * arm.batchShare()));
        }
        text.append(table).append('\n').append(chart);
        result.skipped().forEach(what -> text.append("\nSkipped ").append(what).append(".\n"));
        if (result.scenario().equals("cpu") && result.skipped().isEmpty()) {
            text.append("\nThe kernel's priority does nothing for memory. See that with: demo --scenario memory\n");
        }
        return text.toString();
    }

    private static long p99(ArmResult arm) {
        return Objects.requireNonNullElse(arm.p99Usec(), 0L);
    }

    private static String bar(double fraction) {
        int cells = (int) Math.round(BAR_WIDTH * Math.min(1, fraction));
        return cells == 0 ? "" : "█".repeat(cells) + " ";
    }

    static String millis(@Nullable Long usec) {
        return usec == null ? "" : format(usec < 100_000 ? "%.2f" : "%.0f", usec / 1000.0);
    }

    static String format(String pattern, double value) {
        return String.format(Locale.ROOT, pattern, value);
    }
}
