package io.ullage.kubeclient;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.Throwables;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import io.ullage.core.failure.Failure;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** The objects of one kind, as they change. It keeps only their names, since a cluster's pods would fill the heap. */
public final class Watch implements AutoCloseable {
    /** With a limit the first list is a consistent one, and not the cache of whichever API server answers. */
    private static final long PAGE = 250;

    /**
     * As one of the fields that an object must have, it keeps the watch to that namespace, and so needs only a Role.
     */
    public static final String NAMESPACE = "metadata.namespace";

    /**
     * @param with the fields that an object must have
     * @param without the values that its fields must not have
     */
    public record Kind(
            String group,
            String version,
            String plural,
            boolean namespaced,
            Map<String, String> with,
            Map<String, List<String>> without) {
        public static Kind named(String namespace, String plural, String name) {
            return new Kind("", "v1", plural, true, Map.of(NAMESPACE, namespace, "metadata.name", name), Map.of());
        }

        public static Kind ofCluster(String group, String version, String plural, Map<String, String> with) {
            return new Kind(group, version, plural, false, with, Map.of());
        }
    }

    /** Is called for one object at a time. */
    public interface Listener {
        void changed(JsonNode object);

        /** It has been deleted, or no longer has the fields that are asked for. */
        void gone(String uid, String name);
    }

    private final SharedIndexInformer<GenericKubernetesResource> informer;
    private final CompletableFuture<Void> synced = new CompletableFuture<>();

    @SuppressWarnings("FutureReturnValueIgnored") // The handler gets each failure, and it never gives up.
    Watch(KubernetesClient client, Kind kind, Listener listener, Consumer<Throwable> errors) {
        var resources = client.genericKubernetesResources(new ResourceDefinitionContext.Builder()
                .withGroup(kind.group())
                .withVersion(kind.version())
                .withPlural(kind.plural())
                .withKind(kind.plural())
                .withNamespaced(kind.namespaced())
                .build());
        String namespace = kind.with().get(NAMESPACE);
        var filter = (namespace == null ? resources.inAnyNamespace() : resources.inNamespace(namespace))
                .withNewFilter()
                .withFields(kind.with());
        kind.without().forEach((field, values) -> values.forEach(value -> filter.withoutField(field, value)));
        informer = filter.endFilter()
                .withLimit(PAGE)
                .runnableInformer(0)
                .itemStore(new NameStore())
                .removeNamespaceIndex()
                .exceptionHandler((started, error) -> {
                    errors.accept(Failure.failed(
                            "cannot watch " + kind.plural() + ": " + Failure.describe(Throwables.getRootCause(error))));
                    return true;
                })
                .addEventHandler(new Handler(listener, errors, synced));
        informer.start();
    }

    /** Completes once the listener has been given every object that there was at the start. */
    public CompletableFuture<Void> synced() {
        return synced;
    }

    private record Handler(Listener listener, Consumer<Throwable> errors, CompletableFuture<Void> synced)
            implements ResourceEventHandler<GenericKubernetesResource> {

        @Override
        public void onList(String resourceVersion, boolean remainedEmpty) {
            synced.complete(null);
        }

        @Override
        public void onAdd(GenericKubernetesResource resource) {
            ObjectMeta meta = resource.getMetadata();
            ObjectNode object = ApiServer.JSON.valueToTree(resource.getAdditionalProperties());
            object.putObject("metadata")
                    .put("name", meta.getName())
                    .put("namespace", meta.getNamespace())
                    .put("uid", meta.getUid())
                    .put("resourceVersion", meta.getResourceVersion())
                    .set("annotations", ApiServer.JSON.valueToTree(meta.getAnnotations()));
            if (meta.getNamespace() == null) { // Nothing goes by the labels of pods, which are many.
                object.withObjectProperty("metadata").set("labels", ApiServer.JSON.valueToTree(meta.getLabels()));
            }
            try {
                listener.changed(object);
            } catch (RuntimeException e) {
                errors.accept(Failure.failed("cannot take in " + meta.getName() + ": " + Failure.describe(e)));
            }
        }

        @Override
        public void onUpdate(GenericKubernetesResource earlier, GenericKubernetesResource resource) {
            onAdd(resource);
        }

        @Override
        public void onDelete(GenericKubernetesResource resource, boolean missed) {
            listener.gone(
                    resource.getMetadata().getUid(), resource.getMetadata().getName());
        }
    }

    @Override
    public void close() {
        informer.close();
    }
}
