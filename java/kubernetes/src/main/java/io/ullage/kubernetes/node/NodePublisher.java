package io.ullage.kubernetes.node;

import io.grpc.BindableService;
import io.ullage.agent.AgentContext;
import io.ullage.agent.conductor.Snapshot;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.agent.threads.ThreadedRuntime;
import io.ullage.agent.transport.KubeletPluginServer;
import io.ullage.api.kubelet.registry.RegistryWire;
import io.ullage.core.advisor.AdvisorCycle;
import io.ullage.core.advisor.CycleResult;
import io.ullage.core.advisor.Headroom;
import io.ullage.core.eviction.EvictionDecision;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Resources;
import io.ullage.core.zones.ZoneReport;
import io.ullage.formats.kubernetes.NrtCodec;
import io.ullage.kubeclient.ApiServer;
import io.ullage.kubernetes.bandwidth.BandwidthPlugin;
import io.ullage.kubernetes.dra.CpuDraDriver;
import io.ullage.kubernetes.dra.CpuResourceSlices;
import io.ullage.kubernetes.pods.PodEvents;
import io.ullage.kubernetes.pods.PodReconciler;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.ToLongFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.agrona.CloseHelper;

/**
 * All that the agent says of its node, to the API server and to the kubelet. It may block, and holds up nothing else.
 */
public final class NodePublisher implements AutoCloseable {
    private static final long PERIOD_NS = TimeUnit.MILLISECONDS.toNanos(500);
    private static final long REST_NS = TimeUnit.SECONDS.toNanos(5);
    private static final long ASK_AGAIN_NS = TimeUnit.HOURS.toNanos(6);

    private final Deque<AutoCloseable> parts = new ConcurrentLinkedDeque<>();
    private final ApiServer api;
    private final AgentContext agent;
    private final PodReconciler reconciler;
    private final Path registry;
    private final NodePatcher node;
    private final TopologyReport report;
    private final CpuResourceSlices slices;
    private final CpuDraDriver driver;
    private final PodEvents podEvents;
    private final BooleanSupplier knowsPods;
    private final UnaryOperator<ZoneReport> withKubeletAllocations;
    private final Map<String, Long> failedNs = new HashMap<>();
    private final Set<String> registered = new HashSet<>();
    private final DutyCycle thread;
    private long askedForClaimsNs = System.nanoTime() - ASK_AGAIN_NS;

    public NodePublisher(
            ApiServer api,
            AgentContext agent,
            PodReconciler reconciler,
            NodePatcher node,
            String name,
            BooleanSupplier knowsPods,
            UnaryOperator<ZoneReport> withKubeletAllocations) {
        this.api = api;
        this.agent = agent;
        this.reconciler = reconciler;
        this.knowsPods = knowsPods;
        this.withKubeletAllocations = withKubeletAllocations;
        registry = Path.of(agent.snapshot().settings().kubernetes().kubeletDir(), "plugins_registry");
        this.node = node;
        report = new TopologyReport(api, node, name);
        slices = new CpuResourceSlices(api, node::own, name);
        driver = own(new CpuDraDriver(api, reconciler, agent.conductor()));
        podEvents = own(new PodEvents(api, agent, reconciler, name));
        thread = ThreadedRuntime.INSTANCE.dutyCycle("publisher", this::step, agent.events()::addFailure);
        thread.start();
    }

    private <T extends AutoCloseable> T own(T part) {
        parts.push(part);
        return part;
    }

    private long step(long nowNs) {
        Snapshot snapshot = agent.snapshot();
        attempt("plugins", nowNs, () -> register(snapshot));
        // Until the pods are known, any amount could be wrong.
        if (node.isKnown() && knowsPods.getAsBoolean()) {
            attempt("topology", nowNs, () -> {
                ZoneReport own = NrtCodec.describe(snapshot.node(), snapshot.allocations());
                report.publish(withKubeletAllocations.apply(own), nowNs);
            });
            if (registered.contains(CpuResourceSlices.DRIVER)) {
                attempt("claims", nowNs, () -> reconciler.withOpenClaims().forEach(driver::pin));
                attempt("slices", nowNs, () -> slices.publish(snapshot));
            }
            agent.advisor().latest().ifPresent(round -> {
                attempt("resources", nowNs, () -> advertise(snapshot, round, nowNs));
                attempt(
                        "taints",
                        nowNs,
                        () -> node.taint(round.decision().reports().stream()
                                .filter(each -> each.condition()
                                        && snapshot.settings().kubernetes().taints())
                                .map(EvictionDecision.Report::strategy)
                                .collect(Collectors.toSet())));
            });
            podEvents.watchSqueeze(nowNs);
        }
        return nowNs + PERIOD_NS;
    }

    /** What has failed rests for a while, so that a thousand nodes do not hammer an API server that is in trouble. */
    private void attempt(String what, long nowNs, Runnable work) {
        if (nowNs - failedNs.getOrDefault(what, nowNs - REST_NS) >= REST_NS) {
            try {
                work.run();
            } catch (RuntimeException e) {
                failedNs.put(what, System.nanoTime());
                agent.events().addFailure(e);
            }
        }
    }

    private void advertise(Snapshot snapshot, CycleResult round, long nowNs) {
        List<PodResources> demands =
                reconciler.fromApi().stream().map(pod -> pod.pod().resources()).toList();
        ToLongFunction<String> promised = resource ->
                demands.stream().mapToLong(demand -> demand.request(resource)).sum();
        boolean isStale =
                System.currentTimeMillis() - round.sample().unixMs() > 3 * AdvisorCycle.maxAgeMs(snapshot.settings());
        node.advertise(
                snapshot.paused() || isStale
                        ? new Headroom(0, 0)
                        : round.advice().headroom(),
                new Headroom(
                        promised.applyAsLong(Resources.RECLAIMED_CPU),
                        promised.applyAsLong(Resources.RECLAIMED_MEMORY)),
                nowNs);
    }

    /** A plugin appears once it has something to offer. */
    private void register(Snapshot snapshot) {
        if (!registered.contains(Resources.BANDWIDTH) && BandwidthPlugin.hasAnythingToOffer(snapshot)) {
            register(
                    "ullage-bandwidth.sock",
                    KubeletPluginServer.info("DevicePlugin", Resources.BANDWIDTH, "v1beta1"),
                    new BandwidthPlugin(agent.conductor()));
        }
        if (!registered.contains(CpuResourceSlices.DRIVER)
                && snapshot.settings().placement().staticCpus()
                && servesClaims()) {
            register(
                    "ullage-cpu.sock",
                    KubeletPluginServer.info("DRAPlugin", CpuResourceSlices.DRIVER, "v1.DRAPlugin"),
                    driver);
            own(api.watch(slices.kind(), slices, agent.events()::addFailure));
        }
    }

    /** A cluster that is upgraded gains them, so it is asked again now and then. */
    private boolean servesClaims() {
        if (System.nanoTime() - askedForClaimsNs < ASK_AGAIN_NS) {
            return false;
        }
        ApiServer.Reply reply = api.get(CpuResourceSlices.API);
        if (reply.isGone()) {
            askedForClaimsNs = System.nanoTime();
            agent.events()
                    .add(Event.Kind.OFFERED, null, "no CPUs are offered through DRA, which needs Kubernetes 1.34");
            return false;
        }
        reply.require("ask whether the cluster has DRA");
        return true;
    }

    private void register(String socket, RegistryWire.PluginInfo info, BindableService service) {
        try {
            own(new KubeletPluginServer(agent.transport(), registry.resolve(socket), info, service, agent.events()));
            registered.add(info.getName());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The report stays, and goes stale: without one, the scheduler would take the node for one that fits anything. */
    @Override
    public void close() {
        thread.close();
        agent.events().attempt(node::clear);
        CloseHelper.closeAll(parts);
    }
}
