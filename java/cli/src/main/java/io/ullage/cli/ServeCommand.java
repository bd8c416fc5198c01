package io.ullage.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.ullage.agent.AgentSwitch;
import io.ullage.agent.Integration;
import io.ullage.agent.NodeAgent;
import io.ullage.agent.threads.Worker;
import io.ullage.cli.output.EventView;
import io.ullage.cli.output.Terminal;
import io.ullage.core.failure.Failure;
import io.ullage.core.settings.Settings;
import io.ullage.katalyst.KatalystIntegration;
import io.ullage.kubernetes.KubernetesIntegration;
import io.ullage.kubernetes.fleet.PoolFollower;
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
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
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
    public Integer call() throws InterruptedException {
        var stop = new CompletableFuture<Void>();
        var started = new CompletableFuture<AgentSwitch>();
        PosixSignals.onStop(() -> stop.complete(null));
        PosixSignals.onHangUp(() -> reload(started.join()));
        BackendFactory.requireValid(cgroupRoot);
        cluster.requireConsistent();
        LibraryLog.install();
        if (untilStdinCloses) {
            Worker.startDaemon(() -> {
                new BufferedReader(new InputStreamReader(System.in, UTF_8))
                        .lines()
                        .forEach(ignored -> {});
                stop.complete(null);
            });
        }
        try (KubernetesIntegration node = cluster.enabled
                        ? new KubernetesIntegration(cluster.kubeconfig, cluster.nodeName(), Terminal::warn)
                        : null;
                var agent = new AgentSwitch(
                        (settings, observing) -> start(node, settings, observing),
                        () -> stop.completeExceptionally(
                                Failure.failed("no agent could be started again; see the messages above")));
                PoolFollower pool = followPool(node, agent)) {
            if (pool == null) {
                agent.apply(settings(), observe);
            } else {
                await(CompletableFuture.anyOf(pool.started(), stop), () -> {});
            }
            started.complete(agent);
            SdNotify.sayReady();
            await(stop, () -> agent.withAgent(NodeAgent::reportHealth));
        }
        return 0;
    }

    private static void await(CompletableFuture<?> end, Runnable meanwhile) throws InterruptedException {
        while (true) {
            try {
                end.get(5, TimeUnit.SECONDS);
                return;
            } catch (TimeoutException notYet) {
                meanwhile.run();
            } catch (ExecutionException e) {
                throw (Failure) requireNonNull(e.getCause());
            }
        }
    }

    private @Nullable PoolFollower followPool(@Nullable KubernetesIntegration node, AgentSwitch agent) {
        List<String> map = cluster.settingsMap().orElse(null);
        return node == null || map == null
                ? null
                : node.followPool(
                        new PoolFollower.Options(
                                map.get(0), map.get(1), globals().stateDir(), observe),
                        agent);
    }

    private NodeAgent start(@Nullable KubernetesIntegration node, Settings settings, boolean observing)
            throws IOException {
        var options = new NodeAgent.Options(
                globals().stateDir(),
                globals().runDir(),
                cgroupRoot,
                observing,
                Addresses.ofMetrics(Objects.requireNonNullElse(metrics, DEFAULT_METRICS)),
                metrics == null,
                integrations(node, observing),
                new LaunchParser());
        // A write that is stuck in System.err would hold its lock, for which the JVM's exit waits.
        var echo = new PrintStream(new FileOutputStream(FileDescriptor.err), true, UTF_8);
        return NodeAgent.start(
                options,
                settings,
                Terminal::warn,
                event -> echo.print(EventView.of(event).line()));
    }

    /** The settings of a pool are followed all the time, and never come from the file. */
    private void reload(AgentSwitch agent) {
        if (cluster.settingsMap().isEmpty()) {
            agent.withAgent(running -> running.reload(this::settings));
        }
    }

    private Settings settings() {
        return cluster.enabled ? globals().settingsBesideKubelet() : globals().settings();
    }

    private List<Integration> integrations(@Nullable KubernetesIntegration node, boolean observing) {
        if (katalyst == null && katalystDir != null) {
            throw Failure.badInput("--katalyst-dir goes with --katalyst; add that");
        }
        List<Integration> integrations = new ArrayList<>();
        if (node != null) {
            integrations.add(node);
        }
        if (katalyst != null) {
            integrations.add(KatalystIntegration.of(katalyst, katalystDir, cluster.enabled, observing));
        }
        return integrations;
    }
}
