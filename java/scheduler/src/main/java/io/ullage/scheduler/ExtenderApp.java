package io.ullage.scheduler;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.Maps;
import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.zones.Scoring;
import io.ullage.formats.kubernetes.NrtCodec;
import io.ullage.formats.manifest.PodTemplate;
import io.ullage.kubeclient.ApiServer;
import io.ullage.kubeclient.Election;
import io.ullage.kubeclient.JsonServer;
import io.ullage.kubeclient.Watch;
import io.ullage.scheduler.cache.ZoneCache;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** A running extender. It answers for real only while it holds the Lease, and has rebuilt its cache since. */
public final class ExtenderApp implements AutoCloseable {
    private static final Watch.Kind BOUND_PODS = new Watch.Kind(
            "",
            "v1",
            "pods",
            true,
            Map.of(),
            Map.of("spec.nodeName", List.of(""), "status.phase", PodTemplate.ENDED_PHASES));

    /** @param resync between two looks for reports that are stale, or can now be believed */
    public record Options(
            @Nullable Path kubeconfig,
            JsonServer.Options server,
            ZoneCache.Kind cache,
            Scoring scoring,
            Duration resync,
            String leaseNamespace,
            String leaseName) {}

    private final ApiServer api;
    private final ClusterCache cluster;
    private final Extender extender;
    private final Binder binder;
    private final AssumedPods assumed;
    private final Consumer<String> log;
    private final JsonServer server;
    private final Election election;
    private final List<Watch> watches = new CopyOnWriteArrayList<>();
    private final ScheduledExecutorService chores = Executors.newScheduledThreadPool(2);
    private volatile boolean hasCache;

    /** @param onDeposed is run if the Lease is lost. The cache is void then, so the process should end */
    public ExtenderApp(Options options, Consumer<String> log, Runnable onDeposed) {
        this.log = log;
        requireSafe(options.server());
        api = new ApiServer(options.kubeconfig());
        cluster = new ClusterCache(options.cache(), log);
        extender = new Extender(cluster, options.scoring());
        assumed = new AssumedPods(api, cluster, Duration.ofSeconds(30));
        binder = new Binder(api, cluster, assumed);
        election = new Election(api, options.leaseNamespace(), options.leaseName(), System::nanoTime);
        Map<String, UnaryOperator<JsonNode>> verbs = Map.of(
                "filter",
                whileActive(extender::filter),
                "prioritize",
                extender::prioritize,
                "bind",
                whileActive(request -> extender.bind(request, binder, api)));
        var metrics = new SchedulerMetrics(cluster, extender.waiting(), binder, this::isActive);
        server = new JsonServer(
                options.server(),
                new JsonServer.Service(
                        Maps.toMap(verbs.keySet(), verb -> metrics.timed(verb, requireNonNull(verbs.get(verb)))),
                        () -> isActive() ? Optional.empty() : Optional.of("not the active replica"),
                        Map.of("metrics", metrics::page),
                        "set nodeCacheCapable: true"));
        log.accept("listening on " + options.server().listen() + ", and waiting for the Lease "
                + options.leaseNamespace() + "/" + options.leaseName());
        election.stand(() -> chores.execute(() -> takeOver(options.resync())), () -> {
            hasCache = false;
            onDeposed.run();
        });
    }

    private static void requireSafe(JsonServer.Options server) {
        if (server.clientCa() == null
                && (server.listen().isUnresolved()
                        || !server.listen().getAddress().isLoopbackAddress())) {
            throw Failure.badInput(
                    "whoever reaches the extender can bind pods; listen on 127.0.0.1, or give --tls-cert, --tls-key and --client-ca");
        }
    }

    private boolean isActive() {
        return hasCache && election.isHeld();
    }

    private UnaryOperator<JsonNode> whileActive(UnaryOperator<JsonNode> verb) {
        return request -> isActive()
                ? verb.apply(request)
                : Extender.error("this replica of the extender is not the active one yet");
    }

    /** The pods come first, so that a node's first report is checked against all of them. */
    private void takeOver(Duration resync) {
        follow(BOUND_PODS, cluster.pods());
        boolean onlyOld = api.get(NrtCodec.PATH + "?limit=1").isGone()
                && api.get("/apis/" + NrtCodec.GROUP + "/v1alpha1").isOk();
        follow(
                Watch.Kind.ofCluster(NrtCodec.GROUP, onlyOld ? "v1alpha1" : "v1alpha2", NrtCodec.PLURAL, Map.of()),
                cluster.topologies());
        hasCache = true;
        log.accept("active, with a cache of " + Amounts.count(cluster.count(any -> true), "node"));
        repeat(resync, cluster::resync);
        repeat(Duration.ofMillis(250), () -> {
            binder.settleUnconfirmed();
            assumed.check();
            extender.waiting().wake(cluster.takeRoomier(), api);
        });
    }

    private void follow(Watch.Kind kind, Watch.Listener listener) {
        Watch watch = api.watch(kind, listener, error -> log.accept(Failure.describe(error)));
        watches.add(watch);
        watch.synced().join();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The chores log their own failures.
    private void repeat(Duration period, Runnable chore) {
        Runnable logged = () -> {
            try {
                chore.run();
            } catch (RuntimeException e) {
                log.accept(Failure.describe(e));
            }
        };
        chores.scheduleWithFixedDelay(logged, period.toMillis(), period.toMillis(), TimeUnit.MILLISECONDS);
    }

    @Override
    public void close() {
        hasCache = false;
        server.close();
        chores.shutdownNow();
        watches.forEach(Watch::close);
        election.close();
        api.close();
    }
}
