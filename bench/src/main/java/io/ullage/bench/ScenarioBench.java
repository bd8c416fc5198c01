package io.ullage.bench;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import io.ullage.bench.Target.Figure;
import io.ullage.cli.demo.Link;
import io.ullage.cli.demo.NetworkScenario;
import io.ullage.harness.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** The demo, with more and longer rounds. */
final class ScenarioBench {
    private static final int ROUNDS = 15;

    /** The fixed cap spends its first several rounds on the way down to one that holds the bound. */
    private static final int DISK_ROUNDS = 31;

    private ScenarioBench() {}

    static List<Figure> memory(boolean quick) throws IOException {
        Map<String, JsonNode> arms = demo("memory", "backend: cgroup", "idle,static", ROUNDS, quick);
        return List.of(
                over(Target.MEMORY_OVER_ALONE, arms, "alone"),
                over(Target.OVER_FIXED_SHARE, arms, "static"),
                Target.UNUSED_MEMORY_LENT.measured(
                        figure(arms, "ullage", "batchShare"),
                        "the mean of all rounds; under a fixed cap, %.2f",
                        figure(arms, "static", "batchShare")),
                Target.SERVICES_KILLED.measured(
                        figure(arms, "ullage", "servicesKilled"),
                        "%.0f batch jobs killed; with the idle class alone, p99 is %.2f ms",
                        figure(arms, "ullage", "jobsKilled"),
                        figure(arms, "idle", "p99Usec") / 1e3),
                Target.LOST_CPU_SECONDS.measured(
                        figure(arms, "ullage", "lostCpuSeconds"),
                        "in all rounds; with the idle class alone, %.2f",
                        figure(arms, "idle", "lostCpuSeconds")));
    }

    static List<Figure> network(boolean quick) throws IOException {
        Optional<String> problem = Link.problem();
        if (problem.isPresent()) {
            return List.of(Target.BOOKED_RATE_KEPT.skipped(problem.get()));
        }
        Map<String, JsonNode> arms = demo("network", "backend: cgroup", "unmanaged,static", ROUNDS, quick);
        return List.of(
                Target.BOOKED_RATE_KEPT.measured(
                        figure(arms, "ullage", "serviceMbps") / NetworkScenario.BOOKED_MBPS,
                        "%.1f Mbps; unmanaged, %.1f",
                        figure(arms, "ullage", "serviceMbps"),
                        figure(arms, "unmanaged", "serviceMbps")),
                Target.UNMANAGED_OVER_SHAPED.measured(
                        figure(arms, "unmanaged", "p99Usec") / figure(arms, "ullage", "p99Usec"),
                        "%s against %s",
                        spread(arms, "unmanaged"),
                        spread(arms, "ullage")),
                over(Target.OVER_FIXED_SHARE, arms, "static"),
                Target.IDLE_LINK_LENT.measured(
                        figure(arms, "ullage", "batchShare"),
                        "the mean of all rounds; under HTB by hand, %.2f",
                        figure(arms, "static", "batchShare")));
    }

    static List<Figure> disk(boolean quick) throws IOException {
        Map<String, JsonNode> arms = demo("disk", "backend: cgroup", "unmanaged,static", DISK_ROUNDS, quick);
        return List.of(
                Target.DISK_OVER_ALONE.measured(
                        figure(arms, "ullage", "p99Usec") / figure(arms, "alone", "p99Usec"),
                        "%s against %s; unmanaged, %s",
                        spread(arms, "ullage"),
                        spread(arms, "alone"),
                        spread(arms, "unmanaged")),
                Target.BUSY_DISK_OVER_FIXED_CAP.measured(
                        figure(arms, "ullage", "batchMbps") / figure(arms, "static", "batchMbps"),
                        "%.0f MB/s against %.0f, where p99 is %s",
                        figure(arms, "ullage", "batchMbps") / 8,
                        figure(arms, "static", "batchMbps") / 8,
                        spread(arms, "static")),
                Target.IDLE_DISK_LENT.measured(
                        figure(arms, "ullage", "batchShare"),
                        "of %.0f MB/s",
                        figure(arms, "unmanaged", "idleBatchMbps") / 8));
    }

    private static Map<String, JsonNode> demo(String scenario, String config, String rivals, int rounds, boolean quick)
            throws IOException {
        try (var box = new Sandbox(null)) {
            Path file = Files.writeString(box.directory.resolve("demo.yaml"), config);
            int arms = 2 + rivals.split(",", -1).length;
            // Turns of two seconds, and the time to set each up.
            long seconds = quick ? 1 : 4L * rounds * arms;
            JsonNode result = box.ullage(
                            "demo",
                            "--config",
                            file.toString(),
                            "--scenario",
                            scenario,
                            "--rivals",
                            rivals,
                            "--rounds",
                            quick ? "1" : "" + rounds,
                            "--seconds",
                            "" + seconds,
                            "-o",
                            "json")
                    .json();
            return result.get("arms")
                    .valueStream()
                    .collect(Collectors.toMap(arm -> arm.get("name").asText(), arm -> arm));
        }
    }

    private static Figure over(Target target, Map<String, JsonNode> arms, String baseline) {
        return target.measured(
                figure(arms, "ullage", "p99Usec") / figure(arms, baseline, "p99Usec"),
                "%s against %s",
                spread(arms, "ullage"),
                spread(arms, baseline));
    }

    private static String spread(Map<String, JsonNode> arms, String arm) {
        long[] usec = requireNonNull(arms.get(arm))
                .get("p99UsecByRound")
                .valueStream()
                .mapToLong(JsonNode::asLong)
                .sorted()
                .toArray();
        return String.format(
                Locale.ROOT,
                "%.2f ms (quartiles %.2f-%.2f)",
                figure(arms, arm, "p99Usec") / 1e3,
                usec[usec.length / 4] / 1e3,
                usec[usec.length * 3 / 4] / 1e3);
    }

    private static double figure(Map<String, JsonNode> arms, String arm, String name) {
        return requireNonNull(arms.get(arm)).get(name).asDouble();
    }
}
