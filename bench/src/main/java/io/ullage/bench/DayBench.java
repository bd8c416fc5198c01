package io.ullage.bench;

import com.fasterxml.jackson.databind.JsonNode;
import io.ullage.bench.Target.Figure;
import io.ullage.harness.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** The demo's day, on the traces of real services. */
final class DayBench {
    private static final Path TRACES = Sandbox.CHECKOUT.resolve("../shared/data/traces");

    private DayBench() {}

    static List<Figure> steady(boolean quick) throws IOException {
        return play("steady.txt", Target.STEADY_DAY_OVER_STATIC, quick);
    }

    static List<Figure> swinging(boolean quick) throws IOException {
        return play("swinging.txt", Target.UNEVEN_DAY_OVER_STATIC, quick);
    }

    static List<Figure> spiky(boolean quick) throws IOException {
        return play("spiky.txt", Target.UNEVEN_DAY_OVER_STATIC, quick);
    }

    private static List<Figure> play(String trace, Target finished, boolean quick) throws IOException {
        if (quick || !Files.exists(TRACES.resolve(trace))) {
            return List.of(finished.skipped(quick ? "a day takes minutes" : "the traces are not in ../shared"));
        }
        JsonNode result;
        try (var box = new Sandbox(null)) {
            String file = TRACES.resolve(trace).toString();
            result = box.ullage("demo", "--config", "/dev/null", "--scenario", "day", "--trace", file, "-o", "json")
                    .json();
        }
        JsonNode fixed = arm(result.get("arms"), "static");
        JsonNode idle = arm(result.get("arms"), "idle");
        JsonNode ullage = arm(result.get("arms"), "ullage");
        return List.of(
                overStatic(finished, result.get("arms")),
                Target.DAY_LOST_PERCENT.measured(
                        lostPercent(ullage), "static %.1f, idle %.1f", lostPercent(fixed), lostPercent(idle)),
                Target.SERVICES_KILLED.measured(
                        ullage.get("serviceKilled").asInt(),
                        "under idle, %d",
                        idle.get("serviceKilled").asInt()),
                Target.DAY_P99_OVER_STATIC.measured(
                        p99Ms(ullage) / p99Ms(fixed),
                        "%.2f ms against %.2f; alone %.2f, idle %.2f",
                        p99Ms(ullage),
                        p99Ms(fixed),
                        p99Ms(arm(result.get("arms"), "alone")),
                        p99Ms(idle)),
                overStatic(Target.SMALL_JOBS_OVER_STATIC, result.get("smallJobs")));
    }

    private static Figure overStatic(Target target, JsonNode arms) {
        double fixed = finishedSeconds(arms, "static");
        double ullage = finishedSeconds(arms, "ullage");
        return target.measured(
                ullage / fixed,
                "%.1f CPU-seconds against %.1f; idle %.1f",
                ullage,
                fixed,
                finishedSeconds(arms, "idle"));
    }

    private static double finishedSeconds(JsonNode arms, String name) {
        return arm(arms, name).get("finishedCpuSeconds").asDouble();
    }

    private static double lostPercent(JsonNode arm) {
        return 100
                * arm.get("lostCpuSeconds").asDouble()
                / arm.get("batchCpuSeconds").asDouble();
    }

    private static double p99Ms(JsonNode arm) {
        return arm.path("p99Usec").asDouble(Double.NaN) / 1e3;
    }

    private static JsonNode arm(JsonNode arms, String name) {
        return arms.valueStream()
                .filter(arm -> arm.get("name").asText().equals(name))
                .findFirst()
                .orElseThrow();
    }
}
