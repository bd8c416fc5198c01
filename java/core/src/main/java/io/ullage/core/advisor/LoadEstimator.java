package io.ullage.core.advisor;

import static java.util.Objects.requireNonNull;

import io.ullage.core.nodesample.NodeResources;
import io.ullage.core.nodesample.NodeSample;
import io.ullage.core.nodesample.Region;
import io.ullage.core.nodesample.WorkloadEstimate;
import io.ullage.core.nodesample.WorkloadInfo;
import io.ullage.core.nodesample.WorkloadUsage;
import io.ullage.core.sampling.Field;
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
final class LoadEstimator {
    private static final long UNKNOWN_REQUEST_MILLICORES = 4000;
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
        double millicores;
        double pods;
    }

    private Map<Long, History> histories = new HashMap<>();

    List<WorkloadEstimate> next(NodeSample sample, long elapsedMs, AdvisorSettings settings) {
        Map<Long, History> before = histories;
        histories = new HashMap<>(2 * sample.uses().size());
        List<WorkloadInfo> workloads = sample.inventory().workloads();
        for (WorkloadInfo workload : workloads) {
            History known = before.get(workload.serial());
            histories.put(
                    workload.serial(),
                    known == null || known.bornMs > sample.atMs() ? new History(sample.atMs()) : known);
        }
        bindToNodes(workloads, sample.resources());
        int cpus = sample.resources().nodes().values().stream()
                .mapToInt(IdSet::size)
                .sum();
        long memoryBytes = Math.max(
                sample.resources().memoryBytes(),
                sample.nodes().values().stream()
                        .mapToLong(NodeSample.NodeUse::totalBytes)
                        .sum());
        List<WorkloadUsage> uses = sample.uses().stream()
                .map(use -> use.isPossibleOn(cpus, memoryBytes) ? use : WorkloadUsage.UNKNOWN)
                .toList();
        isolate(workloads, uses, sample.atMs(), settings.isolation());

        double windowMs = (double) settings.loadAverage().toMillis();
        double weight = windowMs == 0 ? 1 : 1 - Math.exp(-elapsedMs / windowMs);
        double longWeight = windowMs == 0 ? 1 : 1 - Math.exp(-elapsedMs / (5 * windowMs));
        List<WorkloadEstimate> estimates = new ArrayList<>(workloads.size());
        for (int i = 0; i < workloads.size(); i++) {
            WorkloadInfo workload = workloads.get(i);
            WorkloadUsage use = uses.get(i);
            History history = historyOf(workload);
            if (use.loadMillicores() != Field.UNKNOWN) {
                // Threads that wait at their own quota ask nothing of the pool.
                long load = workload.limitMillicores() > 0
                        ? Math.min(use.loadMillicores(), workload.limitMillicores())
                        : use.loadMillicores();
                history.load += weight * (load - history.load);
                history.longLoad += longWeight * (load - history.longLoad);
            }
            boolean rampingUp =
                    sample.atMs() - history.bornMs < settings.rampUp().toMillis();
            estimates.add(new WorkloadEstimate(
                    workload,
                    use,
                    use.loadMillicores() == Field.UNKNOWN ? Field.UNKNOWN : Math.round(history.load),
                    estimate(workload, use, history, rampingUp),
                    rampingUp,
                    regionOf(workload, history, sample.resources())));
        }
        return estimates;
    }

    private History historyOf(WorkloadInfo workload) {
        return requireNonNull(histories.get(workload.serial()));
    }

    /** The canonical estimate. A new workload is believed when it asks for more than it has used so far. */
    private static long estimate(WorkloadInfo workload, WorkloadUsage use, History history, boolean rampingUp) {
        if (use.millicores() == Field.UNKNOWN) {
            return workload.requestMillicores() > 0 || rampingUp
                    ? workload.requestMillicores()
                    : UNKNOWN_REQUEST_MILLICORES;
        }
        long measured = Math.round(Math.max(1.25 * use.millicores(), Math.max(history.load, history.longLoad)));
        return rampingUp ? Math.max(measured, workload.requestMillicores()) : measured;
    }

    private static @Nullable Region regionOf(WorkloadInfo workload, History history, NodeResources resources) {
        if (history.isolated) {
            return new Region("isolation-" + workload.uid(), history.node, (int) ((quota(workload) + 999) / 1000));
        }
        boolean shares = workload.level() == Level.SHARED
                || (workload.level() == Level.SYSTEM && resources.reserved().isEmpty());
        return shares ? Region.share(workload.options().pool(), history.node) : null;
    }

    /** A pod stays on its node, and a new one takes the least requested. The first node is left to unbound pools. */
    private void bindToNodes(List<WorkloadInfo> workloads, NodeResources resources) {
        Map<Integer, Long> requested = new TreeMap<>();
        resources.nodes().entrySet().stream()
                .filter(node -> node.getValue().intersects(resources.shared()))
                .skip(1)
                .forEach(node -> requested.put(node.getKey(), 0L));
        List<WorkloadInfo> newcomers = new ArrayList<>();
        for (WorkloadInfo workload : workloads) {
            if (workload.level() == Level.SHARED
                    && workload.options().numaBound()
                    && requested.computeIfPresent(
                                    historyOf(workload).node, (node, sum) -> sum + 1 + workload.requestMillicores())
                            == null) {
                newcomers.add(workload);
            }
        }
        for (WorkloadInfo workload : newcomers) {
            int node = requested.entrySet().stream()
                    .min(Map.Entry.comparingByValue())
                    .map(Map.Entry::getKey)
                    .orElse(Region.ANY_NODE);
            historyOf(workload).node = node;
            requested.computeIfPresent(node, (unused, sum) -> sum + 1 + workload.requestMillicores());
        }
    }

    /** A fifth of a pool's CPU and half of its pods may be isolated, and those that are already come first. */
    private void isolate(List<WorkloadInfo> workloads, List<WorkloadUsage> uses, long nowMs, boolean enabled) {
        if (!enabled) {
            histories.values().forEach(history -> history.isolated = false);
            return;
        }
        Map<String, Allowance> allowances = new HashMap<>();
        List<WorkloadInfo> noisy = new ArrayList<>();
        for (int i = 0; i < workloads.size(); i++) {
            WorkloadInfo workload = workloads.get(i);
            if (workload.level() == Level.SHARED) {
                Allowance allowance =
                        allowances.computeIfAbsent(workload.options().pool(), unused -> new Allowance());
                allowance.millicores += quota(workload) / 5.0;
                allowance.pods += 0.5;
                if (isNoisy(workload, uses.get(i), nowMs)) {
                    noisy.add(workload);
                }
            }
        }
        noisy.sort(Comparator.comparing(workload -> !historyOf(workload).isolated));
        histories.values().forEach(history -> history.isolated = false);
        for (WorkloadInfo workload : noisy) {
            Allowance allowance =
                    requireNonNull(allowances.get(workload.options().pool()));
            if (allowance.pods >= 1 && allowance.millicores >= quota(workload)) {
                allowance.pods--;
                allowance.millicores -= quota(workload);
                historyOf(workload).isolated = true;
            }
        }
    }

    private boolean isNoisy(WorkloadInfo workload, WorkloadUsage use, long nowMs) {
        History history = historyOf(workload);
        long quota = quota(workload);
        boolean over = quota > 0 && use.loadMillicores() > Math.min(quota * 3 / 2, quota + 2000);
        history.noisyRounds = over ? history.noisyRounds + 1 : 0;
        history.noisyMs = over ? nowMs : history.noisyMs;
        return history.isolated ? nowMs - history.noisyMs < CALM_MS : history.noisyRounds >= NOISY_ROUNDS;
    }

    private static long quota(WorkloadInfo workload) {
        return Math.max(workload.limitMillicores(), workload.requestMillicores());
    }
}
