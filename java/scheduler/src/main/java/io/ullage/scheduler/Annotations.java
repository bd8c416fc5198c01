package io.ullage.scheduler;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.cluster.ApiServer;
import io.ullage.core.workload.Pod;
import java.time.Instant;

/** Changes to a pod that mean nothing but that it has changed. */
final class Annotations {
    private Annotations() {}

    /** The uid cannot be changed, so naming it keeps the patch off a successor. */
    static ApiServer.Reply touch(ApiServer api, Pod pod, String annotation) {
        ObjectNode patch = ApiServer.object();
        patch.putObject("metadata")
                .put("uid", pod.uid())
                .putObject("annotations")
                .put(annotation, Instant.now().toString());
        return api.merge(ApiServer.podPath(pod.namespace(), pod.name()), patch);
    }
}
