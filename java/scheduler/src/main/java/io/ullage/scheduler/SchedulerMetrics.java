package io.ullage.scheduler;

import com.fasterxml.jackson.databind.JsonNode;
import io.prometheus.metrics.core.metrics.GaugeWithCallback;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.ullage.kubeclient.JsonServer;
import io.ullage.scheduler.cache.NodeCache;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import java.util.function.UnaryOperator;

/** What the extender exports. */
final class SchedulerMetrics {
    private final PrometheusRegistry registry = new PrometheusRegistry();
    private final Histogram requests = Histogram.builder()
            .name("ullage_scheduler_request_seconds")
            .help("The time that a verb took.")
            .labelNames("verb", "outcome")
            .classicOnly()
            .classicUpperBounds(0.001, 0.005, 0.02, 0.1, 0.5, 2)
            .withoutExemplars()
            .register(registry);

    SchedulerMetrics(ClusterCache cluster, UnschedulablePods waiting, Binder binder, BooleanSupplier active) {
        gauge(
                "active",
                "1 while this replica holds the Lease and has filled its cache.",
                () -> active.getAsBoolean() ? 1 : 0);
        gauge("nodes", "The nodes that have a report or a pod.", () -> cluster.count(any -> true));
        gauge(
                "unusable_reports",
                "The nodes whose report is malformed or stale.",
                () -> cluster.count(NodeCache::hasDefect));
        gauge(
                "dirty_nodes",
                "The nodes that wait for a report with the right fingerprint.",
                () -> cluster.count(NodeCache::isDirty));
        gauge("waiting_pods", "The pods that fitted nowhere.", waiting::size);
        gauge(
                "unanswered_binds",
                "The reservations that are kept because their Binding had no answer.",
                binder::unconfirmed);
    }

    private void gauge(String name, String help, LongSupplier value) {
        GaugeWithCallback.builder()
                .name("ullage_scheduler_" + name)
                .help(help)
                .callback(out -> out.call((double) value.getAsLong()))
                .register(registry);
    }

    UnaryOperator<JsonNode> timed(String name, UnaryOperator<JsonNode> verb) {
        return request -> {
            long startNs = System.nanoTime();
            JsonNode reply = verb.apply(request);
            requests.labelValues(name, reply.path("Error").asText().isEmpty() ? "ok" : "error")
                    .observe((System.nanoTime() - startNs) / 1e9);
            return reply;
        };
    }

    JsonServer.Answer page() {
        var text = new ByteArrayOutputStream();
        try {
            PrometheusTextFormatWriter.create().write(text, registry.scrape());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return new JsonServer.Answer(200, PrometheusTextFormatWriter.CONTENT_TYPE, ByteBuffer.wrap(text.toByteArray()));
    }
}
