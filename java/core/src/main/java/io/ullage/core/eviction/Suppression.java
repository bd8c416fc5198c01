package io.ullage.core.eviction;

import io.ullage.core.advice.Standing;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.scene.Ground;
import io.ullage.core.scene.Scene;
import io.ullage.core.scene.Tenant;
import io.ullage.core.scene.Use;
import io.ullage.core.topology.IdSet;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Batch that has long had much less than it requested, and would be better off elsewhere. */
final class Suppression implements Strategy {
    private static final long STARVED_MILLIS = 100;

    private final @Nullable Double maxTolerance;
    private final long durationMs;
    private Map<Long, Long> sinceMs = Map.of();

    Suppression(@Nullable Double maxTolerance, long durationMs) {
        this.maxTolerance = maxTolerance;
        this.durationMs = durationMs;
    }

    @Override
    public Finding assess(Situation situation) {
        Scene scene = situation.scene();
        // A job that asks for much and then sleeps starves nobody, itself included.
        List<Standing> starved = situation
                .ranked(
                        each -> each.tenant().isBatch()
                                && each.loadMillis() - each.use().cpuMillis() >= STARVED_MILLIS,
                        each -> each.tenant().requestMillis())
                .toList();
        long requested = starved.stream()
                .mapToLong(each -> each.tenant().requestMillis())
                .sum();
        long supply = supply(situation);
        Map<Long, Long> before = sinceMs;
        sinceMs = new HashMap<>();
        List<Finding.Candidate> picks = new ArrayList<>();
        long left = requested;
        for (Standing job : starved) {
            Tenant tenant = job.tenant();
            double tolerance = tolerance(tenant);
            if (tolerance < Math.ceil(left / 1000.0) * 1000 / Math.max(1, supply)) {
                long startMs = before.getOrDefault(tenant.serial(), scene.atMs());
                sinceMs.put(tenant.serial(), startMs);
                if (scene.atMs() - startMs > durationMs) {
                    picks.add(new Finding.Candidate(
                            tenant, "requests " + Amounts.cpu(tenant.requestMillis()) + ", tolerates " + tolerance));
                    left -= tenant.requestMillis();
                }
            }
        }
        return picks.isEmpty()
                ? Finding.CALM
                : new Finding(
                        Pressure.HARD,
                        "starved batch requests %s CPU and can get %s, which has been beyond a tolerance for more than %d s"
                                .formatted(Amounts.cpu(requested), Amounts.cpu(supply), durationMs / 1000),
                        Finding.Squeeze.NONE,
                        picks,
                        (double) requested / (double) Math.max(1, supply));
    }

    /** What batch uses, and what is idle of its pool, taking each node's protected work to be spread evenly. */
    private static long supply(Situation situation) {
        Ground ground = situation.scene().ground();
        long left = situation.reclaim().size() * 1000L;
        for (Map.Entry<Integer, Scene.NodeUse> node : situation.scene().nodes().entrySet()) {
            IdSet cpus = ground.nodes().getOrDefault(node.getKey(), IdSet.EMPTY).intersect(ground.shared());
            left -= Math.max(0, node.getValue().protectedMillis())
                    * cpus.intersect(situation.reclaim()).size()
                    / Math.max(1, cpus.size());
        }
        return Math.max(
                situation.scene().total(true, Use::cpuMillis),
                Math.min(left, situation.scene().lent().cpuMillis()));
    }

    private double tolerance(Tenant tenant) {
        return Math.min(
                Objects.requireNonNullElse(tenant.wishes().tolerance(), Double.POSITIVE_INFINITY),
                Objects.requireNonNullElse(maxTolerance, Double.POSITIVE_INFINITY));
    }
}
