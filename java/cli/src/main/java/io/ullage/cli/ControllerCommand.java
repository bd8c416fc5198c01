package io.ullage.cli;

import io.ullage.cli.output.Terminal;
import io.ullage.core.workload.Pod;
import io.ullage.kubeclient.JsonServer;
import io.ullage.kubernetes.controller.ControllerApp;
import java.nio.file.Path;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(hidden = true, description = "Run the chart's webhook, and mark the nodes whose agents have died.")
final class ControllerCommand extends Subcommand {
    @Option(names = "--kubeconfig")
    private @Nullable Path kubeconfig;

    @Option(names = "--namespace", required = true)
    private String namespace;

    @Option(names = "--listen", required = true)
    private String listen;

    @Option(names = "--probes")
    private String probes = "off";

    @Option(names = "--tls-cert")
    private @Nullable Path certificate;

    @Option(names = "--tls-key")
    private @Nullable Path key;

    @Override
    public Integer call() throws InterruptedException {
        var stop = new CountDownLatch(1);
        PosixSignals.onStop(stop::countDown);
        var server = new JsonServer.Options(
                Addresses.parse("--listen", listen), Addresses.ofMetrics(probes), certificate, key, null);
        var controller =
                new ControllerApp(kubeconfig, Pod.requireName("namespace", namespace, 63), server, Terminal::warn);
        try (controller) {
            stop.await();
        }
        return 0;
    }
}
