package io.ullage.kubeclient;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Amounts;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import java.util.function.Supplier;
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

/** Answers the control plane's calls, which are POSTs of JSON, and the kubelet's probes. */
public final class JsonServer implements AutoCloseable {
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
        public Options {
            if ((certificate == null) != (key == null) || (clientCa != null && key == null)) {
                throw Failure.badInput("TLS needs both --tls-cert and --tls-key");
            }
        }
    }

    /**
     * What is served.
     *
     * @param unreadiness why it cannot answer yet, if it cannot
     * @param pages what else a GET gives, beside the probes
     * @param adviceIfTooLarge how a caller can make its requests smaller
     */
    public record Service(
            Map<String, UnaryOperator<JsonNode>> verbs,
            Supplier<Optional<String>> unreadiness,
            Map<String, Supplier<Answer>> pages,
            String adviceIfTooLarge) {}

    /** A reply, with its HTTP status and its content type. */
    public record Answer(int status, String type, ByteBuffer body) {
        static Answer of(int status, String text) {
            return new Answer(status, "text/plain; charset=utf-8", UTF_8.encode(text + "\n"));
        }
    }

    private final Server server = new Server(new QueuedThreadPool(MAX_THREADS, 4));
    private final Service service;

    public JsonServer(Options options, Service service) {
        this.service = service;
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
                    service.unreadiness().get().map(why -> Answer.of(503, why)).orElse(Answer.of(200, "ok"));
                default ->
                    service.pages().containsKey(name)
                            ? requireNonNull(service.pages().get(name)).get()
                            : call(name, request);
            };
            response.setStatus(answer.status());
            response.getHeaders().put(HttpHeader.CONTENT_TYPE, answer.type());
            response.write(true, answer.body(), callback);
            return true;
        }
    }

    private Answer call(String name, Request request) throws IOException {
        UnaryOperator<JsonNode> verb = service.verbs().get(name);
        if (verb == null
                || !VERBS.equals(request.getConnectionMetaData().getConnector().getName())) {
            return Answer.of(
                    404,
                    "there is no such route; the verbs are "
                            + String.join(", ", new TreeSet<>(service.verbs().keySet())) + ", on --listen");
        }
        if (!request.getMethod().equals("POST")) {
            return Answer.of(405, "a verb takes a POST of JSON");
        }

        byte[] body = Request.asInputStream(request).readNBytes(MAX_REQUEST_BYTES + 1);
        if (body.length > MAX_REQUEST_BYTES) {
            return Answer.of(
                    413,
                    "the request is above " + Amounts.bytes(MAX_REQUEST_BYTES) + "; " + service.adviceIfTooLarge());
        }
        try {
            JsonNode reply = verb.apply(JSON.readTree(body));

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
