package io.ullage.cli;

import io.ullage.cli.output.Terminal;
import io.ullage.core.failure.Failure;
import io.ullage.core.workload.Pod;
import io.ullage.core.zones.Scoring;
import io.ullage.formats.yaml.Scalars;
import io.ullage.kubeclient.JsonServer;
import io.ullage.scheduler.ExtenderApp;
import io.ullage.scheduler.cache.ZoneCache;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(description = "Run the NUMA-aware extender for a stock kube-scheduler.")
final class SchedulerCommand extends Subcommand {
    @Option(
            names = "--kubeconfig",
            paramLabel = "FILE",
            description = "The cluster (default: the pod's own, or kubectl's).")
    private @Nullable Path kubeconfig;

    @Option(
            names = "--listen",
            paramLabel = "HOST:PORT",
            description = "Loopback, unless --client-ca is given (default: 127.0.0.1:9878).")
    private String listen = "127.0.0.1:9878";

    @Option(
            names = "--metrics",
            paramLabel = "HOST:PORT|off",
            description = "A second address, for metrics and probes alone.")
    private String metrics = "off";

    @Option(names = "--tls-cert", paramLabel = "FILE", description = "The server's certificate, in PEM.")
    private @Nullable Path certificate;

    @Option(names = "--tls-key", paramLabel = "FILE", description = "Its key.")
    private @Nullable Path key;

    @Option(
            names = "--client-ca",
            paramLabel = "FILE",
            description = "Serve only clients with a certificate of this authority.")
    private @Nullable Path clientCa;

    @Option(
            names = "--cache",
            paramLabel = "NAME",
            description = "exact (the default), over-reserve, discard-reserved or passthrough.")
    private String cache = "exact";

    @Option(
            names = "--scoring",
            paramLabel = "NAME",
            description = "least-allocated (the default), most-allocated, balanced-allocation or least-numa-nodes.")
    private String strategy = "least-allocated";

    @Option(
            names = "--weight",
            paramLabel = "RESOURCE=N",
            description = "A resource's weight in the first two (default: 1).")
    private Map<String, Integer> weights = Map.of();

    @Option(
            names = "--resync",
            paramLabel = "D",
            description = "How often fingerprints and staleness are checked (default: 5s).")
    private String resync = "5s";

    @Option(
            names = "--lease",
            paramLabel = "NAMESPACE/NAME",
            description = "The Lease of the active replica (default: kube-system/ullage-scheduler).")
    private String lease = "kube-system/ullage-scheduler";

    @Override
    public Integer call() {
        String[] leaseName = lease.split("/", -1);
        if (leaseName.length != 2 || weights.values().stream().anyMatch(weight -> weight < 1 || weight > 100)) {
            throw Failure.badInput("give NAMESPACE/NAME for --lease, and 1 to 100 for each --weight");
        }
        var options = new ExtenderApp.Options(
                kubeconfig,
                new JsonServer.Options(
                        Addresses.parse("--listen", listen), Addresses.ofMetrics(metrics), certificate, key, clientCa),
                Scalars.oneOf(ZoneCache.Kind.values()).apply(cache),
                new Scoring(Scalars.oneOf(Scoring.Strategy.values()).apply(strategy), weights),
                Scalars.duration(resync, "100ms", "10m"),
                Pod.requireName("namespace", leaseName[0], 63),
                Pod.requireName("name", leaseName[1], 253));
        var status = new CompletableFuture<Integer>();
        PosixSignals.onStop(() -> status.complete(0));
        var scheduler = new ExtenderApp(options, Terminal::warn, () -> status.complete(1));
        try (scheduler) {
            if (status.join() != 0) {
                throw Failure.failed("the Lease was lost, so the cache can no longer be trusted; start it again");
            }
        }
        return 0;
    }
}
