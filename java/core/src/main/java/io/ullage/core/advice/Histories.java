package io.ullage.core.advice;

import static java.util.Objects.requireNonNull;

import io.ullage.core.sampling.Field;
import io.ullage.core.scene.Ground;
import io.ullage.core.scene.Scene;
import io.ullage.core.scene.Tenant;
import io.ullage.core.scene.Use;
import io.ullage.core.settings.AdvisorSettings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Level;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** What is remembered of each workload from round to round: its age, its average load and its region. */
final class Histories {
    private static final long UNKNOWN_REQUEST_MILLIS = 4000;
    private static final int NOISY_ROUNDS = 3;
    private static final long CALM_MS = 120_000;

    private static final class History {
        final long bornMs;
        double load;
        double longLoad;
        int node = Region.ANY_NODE;
        int noisyRounds;
        long noisyMs;
        boolean isolated;

        History(long bornMs) {
            this.bornMs = bornMs;
        }
    }

    /** What a pool may still lose to isolation. */
    private static final class Allowance {
        double millis;
        double pods;
    }

    private Map<Long, History> histories = new HashMap<>();

    List<Standing> next(Scene scene, long elapsedMs, AdvisorSettings settings) {
        Map<Long, History> before = histories;
        histories = new HashMap<>(2 * scene.uses().size());
        List<Tenant> tenants = scene.cast().tenants();
        for (Tenant tenant : tenants) {
            History known = before.get(tenant.serial());
            histories.put(
                    tenant.serial(), known == null || known.bornMs > scene.atMs() ? new History(scene.atMs()) : known);
        }
        bindToNodes(tenants, scene.ground());
        int cpus =
                scene.ground().nodes().values().stream().mapToInt(IdSet::size).sum();
        long memoryBytes = Math.max(
                scene.ground().memoryBytes(),
                scene.nodes().values().stream()
                        .mapToLong(Scene.NodeUse::totalBytes)
                        .sum());
        List<Use> uses = scene.uses().stream()
                .map(use -> use.isPossibleOn(cpus, memoryBytes) ? use : Use.UNKNOWN)
                .toList();
        isolate(tenants, uses, scene.atMs(), settings.isolation());

        double windowMs = (double) settings.loadAverage().toMillis();
        double weight = windowMs == 0 ? 1 : 1 - Math.exp(-elapsedMs / windowMs);
        double longWeight = windowMs == 0 ? 1 : 1 - Math.exp(-elapsedMs / (5 * windowMs));
        List<Standing> standings = new ArrayList<>(tenants.size());
        for (int i = 0; i < tenants.size(); i++) {
            Tenant tenant = tenants.get(i);
            Use use = uses.get(i);
            History history = historyOf(tenant);
            if (use.loadMillis() != Field.UNKNOWN) {
                // Threads that wait at their own quota ask nothing of the pool.
                long load =
                        tenant.limitMillis() > 0 ? Math.min(use.loadMillis(), tenant.limitMillis()) : use.loadMillis();
                history.load += weight * (load - history.load);
                history.longLoad += longWeight * (load - history.longLoad);
            }
            boolean rampingUp =
                    scene.atMs() - history.bornMs < settings.rampUp().toMillis();
            standings.add(new Standing(
                    tenant,
                    use,
                    use.loadMillis() == Field.UNKNOWN ? Field.UNKNOWN : Math.round(history.load),
                    estimate(tenant, use, history, rampingUp),
                    rampingUp,
                    regionOf(tenant, history, scene.ground())));
        }
        return standings;
    }

    private History historyOf(Tenant tenant) {
        return requireNonNull(histories.get(tenant.serial()));
    }

    /** The canonical estimate. A new workload is believed when it asks for more than it has used so far. */
    private static long estimate(Tenant tenant, Use use, History history, boolean rampingUp) {
        if (use.cpuMillis() == Field.UNKNOWN) {
            return tenant.requestMillis() > 0 || rampingUp ? tenant.requestMillis() : UNKNOWN_REQUEST_MILLIS;
        }
        long measured = Math.round(Math.max(1.25 * use.cpuMillis(), Math.max(history.load, history.longLoad)));
        return rampingUp ? Math.max(measured, tenant.requestMillis()) : measured;
    }

    private static @Nullable Region regionOf(Tenant tenant, History history, Ground ground) {
        if (history.isolated) {
            return new Region("isolation-" + tenant.uid(), history.node, (int) ((quota(tenant) + 999) / 1000));
        }
        boolean shares = tenant.level() == Level.SHARED
                || (tenant.level() == Level.SYSTEM && ground.reserved().isEmpty());
        return shares ? Region.share(tenant.wishes().pool(), history.node) : null;
    }

    /** A pod stays on its node, and a new one takes the least requested. The first node is left to unbound pools. */
    private void bindToNodes(List<Tenant> tenants, Ground ground) {
        Map<Integer, Long> requested = new TreeMap<>();
        ground.nodes().entrySet().stream()
                .filter(node -> node.getValue().intersects(ground.shared()))
                .skip(1)
                .forEach(node -> requested.put(node.getKey(), 0L));
        List<Tenant> newcomers = new ArrayList<>();
        for (Tenant tenant : tenants) {
            if (tenant.level() == Level.SHARED
                    && tenant.wishes().numaBound()
                    && requested.computeIfPresent(
                                    historyOf(tenant).node, (node, sum) -> sum + 1 + tenant.requestMillis())
                            == null) {
                newcomers.add(tenant);
            }
        }
        for (Tenant tenant : newcomers) {
            int node = requested.entrySet().stream()
                    .min(Map.Entry.comparingByValue())
                    .map(Map.Entry::getKey)
                    .orElse(Region.ANY_NODE);
            historyOf(tenant).node = node;
            requested.computeIfPresent(node, (unused, sum) -> sum + 1 + tenant.requestMillis());
        }
    }

    /** A fifth of a pool's CPU and half of its pods may be isolated, and those that are already come first. */
    private void isolate(List<Tenant> tenants, List<Use> uses, long nowMs, boolean enabled) {
        if (!enabled) {
            histories.values().forEach(history -> history.isolated = false);
            return;
        }
        Map<String, Allowance> allowances = new HashMap<>();
        List<Tenant> noisy = new ArrayList<>();
        for (int i = 0; i < tenants.size(); i++) {
            Tenant tenant = tenants.get(i);
            if (tenant.level() == Level.SHARED) {
                Allowance allowance = allowances.computeIfAbsent(tenant.wishes().pool(), unused -> new Allowance());
                allowance.millis += quota(tenant) / 5.0;
                allowance.pods += 0.5;
                if (isNoisy(tenant, uses.get(i), nowMs)) {
                    noisy.add(tenant);
                }
            }
        }
        noisy.sort(Comparator.comparing(tenant -> !historyOf(tenant).isolated));
        histories.values().forEach(history -> history.isolated = false);
        for (Tenant tenant : noisy) {
            Allowance allowance = requireNonNull(allowances.get(tenant.wishes().pool()));
            if (allowance.pods >= 1 && allowance.millis >= quota(tenant)) {
                allowance.pods--;
                allowance.millis -= quota(tenant);
                historyOf(tenant).isolated = true;
            }
        }
    }

    private boolean isNoisy(Tenant tenant, Use use, long nowMs) {
        History history = historyOf(tenant);
        long quota = quota(tenant);
        boolean over = quota > 0 && use.loadMillis() > Math.min(quota * 3 / 2, quota + 2000);
        history.noisyRounds = over ? history.noisyRounds + 1 : 0;
        history.noisyMs = over ? nowMs : history.noisyMs;
        return history.isolated ? nowMs - history.noisyMs < CALM_MS : history.noisyRounds >= NOISY_ROUNDS;
    }

    private static long quota(Tenant tenant) {
        return Math.max(tenant.limitMillis(), tenant.requestMillis());
    }
}
