package io.ullage.bench;

import static java.util.Objects.requireNonNull;

import io.ullage.bench.CpuRig.Turn;
import io.ullage.bench.Target.Figure;
import io.ullage.harness.Sandbox;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import org.HdrHistogram.Histogram;

/** A service's tail latency beside batch, under Ullage and under the kernel's idle class alone. */
final class CpuBench {
    /** For a shorter or a longer run, set this property. */
    static final int ROUNDS = Integer.getInteger("ullage.rounds", 21);

    private static final List<String> ARMS = List.of(CpuRig.ALONE, CpuRig.IDLE, CpuRig.ULLAGE);
    private static final Duration LEAD = Duration.ofMillis(200);
    private static final Duration QUICK_TURN = Duration.ofMillis(200);

    /** Requests of 500 µs at these rates load two CPUs to 20% and 50%. */
    private static final int CALM_PER_SECOND = 800;

    private static final int BURST_PER_SECOND = 2000;

    private CpuBench() {}

    static List<Figure> plain(boolean quick) throws IOException {
        return againstIdleClass(compressing(true, "", false, quick));
    }

    static List<Figure> withNeighbour(boolean quick) throws IOException {
        return againstIdleClass(compressing(true, "", true, quick));
    }

    static List<Figure> withoutIdle(boolean quick) throws IOException {
        Rounds<Turn> rounds = compressing(true, "guard: {cpuIdle: false}", false, quick);
        return List.of(
                over(Target.CPU_WITHOUT_IDLE_OVER_ALONE, rounds, CpuRig.ALONE),
                share(Target.IDLE_CPU_LENT_WITHOUT_IDLE, rounds));
    }

    static List<Figure> byProcess(boolean quick) throws IOException {
        Rounds<Turn> rounds = compressing(false, "", false, quick);
        return List.of(over(Target.CPU_OVER_IDLE, rounds, CpuRig.IDLE), share(Target.IDLE_CPU_LENT, rounds));
    }

    private static Rounds<Turn> compressing(boolean hasCgroups, String settings, boolean hasNeighbour, boolean quick)
            throws IOException {
        try (var rig = new CpuRig(hasCgroups, 500)) {
            if (hasNeighbour) {
                rig.addNeighbour();
            }
            rig.startBatch(settings, false);
            if (!quick) {
                rig.play(
                        CpuRig.ULLAGE,
                        0,
                        LEAD,
                        Duration.ofSeconds(10),
                        CALM_PER_SECOND,
                        BURST_PER_SECOND); // Warms every JVM.
            }
            Duration length = quick ? QUICK_TURN : Duration.ofSeconds(2);
            return Rounds.play(
                    ARMS,
                    quick ? 1 : ROUNDS,
                    (arm, round) -> rig.play(arm, round + 1L, LEAD, length, CALM_PER_SECOND, BURST_PER_SECOND));
        }
    }

    /** The bound is what an operator might set: half as much again as the service's p99 alone. */
    static List<Figure> withObjective(boolean quick) throws IOException {
        int perSecond = 4000;
        Duration length = quick ? QUICK_TURN : Duration.ofSeconds(2);
        try (var rig = new CpuRig(true, 50)) {
            int port = Sandbox.freePort();
            rig.client.ask("expose", port);
            Duration warmUp = length.multipliedBy(5);
            long boundUsec = rig.play(CpuRig.ALONE, 0, warmUp, length, perSecond, perSecond)
                            .p99Usec()
                    * 3
                    / 2;
            rig.startBatch(
                    "protect: {service: {latency: {bound: %dus, window: 400ms, prometheus: 'http://127.0.0.1:%d/', histogram: request_seconds}}}"
                            .formatted(boundUsec, port),
                    true);
            // The agent has slept through the other arms' turns, and has to find its cut again.
            Rounds<Turn> rounds = Rounds.play(
                    ARMS,
                    quick ? 1 : ROUNDS,
                    (arm, round) -> rig.play(
                            arm,
                            round + 1L,
                            arm.equals(CpuRig.ULLAGE) && !quick ? Duration.ofSeconds(3) : LEAD,
                            length,
                            perSecond,
                            perSecond));
            return List.of(
                    over(Target.OBJECTIVE_OVER_IDLE, rounds, CpuRig.IDLE),
                    Target.CPU_LENT_UNDER_OBJECTIVE.measured(
                            meanShare(rounds, CpuRig.ULLAGE),
                            "for a bound of %d µs; under the idle class, %.2f",
                            boundUsec,
                            meanShare(rounds, CpuRig.IDLE)));
        }
    }

    private static List<Figure> againstIdleClass(Rounds<Turn> rounds) {
        return List.of(
                over(Target.CPU_OVER_IDLE, rounds, CpuRig.IDLE),
                Target.MORE_SLOW_ROUNDS.measured(
                        (double) (slowRounds(rounds, CpuRig.ULLAGE) - slowRounds(rounds, CpuRig.IDLE)),
                        "%d against %d",
                        slowRounds(rounds, CpuRig.ULLAGE),
                        slowRounds(rounds, CpuRig.IDLE)),
                share(Target.IDLE_CPU_LENT, rounds));
    }

    private static long slowRounds(Rounds<Turn> rounds, String arm) {
        double alone = rounds.median(CpuRig.ALONE, Turn::p99Usec);
        return rounds.all(arm, Turn::p99Usec).stream()
                .filter(usec -> usec > 2 * alone)
                .count();
    }

    private static Figure over(Target target, Rounds<Turn> rounds, String baseline) {
        return target.measured(
                rounds.median(CpuRig.ULLAGE, Turn::p99Usec) / rounds.median(baseline, Turn::p99Usec),
                "p99 in ms, median and pooled: %s",
                ARMS.stream()
                        .map(arm -> String.format(
                                Locale.ROOT,
                                "%s %.2f, %.2f",
                                arm,
                                rounds.median(arm, Turn::p99Usec) / 1e3,
                                pooledP99Usec(rounds, arm) / 1e3))
                        .collect(Collectors.joining("; ")));
    }

    private static long pooledP99Usec(Rounds<Turn> rounds, String arm) {
        var all = new Histogram(2);
        requireNonNull(rounds.turns().get(arm)).forEach(turn -> all.add(turn.usec()));
        return all.getValueAtPercentile(99);
    }

    private static Figure share(Target target, Rounds<Turn> rounds) {
        return target.measured(
                meanShare(rounds, CpuRig.ULLAGE), "under the idle class, %.2f", meanShare(rounds, CpuRig.IDLE));
    }

    private static double meanShare(Rounds<Turn> rounds, String arm) {
        return rounds.all(arm, Turn::batchPermille).stream()
                        .mapToLong(Long::longValue)
                        .average()
                        .orElseThrow()
                / 1e3;
    }
}
