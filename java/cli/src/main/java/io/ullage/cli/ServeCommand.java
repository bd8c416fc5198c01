package io.ullage.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ullage.agent.NodeAgent;
import io.ullage.agent.threads.Worker;
import io.ullage.cli.output.EventView;
import io.ullage.cli.output.Terminal;
import io.ullage.core.failure.Failure;
import io.ullage.linux.backend.Sites;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(description = "Run the agent. Its socket appears when it is ready; SIGHUP reloads the configuration.")
final class ServeCommand implements Callable<Integer> {
    private static final String DEFAULT_METRICS = "127.0.0.1:9877";

    private final Globals globals;

    @Option(
            names = "--cgroup-root",
            paramLabel = "NAME",
            description =
                    "The name of the two cgroup trees (default: ullage), or an absolute cgroup path or self to put them beneath.")
    private String cgroupRoot = Sites.DEFAULT_ROOT;

    @Option(names = "--observe", description = "Decide and report, but change nothing.")
    private boolean observe;

    @Option(
            names = "--metrics",
            paramLabel = "HOST:PORT|off",
            description = "Where to serve Prometheus metrics (default: " + DEFAULT_METRICS + ").")
    private @Nullable String metrics;

    /** So that an agent started by the demo or a test cannot outlive it. */
    @Option(names = "--until-stdin-closes", hidden = true)
    private boolean untilStdinCloses;

    ServeCommand(Globals globals) {
        this.globals = globals;
    }

    @Override
    public Integer call() throws IOException, InterruptedException {
        var stop = new CountDownLatch(1);
        var started = new CompletableFuture<NodeAgent>();
        PosixSignals.onStop(stop::countDown);
        PosixSignals.onHangUp(() -> started.join().reload(globals::settings));
        Sites.requireValid(cgroupRoot);
        var options = new NodeAgent.Options(
                globals.stateDir(),
                globals.runDir(),
                cgroupRoot,
                observe,
                address(Objects.requireNonNullElse(metrics, DEFAULT_METRICS)),
                metrics == null,
                List.of());
        try (NodeAgent agent = NodeAgent.start(
                options,
                globals.settings(),
                Terminal::tell,
                event -> System.err.print(EventView.of(event).line()))) {
            started.complete(agent);
            if (untilStdinCloses) {
                Worker.startDaemon(() -> {
                    new BufferedReader(new InputStreamReader(System.in, UTF_8))
                            .lines()
                            .forEach(ignored -> {});
                    stop.countDown();
                });
            }
            stop.await();
        }
        return 0;
    }

    private static @Nullable InetSocketAddress address(String text) {
        if (text.equals("off")) {
            return null;
        }
        Matcher parts = Pattern.compile("(.*):(\\d{1,5})").matcher(text);
        if (!parts.matches() || Integer.parseInt(parts.group(2)) > 65_535) {
            throw Failure.badInput("--metrics '" + text + "' is not an address; give HOST:PORT, such as "
                    + DEFAULT_METRICS + ", or off");
        }
        return new InetSocketAddress(
                parts.group(1).isEmpty() ? "127.0.0.1" : parts.group(1), Integer.parseInt(parts.group(2)));
    }
}
