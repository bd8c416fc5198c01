package io.ullage.core.settings;

/**
 * Where a kubelet and its runtime are found.
 *
 * @param taints whether a node under pressure is tainted
 */
public record KubernetesSettings(String kubeletDir, String nriSocket, boolean taints) {
    public static final KubernetesSettings DEFAULTS =
            new KubernetesSettings("/var/lib/kubelet", "/var/run/nri/nri.sock", false);
}
