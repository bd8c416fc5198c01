package io.ullage.cli.demo;

import io.ullage.cli.output.Terminal;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.linux.host.BackendFactory;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Plays one day under each arm: with jobs of which memory lets few run, and then, faster, with small ones. */
public final class DayComparison {
    /** With the preparations, the whole takes less than 8 minutes. */
    public static final int USUAL_SECONDS = 440;

    private static final List<Arm> RIVALS = List.of(Arm.STATIC, Arm.IDLE, Arm.ULLAGE);

    /**
     * @param trace where the day comes from
     * @param turnMillis how long the day lasted in {@code arms}; in {@code smallJobs} it lasted half that
     */
    public record Result(
            String scenario,
            String backend,
            List<String> skipped,
            IdSet cpus,
            String trace,
            long sliceBytes,
            long turnMillis,
            List<ArmResult> arms,
            List<ArmResult> smallJobs) {}

    /** The latencies are null if the service was killed. */
    public record ArmResult(
            String name,
            @Nullable Long p50Usec,
            @Nullable Long p99Usec,
            @Nullable Long p999Usec,
            double batchCpuSeconds,
            int finishedJobs,
            double finishedCpuSeconds,
            int jobsKilled,
            double lostCpuSeconds,
            boolean serviceKilled,
            List<DayScenario.Sample> samples) {}

    private final JournalEntry.CgroupLocation location;
    private final Settings settings;
    private final DayTrace trace;

    private DayComparison(JournalEntry.CgroupLocation location, Settings settings, DayTrace trace) {
        this.location = location;
        this.settings = settings;
        this.trace = trace;
    }

    /** Returns nothing where no cgroup can bound its memory. */
    public static Optional<Result> run(DayTrace trace, Set<Arm> rivals, Settings settings, Duration total)
            throws IOException {
        JournalEntry.CgroupLocation location =
                BackendFactory.choose("self", settings.backend(), null).location();
        if (location.backend() == BackendKind.PROCESS) {
            return Optional.empty();
        }
        var comparison = new DayComparison(location, settings, trace);
        List<Arm> arms = RIVALS.stream()
                .filter(arm -> arm == Arm.ULLAGE || rivals.contains(arm))
                .toList();
        Duration day = total.multipliedBy(2).dividedBy(11);
        Terminal.warn("playing %s, for about %d s in all".formatted(trace.source(), total.toSeconds()));
        try (var progress = new ProgressBar(2 * arms.size() + 1)) {
            List<ArmResult> mixed = comparison.play(
                    Stream.concat(Stream.of(Arm.ALONE), arms.stream()).toList(),
                    Backlog.of(120, Backlog.LARGEST.tableMib(), day),
                    day,
                    progress);
            List<ArmResult> small =
                    comparison.play(arms, Backlog.of(8, 32, day.dividedBy(2)), day.dividedBy(2), progress);
            return Optional.of(new Result(
                    "day",
                    location.backend().label(),
                    List.of(),
                    comparison.newSlice().cpus(),
                    trace.source(),
                    DayScenario.SLICE_BYTES,
                    day.toMillis(),
                    mixed,
                    small));
        }
    }

    private DemoCgroups newSlice() {
        return new DemoCgroups(location, settings.guard().cpuIdle());
    }

    /** Each backlog meets a new agent, which has learnt nothing. */
    private List<ArmResult> play(List<Arm> arms, Backlog backlog, Duration day, ProgressBar progress)
            throws IOException {
        try (var stage = new DemoEnvironment(newSlice(), DemoEnvironment.ON_DISK)) {
            stage.open(DayScenario.SLICE_BYTES, settings);
            try {
                var scenario = new DayScenario(stage, trace, day);
                List<ArmResult> results = new ArrayList<>();
                for (Arm arm : arms) {
                    progress.advance(arm.label());
                    results.add(summarise(arm, stage.during(arm, () -> scenario.play(arm, backlog))));
                }
                return results;
            } catch (RuntimeException e) {
                throw stage.explain(e);
            }
        }
    }

    private static ArmResult summarise(Arm arm, DayScenario.Turn turn) {
        Optional<Service.Latency> latency = Optional.ofNullable(turn.latency());
        Backlog.Outcome work = turn.work();
        return new ArmResult(
                arm.label(),
                latency.map(Service.Latency::p50Usec).orElse(null),
                latency.map(Service.Latency::p99Usec).orElse(null),
                latency.map(Service.Latency::p999Usec).orElse(null),
                Comparison.rounded(work.finishedCpuSeconds() + work.lostCpuSeconds() + work.unfinishedCpuSeconds()),
                work.finishedJobs(),
                Comparison.rounded(work.finishedCpuSeconds()),
                work.jobsKilled(),
                Comparison.rounded(work.lostCpuSeconds()),
                latency.isEmpty(),
                turn.samples());
    }
}
