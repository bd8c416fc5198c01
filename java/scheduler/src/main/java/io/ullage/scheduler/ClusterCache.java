package io.ullage.scheduler;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import io.ullage.core.failure.Failure;
import io.ullage.formats.kubernetes.ApiPod;
import io.ullage.formats.kubernetes.NrtCodec;
import io.ullage.kubeclient.Watch;
import io.ullage.scheduler.cache.CachedPod;
import io.ullage.scheduler.cache.NodeCache;
import io.ullage.scheduler.cache.ZoneCache;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Caches the zones and pods of every node, from the watches. It is thread-safe. */
public final class ClusterCache {
    private static final String STALE = "its agent has stopped renewing its report";

    private record Report(String uid, @Nullable Instant validUntil) {}

    private final ZoneCache.Kind kind;
    private final Consumer<String> log;
    private final Map<String, NodeCache> caches = new ConcurrentHashMap<>();
    private final Map<String, NodeCache> cachesByPod = new ConcurrentHashMap<>();
    private final Map<String, Report> reports = new ConcurrentHashMap<>();
    private final Set<NodeCache> roomier = ConcurrentHashMap.newKeySet();

    public ClusterCache(ZoneCache.Kind kind, Consumer<String> log) {
        this.kind = kind;
        this.log = log;
    }

    /** Runs an action on a node's cache, which is not dropped meanwhile. */
    <T> T with(String node, Function<NodeCache, T> action) {
        var result = new AtomicReference<T>();
        caches.compute(node, (unused, known) -> {
            NodeCache cache = known == null ? new NodeCache(kind) : known;
            result.set(action.apply(cache));
            return cache;
        });
        return requireNonNull(result.get());
    }

    NodeCache.View view(String node, String uid) {
        NodeCache cache = caches.get(node);
        return cache == null ? NodeCache.View.UNREPORTED : cache.viewFor(uid);
    }

    /** As far as the watch has seen. */
    boolean isBound(String uid) {
        return cachesByPod.containsKey(uid);
    }

    boolean isBoundTo(String uid, String node) {
        return Objects.equals(cachesByPod.get(uid), caches.get(node));
    }

    void refused(String node) {
        Optional.ofNullable(caches.get(node)).ifPresent(NodeCache::refused);
    }

    void unreserve(String node, String uid, boolean bound) {
        Optional.ofNullable(caches.get(node)).ifPresent(cache -> {
            cache.settle(uid, bound);
            roomier.add(cache);
        });
    }

    /** Forgets a pod that has ended, though the watch has not reported that. */
    void forget(String node, String uid) {
        Optional.ofNullable(caches.get(node)).ifPresent(cache -> free(cache, uid));
    }

    private void free(NodeCache cache, String uid) {
        cache.remove(uid);
        roomier.add(cache);
    }

    /** For the bound pods that have not ended. */
    public Watch.Listener pods() {
        return new Watch.Listener() {
            @Override
            public void changed(JsonNode object) {
                String uid = object.path("metadata").path("uid").asText();
                cachesByPod.put(uid, with(object.path("spec").path("nodeName").asText(), cache -> {
                    try {
                        ApiPod pod = ApiPod.read(object);
                        cache.put(CachedPod.of(
                                uid,
                                pod.pod(),
                                pod.placement().orElse(null),
                                pod.phase().equals("Running") ? CachedPod.Phase.RUNNING : CachedPod.Phase.PENDING));
                    } catch (Failure unreadable) {
                        cache.distrust();
                    }
                    return cache;
                }));
            }

            @Override
            public void gone(String uid, String name) {
                Optional.ofNullable(cachesByPod.remove(uid)).ifPresent(cache -> free(cache, uid));
            }
        };
    }

    /** For the NodeResourceTopology objects. */
    public Watch.Listener topologies() {
        return new Watch.Listener() {
            @Override
            public void changed(JsonNode object) {
                String node = object.path("metadata").path("name").asText();
                roomier.add(with(node, cache -> take(node, object, cache)));
            }

            /** After a gap, the end of an old object may be reported after the start of a new one of its name. */
            @Override
            public void gone(String uid, String node) {
                if (reports.containsKey(node) && reports.get(node).uid().equals(uid)) {
                    reports.remove(node);
                    roomier.add(with(node, cache -> {
                        cache.report(null);
                        cache.setDefect(null);
                        return cache;
                    }));
                }
            }
        };
    }

    private NodeCache take(String node, JsonNode object, NodeCache cache) {
        String uid = object.path("metadata").path("uid").asText();
        try {
            var report = new Report(uid, NrtCodec.validUntil(object).orElse(null));
            cache.report(NrtCodec.read(object));
            reports.put(node, report);
            setDefect(node, cache, isStale(report) ? STALE : null);
        } catch (Failure e) {
            reports.put(node, new Report(uid, null));
            setDefect(node, cache, "its report is malformed: " + e.getMessage());
        }
        return cache;
    }

    private static boolean isStale(Report report) {
        return report.validUntil() != null && Instant.now().isAfter(report.validUntil());
    }

    private void setDefect(String node, NodeCache cache, @Nullable String why) {
        if (cache.setDefect(why)) {
            log.accept("node " + node
                    + (why == null ? " has a sound report again" : " takes no pinned pods, since " + why));
        }
    }

    /** Looks for stale reports and believable ones, and forgets the nodes of which nothing is left. */
    void resync() {
        for (String name : caches.keySet()) {
            caches.computeIfPresent(name, (node, cache) -> {
                if (reports.containsKey(node) && isStale(reports.get(node))) {
                    setDefect(node, cache, STALE);
                } else if (cache.resync()) {
                    roomier.add(cache);
                }
                return cache.isVacant() ? null : cache;
            });
        }
    }

    /** The nodes that may have gained room since the last call. */
    List<NodeCache> takeRoomier() {
        List<NodeCache> taken = List.copyOf(roomier);
        taken.forEach(roomier::remove);
        return taken;
    }

    long count(Predicate<NodeCache> which) {
        return caches.values().stream().filter(which).count();
    }
}
