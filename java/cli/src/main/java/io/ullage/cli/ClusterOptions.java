package io.ullage.cli;

import io.ullage.core.failure.Failure;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import java.nio.file.Path;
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

    String nodeName() {
        return Optional.ofNullable(nodeName)
                .or(() -> Optional.ofNullable(System.getenv("NODE_NAME")))
                .or(() -> KernelFiles.read(Procfs.ROOT.resolve("sys/kernel/hostname"))
                        .map(name -> name.toLowerCase(Locale.ROOT)))
                .orElse("");
    }

    void requireConsistent() {
        if (!enabled && (kubeconfig != null || nodeName != null)) {
            throw Failure.badInput("--kubeconfig and --node-name go with --kubernetes; add that");
        }
    }
}
