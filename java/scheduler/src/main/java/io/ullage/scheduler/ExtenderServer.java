package io.ullage.scheduler;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Amounts;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.UnaryOperator;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.component.LifeCycle;
import org.eclipse.jetty.util.thread.QueuedThreadPool;
import org.jspecify.annotations.Nullable;

/** The extender's HTTP server. */
public final class ExtenderServer implements AutoCloseable {
    /** Room for a list of 5,000 Nodes by name many times over, or of a few hundred in full. */
    private static final int MAX_REQUEST_BYTES = 8 << 20;

    private static final int MAX_THREADS = 64;
    private static final String VERBS = "verbs";
    private static final ObjectMapper JSON = new ObjectMapper();

    /**
     * @param probes where to serve the metrics and probes too, with no TLS and no verbs
     * @param clientCa null to ask for no client certificate
     */
    public record Options(
            InetSocketAddress listen,
            @Nullable InetSocketAddress probes,
            @Nullable Path certificate,
            @Nullable Path key,
            @Nullable Path clientCa) {
        void requireSafe() {
            if ((certificate == null) != (key == null) || (clientCa != null && key == null)) {
                throw Failure.badInput("TLS needs both --tls-cert and --tls-key");
            }
            if (clientCa == null
                    && (listen.isUnresolved() || !listen.getAddress().isLoopbackAddress())) {
                throw Failure.badInput(
                        "whoever reaches the extender can bind pods; listen on 127.0.0.1, or give --tls-cert, --tls-key and --client-ca");
            }
        }
    }

    private record Answer(int status, String type, ByteBuffer body) {
        static Answer of(int status, String text) {
            return new Answer(status, "text/plain; charset=utf-8", UTF_8.encode(text + "\n"));
        }
    }

    private final Server server = new Server(new QueuedThreadPool(MAX_THREADS, 4));
    private final Map<String, UnaryOperator<JsonNode>> verbs;
    private final BooleanSupplier isReady;
    private final SchedulerMetrics metrics;

    ExtenderServer(
            Options options,
            Map<String, UnaryOperator<JsonNode>> verbs,
            BooleanSupplier isReady,
            SchedulerMetrics metrics) {
        this.verbs = verbs;
        this.isReady = isReady;
        this.metrics = metrics;
        listen(
                        options.key() == null
                                ? new ServerConnector(server, 1, 1)
                                : new ServerConnector(server, 1, 1, Certificates.forServer(options)),
                        options.listen())
                .setName(VERBS);
        Optional.ofNullable(options.probes()).ifPresent(address -> listen(new ServerConnector(server, 1, 1), address));
        server.setHandler(new Routes());
        try {
            server.start();
        } catch (Exception e) {
            throw new Failure(Failure.Kind.FAILED, Failure.describe(e) + "; choose another address", e);
        }
    }

    private ServerConnector listen(ServerConnector connector, InetSocketAddress address) {
        connector.setHost(address.getHostString());
        connector.setPort(address.getPort());
        connector.setAcceptQueueSize(1024);
        server.addConnector(connector);
        return connector;
    }

    private final class Routes extends Handler.Abstract {
        @Override
        public boolean handle(Request request, Response response, Callback callback) throws IOException {
            String name = Request.getPathInContext(request).replaceFirst("^/", "");
            Answer answer = switch (name) {
                case "healthz" -> Answer.of(200, "ok");
                case "readyz" ->
                    isReady.getAsBoolean() ? Answer.of(200, "ok") : Answer.of(503, "not the active replica");
                case "metrics" ->
                    new Answer(200, PrometheusTextFormatWriter.CONTENT_TYPE, ByteBuffer.wrap(metrics.text()));
                default -> call(name, request);
            };
            response.setStatus(answer.status());
            response.getHeaders().put(HttpHeader.CONTENT_TYPE, answer.type());
            response.write(true, answer.body(), callback);
            return true;
        }
    }

    private Answer call(String name, Request request) throws IOException {
        UnaryOperator<JsonNode> verb = verbs.get(name);
        if (verb == null
                || !VERBS.equals(request.getConnectionMetaData().getConnector().getName())) {
            return Answer.of(404, "there is no such route; the verbs are filter, prioritize and bind, on --listen");
        }
        if (!request.getMethod().equals("POST")) {
            return Answer.of(405, "a verb takes a POST of JSON");
        }
        long startNs = System.nanoTime();
        byte[] body = Request.asInputStream(request).readNBytes(MAX_REQUEST_BYTES + 1);
        if (body.length > MAX_REQUEST_BYTES) {
            return Answer.of(
                    413, "the request is above " + Amounts.bytes(MAX_REQUEST_BYTES) + "; set nodeCacheCapable: true");
        }
        try {
            JsonNode reply = verb.apply(JSON.readTree(body));
            metrics.served(name, !reply.path("Error").asText().isEmpty(), System.nanoTime() - startNs);
            return new Answer(200, "application/json", ByteBuffer.wrap(JSON.writeValueAsBytes(reply)));
        } catch (JsonProcessingException e) {
            return Answer.of(400, "the request is not JSON: " + e.getOriginalMessage());
        } catch (Failure e) {
            return Answer.of(400, Failure.describe(e));
        }
    }

    @Override
    public void close() {
        LifeCycle.stop(server);
    }
}
