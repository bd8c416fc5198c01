package io.ullage.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ullage.agent.Integration;
import io.ullage.agent.NodeAgent;
import io.ullage.agent.threads.Worker;
import io.ullage.cli.output.EventView;
import io.ullage.cli.output.Terminal;
import io.ullage.core.failure.Failure;
import io.ullage.core.settings.Settings;
import io.ullage.katalyst.KatalystIntegration;
import io.ullage.kubernetes.KubernetesIntegration;
import io.ullage.linux.host.BackendFactory;
import io.ullage.linux.systemd.SdNotify;
import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(description = "Run the agent. Its socket appears when it is ready; SIGHUP reloads the configuration.")
final class ServeCommand extends Subcommand {
    private static final String DEFAULT_METRICS = "127.0.0.1:9877";

    @Option(
            names = "--cgroup-root",
            paramLabel = "NAME",
            description =
                    "The name of the two cgroup trees (default: ullage), or an absolute cgroup path or self to put them beneath.")
    private String cgroupRoot = BackendFactory.DEFAULT_ROOT;

    @Option(names = "--observe", description = "Decide and report, but change nothing.")
    private boolean observe;

    @Option(
            names = "--metrics",
            paramLabel = "HOST:PORT|off",
            description = "Where to serve Prometheus metrics (default: " + DEFAULT_METRICS + ").")
    private @Nullable String metrics;

    @Mixin
    private final ClusterOptions cluster = new ClusterOptions();

    @Option(
            names = "--katalyst",
            arity = "0..1",
            fallbackValue = "eviction,resources",
            paramLabel = "PIECES",
            description = "Serve Katalyst's sockets: any of eviction, resources and advisors (default: the first two).")
    private @Nullable String katalyst;

    @Option(names = "--katalyst-dir", paramLabel = "DIR", description = "One directory for all of those sockets.")
    private @Nullable Path katalystDir;

    /** So that an agent started by the demo or a test cannot outlive it. */
    @Option(names = "--until-stdin-closes", hidden = true)
    private boolean untilStdinCloses;

    @Override
    public Integer call() throws IOException, InterruptedException {
        var stop = new CountDownLatch(1);
        var started = new CompletableFuture<NodeAgent>();
        PosixSignals.onStop(stop::countDown);
        PosixSignals.onHangUp(() -> started.join().reload(this::settings));
        BackendFactory.requireValid(cgroupRoot);
        LibraryLog.install();
        var options = new NodeAgent.Options(
                globals().stateDir(),
                globals().runDir(),
                cgroupRoot,
                observe,
                Addresses.ofMetrics(Objects.requireNonNullElse(metrics, DEFAULT_METRICS)),
                metrics == null,
                integrations(),
                new LaunchParser());
        // A write that is stuck in System.err would hold its lock, for which the JVM's exit waits.
        var echo = new PrintStream(new FileOutputStream(FileDescriptor.err), true, UTF_8);
        try (NodeAgent agent = NodeAgent.start(
                options,
                settings(),
                Terminal::warn,
                event -> echo.print(EventView.of(event).line()))) {
            started.complete(agent);
            if (untilStdinCloses) {
                Worker.startDaemon(() -> {
                    new BufferedReader(new InputStreamReader(System.in, UTF_8))
                            .lines()
                            .forEach(ignored -> {});
                    stop.countDown();
                });
            }
            SdNotify.sayReady();
            while (!stop.await(5, TimeUnit.SECONDS)) {
                agent.reportHealth();
            }
        }
        return 0;
    }

    private Settings settings() {
        return cluster.enabled ? globals().settingsBesideKubelet() : globals().settings();
    }

    private List<Integration> integrations() {
        cluster.requireConsistent();
        if (katalyst == null && katalystDir != null) {
            throw Failure.badInput("--katalyst-dir goes with --katalyst; add that");
        }
        List<Integration> integrations = new ArrayList<>();
        if (katalyst != null) {
            integrations.add(KatalystIntegration.of(katalyst, katalystDir, cluster.enabled, observe));
        }
        if (cluster.enabled) {
            integrations.add(0, KubernetesIntegration.of(cluster.kubeconfig, cluster.nodeName()));
        }
        return integrations;
    }
}
