package io.ullage.kubeclient;

import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.informers.cache.ItemStore;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What an informer remembers of each object: enough to report its deletion, and no more. */
final class NameStore implements ItemStore<GenericKubernetesResource> {
    private record Known(String name, String resourceVersion) {}

    private final Map<String, Known> byUid = new ConcurrentHashMap<>();

    @Override
    public String getKey(GenericKubernetesResource object) {
        return object.getMetadata().getUid();
    }

    @Override
    public @Nullable GenericKubernetesResource put(String uid, GenericKubernetesResource object) {
        ObjectMeta meta = object.getMetadata();
        return restored(uid, byUid.put(uid, new Known(meta.getName(), meta.getResourceVersion())));
    }

    @Override
    public @Nullable GenericKubernetesResource remove(String uid) {
        return restored(uid, byUid.remove(uid));
    }

    @Override
    public @Nullable GenericKubernetesResource get(String uid) {
        return restored(uid, byUid.get(uid));
    }

    @Override
    public Stream<String> keySet() {
        return byUid.keySet().stream();
    }

    @Override
    public Stream<GenericKubernetesResource> values() {
        return keySet().flatMap(uid -> Stream.ofNullable(get(uid)));
    }

    @Override
    public int size() {
        return byUid.size();
    }

    @Override
    public boolean isFullState() {
        return false;
    }

    private static @Nullable GenericKubernetesResource restored(String uid, @Nullable Known known) {
        if (known == null) {
            return null;
        }
        var meta = new ObjectMeta();
        meta.setUid(uid);
        meta.setName(known.name());
        meta.setResourceVersion(known.resourceVersion());
        var object = new GenericKubernetesResource();
        object.setMetadata(meta);
        return object;
    }
}
