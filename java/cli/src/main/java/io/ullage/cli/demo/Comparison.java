package io.ullage.cli.demo;

import static java.util.Objects.requireNonNull;

import io.ullage.cli.output.Terminal;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.sampling.Medians;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.linux.host.BackendFactory;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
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
        MEMORY,
        NETWORK,
        DISK,

        /** {@link DayComparison} plays it. Here it only names what was skipped. */
        DAY;

        Duration setUp() {
            return switch (this) {
                case CPU, DAY -> CpuScenario.SET_UP;
                case MEMORY -> MemoryScenario.SET_UP;
                case NETWORK -> NetworkScenario.SET_UP;
                case DISK -> DiskScenario.SET_UP;
            };
        }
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
     * @param batchShare of the CPU or the memory that the service left unused, or of the link while it was idle
     * @param lostCpuSeconds the CPU time of the jobs that were killed, over all rounds
     * @param linkMbps null but for the network. The other rates are those of the network or the disk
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
            double lostCpuSeconds,
            int servicesKilled,
            @Nullable Integer linkMbps,
            @Nullable Double serviceMbps,
            @Nullable Double batchMbps,
            @Nullable Double idleBatchMbps) {}

    private Comparison() {}

    public static Result run(
            Subject wanted, Set<Arm> rivals, Settings settings, Duration total, @Nullable Integer wantedRounds)
            throws IOException {
        BackendFactory.Choice where = BackendFactory.choose("self", settings.backend(), null);
        var slice = new DemoCgroups(where.location(), settings.guard().cpuIdle());
        List<String> skipped = new ArrayList<>();
        Subject subject = feasible(wanted, where, skipped);
        List<Arm> arms = arms(subject, rivals, slice, skipped);
        Duration setUp = subject.setUp();
        int rounds = wantedRounds != null
                ? wantedRounds
                : (int) Math.max(1, Math.min(USUAL_ROUNDS, total.dividedBy(SHORTEST_TURN.plus(setUp)) / arms.size()));
        // Whole seconds, so that every turn has as much calm as burst.
        Duration length = Duration.ofSeconds(Math.max(
                1, total.dividedBy((long) rounds * arms.size()).minus(setUp).toSeconds()));

        // The service's file must be on a disk, which /tmp often is not.
        try (var stage = new DemoEnvironment(
                slice,
                subject == Subject.MEMORY || subject == Subject.DISK
                        ? DemoEnvironment.ON_DISK
                        : Path.of(System.getProperty("java.io.tmpdir")))) {
            Map<Arm, List<TrialResult>> turns = playAll(stage, subject, settings, arms, rounds, length);
            return new Result(
                    subject.name().toLowerCase(Locale.ROOT),
                    where.location().backend().label(),
                    skipped,
                    slice.cpus(),
                    rounds,
                    length.toMillis(),
                    arms.stream().map(arm -> summarise(subject, arm, turns)).toList());
        }
    }

    /** The cpu scenario runs anywhere, and stands in for one that cannot. */
    private static Subject feasible(Subject wanted, BackendFactory.Choice where, List<String> skipped) {
        if (where.location().backend() == BackendKind.PROCESS) {
            skipped.add("the cgroup back end and the "
                    + (wanted == Subject.CPU ? "memory" : wanted.name().toLowerCase(Locale.ROOT)) + " scenario: "
                    + Objects.requireNonNullElse(
                            where.whyNoCgroups(), "the configuration asks for per-process controls"));
            return Subject.CPU;
        }
        Optional<String> problem = wanted == Subject.NETWORK
                ? Link.problem()
                : wanted == Subject.DISK ? DiskScenario.problem(DemoEnvironment.ON_DISK) : Optional.empty();
        problem.ifPresent(why -> skipped.add("the " + wanted.name().toLowerCase(Locale.ROOT) + " scenario: " + why));
        return problem.isPresent() ? Subject.CPU : wanted;
    }

    /** A CPU priority does nothing for a link. */
    private static List<Arm> arms(Subject subject, Set<Arm> rivals, DemoCgroups slice, List<String> skipped) {
        List<Arm> arms = new ArrayList<>(Arrays.stream(Arm.values())
                .filter(arm -> arm == Arm.ALONE || arm == Arm.ULLAGE || rivals.contains(arm))
                .toList());
        if (subject == Subject.NETWORK) {
            arms.remove(Arm.IDLE);
        } else if (subject == Subject.CPU && slice.cpus().size() < 2 && arms.remove(Arm.STATIC)) {
            skipped.add("the static arm: one CPU cannot be partitioned");
        }
        return arms;
    }

    private static Map<Arm, List<TrialResult>> playAll(
            DemoEnvironment stage, Subject subject, Settings settings, List<Arm> arms, int rounds, Duration length)
            throws IOException {
        Map<Arm, List<TrialResult>> turns = new EnumMap<>(Arm.class);
        Terminal.warn("comparing %d arrangements in %s, on CPUs %s"
                .formatted(arms.size(), Amounts.count(rounds, "round"), stage.slice.cpus()));
        try (var progress = new ProgressBar(rounds * arms.size())) {
            Link link = subject == Subject.NETWORK ? stage.connect() : null;
            stage.open(MemoryScenario.SLICE_BYTES, settings);
            Scenario scenario = link != null
                    ? new NetworkScenario(stage, link, arms)
                    : subject == Subject.MEMORY
                            ? new MemoryScenario(stage)
                            : subject == Subject.DISK ? new DiskScenario(stage, arms) : new CpuScenario(stage, arms);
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
            throw stage.explain(e);
        }
        return turns;
    }

    /** A disk has no nominal rate, so batch's share is of what it gets unmanaged. */
    private static double share(Subject subject, List<TrialResult> turns, @Nullable List<TrialResult> unmanaged) {
        return subject == Subject.DISK && unmanaged != null
                ? requireNonNull(typicalRate(turns, TrialResult.Throughput::batchWhileIdle))
                        / Math.max(1, requireNonNull(typicalRate(unmanaged, TrialResult.Throughput::batchWhileIdle)))
                : turns.stream().mapToDouble(TrialResult::batchShare).average().orElseThrow();
    }

    private static ArmResult summarise(Subject subject, Arm arm, Map<Arm, List<TrialResult>> all) {
        List<TrialResult> turns = requireNonNull(all.get(arm));
        List<Service.Latency> latencies = turns.stream()
                .map(TrialResult::latency)
                .filter(Objects::nonNull)
                .toList();
        Function<Function<Service.Latency, Long>, Optional<Long>> typical =
                figure -> Medians.of(latencies.stream().map(figure).toList());
        return new ArmResult(
                arm.label(),
                typical.apply(Service.Latency::p50Usec).orElse(null),
                typical.apply(Service.Latency::p99Usec).orElse(null),
                typical.apply(Service.Latency::p999Usec).orElse(null),
                latencies.stream().map(Service.Latency::p99Usec).toList(),
                rounded(turns.stream().mapToDouble(TrialResult::batchCpuSeconds).sum()),
                rounded(share(subject, turns, all.get(Arm.UNMANAGED))),
                turns.stream().mapToInt(TrialResult::jobsKilled).sum(),
                rounded(turns.stream().mapToDouble(TrialResult::lostCpuSeconds).sum()),
                turns.size() - latencies.size(),
                subject == Subject.NETWORK ? Link.MBPS : null,
                typicalRate(turns, TrialResult.Throughput::service),
                typicalRate(turns, TrialResult.Throughput::batch),
                typicalRate(turns, TrialResult.Throughput::batchWhileIdle));
    }

    private static @Nullable Double typicalRate(
            List<TrialResult> turns, Function<TrialResult.Throughput, Double> rate) {
        return Medians.of(turns.stream()
                        .map(TrialResult::throughput)
                        .filter(Objects::nonNull)
                        .map(rate)
                        .toList())
                .map(Comparison::rounded)
                .orElse(null);
    }

    static double rounded(double value) {
        return Math.round(value * 1000) / 1000.0;
    }
}
