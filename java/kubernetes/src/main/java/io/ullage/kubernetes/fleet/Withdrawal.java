package io.ullage.kubernetes.fleet;

import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Resources;
import io.ullage.formats.kubernetes.AgentLease;
import io.ullage.formats.kubernetes.NrtCodec;
import io.ullage.kubeclient.ApiServer;
import io.ullage.kubernetes.dra.CpuResourceSlices;
import io.ullage.kubernetes.node.NodePatcher;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Takes back what an agent, living or dead, has published about its node. */
public final class Withdrawal {
    private Withdrawal() {}

    /** @param namespace where the agent's Lease is; null if it had none */
    public static void withdrawAll(@Nullable Path kubeconfig, String name, @Nullable String namespace) {
        try (var api = new ApiServer(kubeconfig)) {
            var node = new NodePatcher(api, Pod.requireName("node name", name, 253));
            if (namespace != null) {
                delete(api, AgentLease.collectionIn(namespace) + "/" + name, "Lease");
            }
            withdrawOffers(api, node, name);
            node.removeConditions();
        }
    }

    /** Leaves only what an observer publishes. */
    static void withdrawOffers(ApiServer api, NodePatcher node, String name) {
        node.clear();
        node.withdraw(Resources.BANDWIDTH);
        CpuResourceSlices.withdraw(api, name);
        delete(api, NrtCodec.PATH + "/" + name, "NodeResourceTopology");
    }

    private static void delete(ApiServer api, String path, String kind) {
        ApiServer.Reply reply = api.delete(path);
        if (!reply.isGone()) {
            reply.require("delete the " + kind);
        }
    }
}
