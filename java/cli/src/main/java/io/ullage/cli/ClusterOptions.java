package io.ullage.cli;

import io.ullage.core.failure.Failure;
import io.ullage.core.workload.Pod;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** How a command on a node reaches its cluster. */
final class ClusterOptions {
    @Option(names = "--kubernetes", description = "This is a Kubernetes node, with a stock kubelet.")
    boolean enabled;

    @Option(
            names = "--kubeconfig",
            paramLabel = "FILE",
            description = "The cluster (default: the pod's own, or kubectl's).")
    @Nullable
    Path kubeconfig;

    @Option(
            names = "--node-name",
            paramLabel = "NAME",
            description = "This node (default: NODE_NAME, or the host's name).")
    private @Nullable String nodeName;

    @Option(
            names = "--settings-map",
            paramLabel = "NAMESPACE/NAME",
            description = "The chart's ConfigMap, which holds the settings of each pool of nodes.")
    private @Nullable String settingsMap;

    /** Returns its namespace and its name. */
    Optional<List<String>> settingsMap() {
        return Optional.ofNullable(settingsMap).map(given -> {
            String[] parts = given.split("/", -1);
            if (parts.length != 2) {
                throw Failure.badInput("--settings-map '" + given + "' will not do; give NAMESPACE/NAME");
            }
            return List.of(Pod.requireName("namespace", parts[0], 63), Pod.requireName("name", parts[1], 253));
        });
    }

    String nodeName() {
        return Optional.ofNullable(nodeName)
                .or(() -> Optional.ofNullable(System.getenv("NODE_NAME")))
                .or(() -> KernelFiles.read(Procfs.ROOT.resolve("sys/kernel/hostname"))
                        .map(name -> name.toLowerCase(Locale.ROOT)))
                .orElse("");
    }

    void requireConsistent() {
        if (!enabled && (kubeconfig != null || nodeName != null || settingsMap != null)) {
            throw Failure.badInput("--kubeconfig, --node-name and --settings-map go with --kubernetes; add that");
        }
    }
}
