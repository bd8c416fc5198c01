package io.ullage.scheduler;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.core.workload.Pod;
import io.ullage.kubeclient.ApiServer;
import java.time.Instant;

/** Writes a timestamp into a pod's annotation, only so that the pod changes. */
final class PodToucher {
    private PodToucher() {}

    /** The uid cannot be changed, so naming it keeps the patch off a later pod of the same name. */
    static ApiServer.Reply touch(ApiServer api, Pod pod, String annotation) {
        ObjectNode patch = ApiServer.object();
        patch.putObject("metadata")
                .put("uid", pod.uid())
                .putObject("annotations")
                .put(annotation, Instant.now().toString());
        return api.merge(ApiServer.podPath(pod.namespace(), pod.name()), patch);
    }
}
