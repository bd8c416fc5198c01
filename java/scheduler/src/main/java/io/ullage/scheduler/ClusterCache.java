package io.ullage.scheduler;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import io.ullage.cluster.Watch;
import io.ullage.core.failure.Failure;
import io.ullage.formats.kubernetes.ApiPod;
import io.ullage.formats.kubernetes.TopologyObjects;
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

/** The books of all nodes, kept from the watches. Thread-safe. */
public final class ClusterCache {
    private static final String STALE = "its agent has stopped renewing its report";

    private record Report(String uid, @Nullable Instant validUntil) {}

    private final ZoneCache.Kind kind;
    private final Consumer<String> log;
    private final Map<String, NodeCache> books = new ConcurrentHashMap<>();
    private final Map<String, NodeCache> booksByPod = new ConcurrentHashMap<>();
    private final Map<String, Report> reports = new ConcurrentHashMap<>();
    private final Set<NodeCache> roomier = ConcurrentHashMap.newKeySet();

    public ClusterCache(ZoneCache.Kind kind, Consumer<String> log) {
        this.kind = kind;
        this.log = log;
    }

    /** Does something to a node's book, which is not dropped meanwhile. */
    <T> T with(String node, Function<NodeCache, T> action) {
        var result = new AtomicReference<T>();
        books.compute(node, (unused, known) -> {
            NodeCache book = known == null ? new NodeCache(kind) : known;
            result.set(action.apply(book));
            return book;
        });
        return requireNonNull(result.get());
    }

    NodeCache.View view(String node, String uid) {
        NodeCache book = books.get(node);
        return book == null ? NodeCache.View.UNREPORTED : book.viewFor(uid);
    }

    /** As far as the watch has seen. */
    boolean isBound(String uid) {
        return booksByPod.containsKey(uid);
    }

    boolean isBoundTo(String uid, String node) {
        return Objects.equals(booksByPod.get(uid), books.get(node));
    }

    void refused(String node) {
        Optional.ofNullable(books.get(node)).ifPresent(NodeCache::refused);
    }

    void unreserve(String node, String uid, boolean bound) {
        Optional.ofNullable(books.get(node)).ifPresent(book -> {
            book.settle(uid, bound);
            roomier.add(book);
        });
    }

    /** For a pod that has ended, though the watch has not told of it. */
    void forget(String node, String uid) {
        Optional.ofNullable(books.get(node)).ifPresent(book -> free(book, uid));
    }

    private void free(NodeCache book, String uid) {
        book.remove(uid);
        roomier.add(book);
    }

    /** For the bound pods that have not ended. */
    public Watch.Listener pods() {
        return new Watch.Listener() {
            @Override
            public void changed(JsonNode object) {
                String uid = object.path("metadata").path("uid").asText();
                booksByPod.put(uid, with(object.path("spec").path("nodeName").asText(), book -> {
                    try {
                        ApiPod pod = ApiPod.read(object);
                        book.put(CachedPod.of(
                                uid,
                                pod.pod(),
                                pod.placement().orElse(null),
                                pod.phase().equals("Running") ? CachedPod.Phase.RUNNING : CachedPod.Phase.PENDING));
                    } catch (Failure unreadable) {
                        book.distrust();
                    }
                    return book;
                }));
            }

            @Override
            public void gone(String uid, String name) {
                Optional.ofNullable(booksByPod.remove(uid)).ifPresent(book -> free(book, uid));
            }
        };
    }

    /** For the NodeResourceTopology objects. */
    public Watch.Listener topologies() {
        return new Watch.Listener() {
            @Override
            public void changed(JsonNode object) {
                String node = object.path("metadata").path("name").asText();
                roomier.add(with(node, book -> take(node, object, book)));
            }

            /** After a gap, the end of an old object may be told after the start of its successor. */
            @Override
            public void gone(String uid, String node) {
                if (reports.containsKey(node) && reports.get(node).uid().equals(uid)) {
                    reports.remove(node);
                    roomier.add(with(node, book -> {
                        book.report(null);
                        book.setDefect(null);
                        return book;
                    }));
                }
            }
        };
    }

    private NodeCache take(String node, JsonNode object, NodeCache book) {
        String uid = object.path("metadata").path("uid").asText();
        try {
            var report = new Report(uid, TopologyObjects.validUntil(object).orElse(null));
            book.report(TopologyObjects.read(object));
            reports.put(node, report);
            setDefect(node, book, isStale(report) ? STALE : null);
        } catch (Failure e) {
            reports.put(node, new Report(uid, null));
            setDefect(node, book, "its report is malformed: " + e.getMessage());
        }
        return book;
    }

    private static boolean isStale(Report report) {
        return report.validUntil() != null && Instant.now().isAfter(report.validUntil());
    }

    private void setDefect(String node, NodeCache book, @Nullable String why) {
        if (book.setDefect(why)) {
            log.accept("node " + node
                    + (why == null ? " has a sound report again" : " takes no pinned pods, since " + why));
        }
    }

    /** Looks for stale reports and believable ones, and forgets the nodes of which nothing is left. */
    void resync() {
        for (String name : books.keySet()) {
            books.computeIfPresent(name, (node, book) -> {
                if (reports.containsKey(node) && isStale(reports.get(node))) {
                    setDefect(node, book, STALE);
                } else if (book.resync()) {
                    roomier.add(book);
                }
                return book.isVacant() ? null : book;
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
        return books.values().stream().filter(which).count();
    }
}
