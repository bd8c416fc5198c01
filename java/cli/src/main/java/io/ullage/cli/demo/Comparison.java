package io.ullage.cli.demo;

import static java.util.Objects.requireNonNull;

import io.ullage.cli.output.Terminal;
import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.sampling.Medians;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.linux.backend.Sites;
import io.ullage.linux.kernel.Polling;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Runs the arms in interleaved rounds, so that the machine's moods fall on all alike, and takes medians. */
public final class Comparison {
    private static final Duration SHORTEST_TURN = Duration.ofSeconds(1);
    private static final int USUAL_ROUNDS = 9;

    /** What the service and batch compete for. */
    public enum Subject {
        CPU,
        MEMORY
    }

    /** @param skipped what was left out, each with its reason */
    public record Result(
            String scenario,
            String backend,
            List<String> skipped,
            IdSet cpus,
            int rounds,
            long turnMillis,
            List<ArmResult> arms) {}

    /**
     * The medians over an arm's rounds; null if the service survived none.
     *
     * @param batchCpuSeconds over all rounds
     * @param batchShare of the CPU or the memory that the service left unused
     */
    public record ArmResult(
            String name,
            @Nullable Long p50Usec,
            @Nullable Long p99Usec,
            @Nullable Long p999Usec,
            List<Long> p99UsecByRound,
            double batchCpuSeconds,
            double batchShare,
            int jobsKilled,
            int servicesKilled) {}

    private Comparison() {}

    public static Result run(
            Subject wanted, Set<Arm> rivals, Settings settings, Duration total, @Nullable Integer wantedRounds)
            throws IOException {
        Sites.Choice where = Sites.choose("self", settings.backend(), null);
        var slice = new Slice(where.site(), settings.guard().cpuIdle());
        List<String> skipped = new ArrayList<>();
        if (!slice.hasCgroups()) {
            skipped.add("the cgroup back end and the memory scenario: "
                    + Objects.requireNonNullElse(
                            where.whyNoCgroups(), "the configuration asks for per-process controls"));
        }
        boolean memory = wanted == Subject.MEMORY && slice.hasCgroups();
        List<Arm> arms = new ArrayList<>(Arrays.stream(Arm.values())
                .filter(arm -> arm == Arm.ALONE || arm == Arm.ULLAGE || rivals.contains(arm))
                .toList());
        if (!memory && slice.cpus().size() < 2 && arms.remove(Arm.STATIC)) {
            skipped.add("the static arm: one CPU cannot be partitioned");
        }
        Duration setUp = memory ? MemoryScenario.SET_UP : CpuScenario.SET_UP;
        int rounds = wantedRounds != null
                ? wantedRounds
                : (int) Math.max(1, Math.min(USUAL_ROUNDS, total.dividedBy(SHORTEST_TURN.plus(setUp)) / arms.size()));
        // Whole seconds, so that every turn has as much calm as burst.
        Duration length = Duration.ofSeconds(Math.max(
                1, total.dividedBy((long) rounds * arms.size()).minus(setUp).toSeconds()));

        // The service's file must be on a disk, which /tmp often is not.
        try (var stage = new Stage(slice, Path.of(memory ? "/var/tmp" : System.getProperty("java.io.tmpdir")))) {
            Map<Arm, List<Turn>> turns = playAll(stage, memory, settings, arms, rounds, length);
            return new Result(
                    memory ? "memory" : "cpu",
                    where.site().backend().label(),
                    skipped,
                    slice.cpus(),
                    rounds,
                    length.toMillis(),
                    arms.stream()
                            .map(arm -> summarise(arm, requireNonNull(turns.get(arm))))
                            .toList());
        }
    }

    private static Map<Arm, List<Turn>> playAll(
            Stage stage, boolean memory, Settings settings, List<Arm> arms, int rounds, Duration length)
            throws IOException {
        Map<Arm, List<Turn>> turns = new EnumMap<>(Arm.class);
        Terminal.tell("comparing %d arrangements in %s, on CPUs %s"
                .formatted(arms.size(), Amounts.count(rounds, "round"), stage.slice.cpus()));
        try (var progress = new ProgressBar(rounds * arms.size())) {
            stage.open(MemoryScenario.SLICE_BYTES, settings);
            Scenario scenario = memory ? new MemoryScenario(stage) : new CpuScenario(stage, arms);
            stage.during(Arm.ULLAGE, () -> scenario.play(Arm.ULLAGE, 0, SHORTEST_TURN)); // Warms every JVM.
            for (int round = 1; round <= rounds; round++) {
                long seed = round;
                List<Arm> order = new ArrayList<>(arms);
                Collections.shuffle(order, new Random(31 * seed));
                for (Arm arm : order) {
                    progress.advance("round " + round + ", " + arm.label());
                    turns.computeIfAbsent(arm, unused -> new ArrayList<>())
                            .add(stage.during(arm, () -> scenario.play(arm, seed, length)));
                }
            }
        } catch (RuntimeException e) {
            // Ctrl-C reaches the loads first.
            throw Polling.until(Duration.ofMillis(200), stage::isClosed)
                    ? Failure.failed("the demo was interrupted")
                    : e;
        }
        return turns;
    }

    private static ArmResult summarise(Arm arm, List<Turn> turns) {
        List<Service.Latency> latencies =
                turns.stream().map(Turn::latency).filter(Objects::nonNull).toList();
        Function<Function<Service.Latency, Long>, Optional<Long>> typical =
                figure -> Medians.of(latencies.stream().map(figure).toList());
        return new ArmResult(
                arm.label(),
                typical.apply(Service.Latency::p50Usec).orElse(null),
                typical.apply(Service.Latency::p99Usec).orElse(null),
                typical.apply(Service.Latency::p999Usec).orElse(null),
                latencies.stream().map(Service.Latency::p99Usec).toList(),
                rounded(turns.stream().mapToDouble(Turn::batchCpuSeconds).sum()),
                rounded(turns.stream().mapToDouble(Turn::batchShare).average().orElseThrow()),
                turns.stream().mapToInt(Turn::jobsKilled).sum(),
                turns.size() - latencies.size());
    }

    private static double rounded(double value) {
        return Math.round(value * 1000) / 1000.0;
    }
}
