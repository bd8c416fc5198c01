package io.ullage.kubernetes.node;

import io.ullage.core.zones.ZoneReport;
import io.ullage.formats.kubernetes.NrtCodec;
import io.ullage.kubeclient.ApiServer;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Publishes the node's NodeResourceTopology when it changes, and renews it when it does not. For one thread. */
final class TopologyReport {
    private static final long RENEWAL_NS = TimeUnit.MINUTES.toNanos(1);
    private static final Duration VALIDITY = Duration.ofMinutes(3);

    private final ApiServer api;
    private final NodePatcher node;
    private final String name;
    private @Nullable ZoneReport published;
    private long publishedNs;

    TopologyReport(ApiServer api, NodePatcher node, String name) {
        this.api = api;
        this.node = node;
        this.name = name;
    }

    void publish(ZoneReport topology, long nowNs) {
        if (!topology.equals(published) || nowNs - publishedNs > RENEWAL_NS) {
            Instant expiry = Instant.now().plus(VALIDITY).truncatedTo(ChronoUnit.SECONDS);
            api.keep(NrtCodec.PATH, node.own(NrtCodec.write(name, topology, expiry)))
                    .require("publish the NodeResourceTopology");
            published = topology;
            publishedNs = nowNs;
        }
    }
}
