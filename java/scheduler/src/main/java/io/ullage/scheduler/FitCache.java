package io.ullage.scheduler;

import io.ullage.core.workload.Pod;
import io.ullage.core.zones.Scoring;
import io.ullage.core.zones.ZoneFit;
import io.ullage.scheduler.cache.NodeCache;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Fits a pod to nodes and scores it. Pods come in runs that differ only in name, and few nodes change between two of
 * them, so each node's result is kept while the run lasts. Thread-safe.
 */
final class FitCache {
    /** The verdict is that for a Node which lists every resource. */
    record NodeFit(NodeCache.View view, ZoneFit.Verdict verdict, int score) {}

    private record Run(Pod nameless, Map<String, NodeFit> byNode) {}

    private final ClusterCache cluster;
    private final Scoring scoring;
    private volatile @Nullable Run latest;

    FitCache(ClusterCache cluster, Scoring scoring) {
        this.cluster = cluster;
        this.scoring = scoring;
    }

    /** By the name of the node. */
    Function<String, NodeFit> of(Pod pod) {
        Run run = runOf(pod);
        return node -> fitTo(run, node, cluster.view(node, pod.uid()));
    }

    private Run runOf(Pod pod) {
        var nameless = new Pod(
                "any",
                "any",
                "any",
                pod.askedLevel(),
                0,
                Duration.ZERO,
                pod.resources(),
                pod.network(),
                pod.colocation(),
                pod.origin());
        Run run = latest;
        if (run == null || !run.nameless().equals(nameless)) {
            run = new Run(nameless, new ConcurrentHashMap<>());
            latest = run;
        }
        return run;
    }

    @SuppressWarnings("ReferenceEquality") // A view is replaced when its node changes.
    private NodeFit fitTo(Run run, String node, NodeCache.View view) {
        NodeFit known = run.byNode().get(node);
        if (known == null || known.view() != view) {
            known = new NodeFit(
                    view, view.fit(run.nameless(), any -> true), scoring.score(run.nameless(), view.zones()));
            // Names that no report has would add up without bound.
            if (view.zones() != null) {
                run.byNode().put(node, known);
            }
        }
        return known;
    }
}
