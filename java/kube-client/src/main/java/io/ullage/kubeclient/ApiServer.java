package io.ullage.kubeclient;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.http.HttpRequest;
import io.fabric8.kubernetes.client.http.HttpResponse;
import io.fabric8.kubernetes.client.okhttp.OkHttpClientFactory;
import io.ullage.core.failure.Failure;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import okhttp3.OkHttpClient;
import org.jspecify.annotations.Nullable;

/** Calls to the API server, in plain JSON. Each blocks, is made once, and gives a reply even if none came. */
public final class ApiServer implements AutoCloseable {
    static final ObjectMapper JSON = new ObjectMapper();

    private static final int TIMEOUT_S = 20;
    private static final String PLAIN = "application/json";

    /** A connection that has not answered one ping by the next is replaced. */
    private static final Duration PING_INTERVAL = Duration.ofSeconds(15);

    /** Whoever calls knows whether it is safe to try again. */
    private static final class WithoutRetries extends OkHttpClientFactory {
        @Override
        protected void additionalConfig(OkHttpClient.Builder builder) {
            builder.retryOnConnectionFailure(false);
        }
    }

    /** @param status 0 if no answer came, so that the call may or may not have had its effect */
    public record Reply(int status, JsonNode body) {
        public boolean isOk() {
            return status >= 200 && status < 300;
        }

        public boolean isGone() {
            return status == 404;
        }

        public String message() {
            return body.path("message").asText("status " + status);
        }

        /** @param action what was tried, as in "patch the node" */
        public JsonNode require(String action) {
            if (!isOk()) {
                throw Failure.failed(
                        "cannot " + action + ": " + message() + (status == 403 ? "; check the agent's RBAC" : ""));
            }
            return body;
        }
    }

    private final KubernetesClient client;

    /** @param kubeconfig null for the pod's service account, or else for what kubectl would use */
    public ApiServer(@Nullable Path kubeconfig) {
        if (kubeconfig != null && !Files.isReadable(kubeconfig)) {
            throw Failure.badInput("cannot read " + kubeconfig + "; check --kubeconfig");
        }
        try {
            Config config =
                    kubeconfig == null ? Config.autoConfigure(null) : Config.fromKubeconfig(kubeconfig.toFile());
            config.setRequestRetryBackoffLimit(0);
            config.setWebsocketPingInterval(PING_INTERVAL.toMillis());
            client = new KubernetesClientBuilder()
                    .withConfig(config)
                    .withHttpClientFactory(new WithoutRetries())
                    .build();
            // The library would make typed objects of these, at several times the cost, only to convert them back.
            for (String kind : List.of("Pod", "Node")) {
                client.getKubernetesSerialization()
                        .registerKubernetesResource("v1", kind, GenericKubernetesResource.class);
            }
        } catch (RuntimeException e) {
            throw new Failure(
                    Failure.Kind.BAD_INPUT,
                    "cannot use the kubeconfig (" + Failure.describe(e) + "); check --kubeconfig",
                    e);
        }
    }

    public static ObjectNode object() {
        return JSON.createObjectNode();
    }

    public static String podPath(String namespace, String name) {
        return "/api/v1/namespaces/" + namespace + "/pods/" + name;
    }

    public Reply get(String path) {
        return send("GET", path, PLAIN, null);
    }

    public Reply post(String path, JsonNode body) {
        return send("POST", path, PLAIN, body);
    }

    /** A JSON merge patch: a list is replaced whole, and null removes a member. */
    public Reply merge(String path, JsonNode patch) {
        return send("PATCH", path, "application/merge-patch+json", patch);
    }

    /** The same, but that the API server matches containers and the like by their names. */
    public Reply mergeByName(String path, JsonNode patch) {
        return send("PATCH", path, "application/strategic-merge-patch+json", patch);
    }

    /** Makes the object, or brings it up to date. */
    public Reply keep(String collection, JsonNode object) {
        Reply patched =
                merge(collection + "/" + object.path("metadata").path("name").asText(), object);
        return patched.isGone() ? post(collection, object) : patched;
    }

    public Reply delete(String path) {
        return send("DELETE", path, PLAIN, null);
    }

    public Reply delete(String path, JsonNode options) {
        return send("DELETE", path, PLAIN, options);
    }

    private Reply send(String method, String path, String type, @Nullable JsonNode body) {
        HttpRequest.Builder request = client.getHttpClient()
                .newHttpRequestBuilder()
                .uri(client.getMasterUrl().toString().replaceFirst("/$", "") + path)
                .timeout(TIMEOUT_S, TimeUnit.SECONDS)
                .method(method, type, body == null ? null : body.toString());
        try {
            HttpResponse<byte[]> response = client.getHttpClient()
                    .sendAsync(request.build(), byte[].class)
                    .orTimeout(2 * TIMEOUT_S, TimeUnit.SECONDS)
                    .join();
            return new Reply(response.code(), JSON.readTree(Objects.requireNonNullElse(response.body(), new byte[0])));
        } catch (CompletionException | IOException e) {
            return new Reply(0, object().put("message", "the API server did not answer (" + Failure.describe(e) + ")"));
        }
    }

    /** Follows the objects of a kind until it is closed, through any outage. */
    public Watch watch(Watch.Kind kind, Watch.Listener listener, Consumer<Throwable> errors) {
        return new Watch(client, kind, listener, errors);
    }

    KubernetesClient client() {
        return client;
    }

    @Override
    public void close() {
        client.close();
    }
}
