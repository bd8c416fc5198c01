package io.ullage.agent.metrics;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** Serves {@code /metrics}, {@code /healthz} and {@code /readyz}. */
public final class MetricsServer implements AutoCloseable {
    private static final String TEXT = "text/plain; charset=utf-8";

    private final HttpServer server;
    private final ExecutorService handlers = Executors.newFixedThreadPool(2);

    /** Binds at once, so that a port in use is found before anything has been changed. */
    public MetricsServer(InetSocketAddress address) throws IOException {
        server = HttpServer.create(address, 16);
        server.setExecutor(handlers);
    }

    /** @param firstProblem what is wrong with the agent, if anything */
    public void start(Metrics metrics, Supplier<Optional<String>> firstProblem, BooleanSupplier isReady) {
        PrometheusTextFormatWriter writer = PrometheusTextFormatWriter.create();
        server.createContext("/metrics", exchange -> {
            try (exchange) {
                exchange.getResponseHeaders().set("Content-Type", writer.getContentType());
                exchange.sendResponseHeaders(200, 0);
                writer.write(exchange.getResponseBody(), metrics.registry().scrape());
            }
        });
        server.createContext("/healthz", exchange -> answer(exchange, firstProblem.get()));
        server.createContext(
                "/readyz",
                exchange -> answer(
                        exchange, isReady.getAsBoolean() ? firstProblem.get() : Optional.of("the socket is not up")));
        server.start();
    }

    private static void answer(HttpExchange exchange, Optional<String> problem) throws IOException {
        try (exchange) {
            byte[] body = (problem.orElse("ok") + "\n").getBytes(UTF_8);
            exchange.getResponseHeaders().set("Content-Type", TEXT);
            exchange.sendResponseHeaders(problem.isEmpty() ? 200 : 503, body.length);
            exchange.getResponseBody().write(body);
        }
    }

    @Override
    public void close() {
        server.stop(0);
        handlers.shutdownNow();
    }
}
