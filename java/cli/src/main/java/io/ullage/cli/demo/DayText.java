package io.ullage.cli.demo;

import io.ullage.cli.output.Table;
import io.ullage.cli.output.Terminal;
import io.ullage.core.quantity.Amounts;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;

/** A day's result as two tables and a drawing. It states the figures, whoever they favour. */
public final class DayText {
    private static final String LEVELS = "·▁▂▃▄▅▆▇█";

    private static final Map<String, String> MEANINGS = Map.of(
            "alone", "no batch work",
            "static", "cpu.idle, and the best fixed cap in hindsight",
            "idle", "cpu.idle and oom_score_adj, with no cap",
            "ullage", "ullage batch --retries, with no settings");

    private DayText() {}

    public static String of(DayComparison.Result result) {
        var drawing =
                new Table("MEMORY", "FROM MIDNIGHT TO MIDNIGHT; A FULL CELL IS " + Amounts.bytes(result.sliceBytes()));
        drawing.row("the service", line(result, result.arms().get(0), DayScenario.Sample::serviceBytes));
        for (DayComparison.ArmResult arm :
                result.arms().subList(1, result.arms().size())) {
            if (arm.name().equals(Arm.ULLAGE.label())) {
                drawing.row(
                        "the loan", line(result, arm, sample -> Objects.requireNonNullElse(sample.loanBytes(), 0L)));
            }
            drawing.row("batch, " + arm.name(), line(result, arm, DayScenario.Sample::batchBytes));
        }
        return "Played %s in %d s, on the %s back end. Work is in CPU-seconds, and latency in ms.\n\nLarge jobs, so that memory limits how many run:\n%s\nSmall jobs, so that CPU does, in half the time:\n%s\n%s"
                .formatted(
                        Terminal.harmless(result.trace()),
                        result.turnMillis() / 1000,
                        result.backend(),
                        table(result.arms()),
                        table(result.smallJobs()),
                        drawing);
    }

    private static Table table(List<DayComparison.ArmResult> arms) {
        double baseline = arms.stream()
                .filter(arm -> arm.name().equals(Arm.STATIC.label()))
                .mapToDouble(DayComparison.ArmResult::finishedCpuSeconds)
                .sum();
        var table = new Table("ARM", "JOBS", "FINISHED", "OVER STATIC", "LOST", "SERVICE P99", "ARRANGEMENT");
        for (DayComparison.ArmResult arm : arms) {
            boolean worked = arm.batchCpuSeconds() > 0;
            table.row(
                    arm.name(),
                    worked ? arm.finishedJobs() : null,
                    worked ? DemoText.format("%.1f", arm.finishedCpuSeconds()) : null,
                    worked && baseline > 0 ? DemoText.format("%.2fx", arm.finishedCpuSeconds() / baseline) : null,
                    worked ? DemoText.format("%.1f%%", 100 * arm.lostCpuSeconds() / arm.batchCpuSeconds()) : null,
                    arm.serviceKilled() ? "killed" : DemoText.millis(arm.p99Usec()),
                    MEANINGS.get(arm.name()));
        }
        return table;
    }

    private static String line(
            DayComparison.Result result, DayComparison.ArmResult arm, ToLongFunction<DayScenario.Sample> bytes) {
        int top = LEVELS.length() - 1;
        return arm.samples().stream()
                .map(sample -> String.valueOf(LEVELS.charAt((int) Math.min(
                        top,
                        Math.round((double) top * (double) bytes.applyAsLong(sample) / (double) result.sliceBytes())))))
                .collect(Collectors.joining());
    }
}
