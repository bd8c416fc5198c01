package io.ullage.agent;

import static java.util.Objects.requireNonNull;

import io.ullage.agent.advice.Steward;
import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.conductor.ThreadCrew;
import io.ullage.agent.devices.DevicePlugins;
import io.ullage.agent.guard.Guard;
import io.ullage.agent.lifecycle.Actuator;
import io.ullage.agent.lifecycle.Evictor;
import io.ullage.agent.lifecycle.Restoration;
import io.ullage.agent.lifecycle.Survey;
import io.ullage.agent.metrics.Metrics;
import io.ullage.agent.metrics.MetricsServer;
import io.ullage.agent.rpc.AdviceHandler;
import io.ullage.agent.rpc.AgentSocket;
import io.ullage.agent.rpc.AllocationHandler;
import io.ullage.agent.rpc.CheckpointHandler;
import io.ullage.agent.rpc.EventHandler;
import io.ullage.agent.rpc.EvictionHandler;
import io.ullage.agent.rpc.RpcServer;
import io.ullage.agent.rpc.SampleHandler;
import io.ullage.agent.rpc.UnixTransport;
import io.ullage.agent.sampling.SampleTable;
import io.ullage.agent.sampling.SamplingLoop;
import io.ullage.agent.state.EventLog;
import io.ullage.agent.state.Ledger;
import io.ullage.agent.state.OwnedFolder;
import io.ullage.api.v1.AllocationServiceGrpc;
import io.ullage.api.v1.ListRequest;
import io.ullage.core.failure.Failure;
import io.ullage.core.node.Misfits;
import io.ullage.core.node.Node;
import io.ullage.core.settings.Settings;
import io.ullage.core.undo.Change;
import io.ullage.core.workload.Event;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.backend.ProcessBackend;
import io.ullage.linux.backend.Sites;
import io.ullage.linux.backend.Surroundings;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/** A running agent: its parts, started in the order in which they need each other and closed in the reverse. */
public final class NodeAgent implements AutoCloseable {
    private static final long GUARD_SILENCE_NS = TimeUnit.SECONDS.toNanos(5);

    /**
     * What is fixed for the agent's life.
     *
     * @param metrics where to serve them; null for nowhere
     * @param metricsOptional whether to carry on without them if that address is taken
     */
    public record Options(
            Path stateDir,
            Path runDir,
            String cgroupRoot,
            boolean observing,
            @Nullable InetSocketAddress metrics,
            boolean metricsOptional) {}

    private final Deque<AutoCloseable> parts;
    private final Options options;
    private final Consumer<String> notices;
    private final Settings initial;
    private final EventLog events;
    private final Conductor conductor;

    /**
     * Returns once the socket is up.
     *
     * @param notices hears what an operator should know of this start
     * @param echo hears each event
     */
    public static NodeAgent start(Options options, Settings settings, Consumer<String> notices, Consumer<Event> echo)
            throws IOException {
        Deque<AutoCloseable> parts = new ArrayDeque<>();
        try {
            return new NodeAgent(parts, options, settings, notices, echo);
        } catch (IOException | RuntimeException e) {
            CloseHelper.closeAll(e::addSuppressed, parts);
            throw e;
        }
    }

    private NodeAgent(
            Deque<AutoCloseable> parts,
            Options options,
            Settings settings,
            Consumer<String> notices,
            Consumer<Event> echo)
            throws IOException {
        this.parts = parts;
        this.options = options;
        this.notices = notices;
        initial = settings;
        Path socket = AgentSocket.in(options.runDir());
        takeFolders(socket);
        Ledger ledger = options.observing() ? Ledger.inMemory(options.stateDir()) : Ledger.open(options.stateDir());
        events = own(new EventLog(options.stateDir(), echo));
        Optional<MetricsServer> metricsServer = bindMetrics();

        Change.Site site = chooseSite(ledger);
        Backend backend = options.observing()
                ? new ProcessBackend(true)
                : Sites.open(site, settings.guard().cpuIdle());
        Actuator actuator = takeSite(ledger, site, backend);
        Survey survey = actuator.recover();
        var metrics = new Metrics();
        var loadByCpu = new AtomicReference<>(new long[0]);
        UnixTransport transport = own(new UnixTransport());
        DevicePlugins plugins = own(new DevicePlugins(transport, events));
        Guard guard = own(new Guard(Conductor.firstBudget(survey), backend, metrics, events));
        conductor = own(new Conductor(
                survey,
                new ThreadCrew(events::addFailure),
                actuator,
                new Evictor(backend, events, options.observing()),
                guard,
                plugins,
                events,
                loadByCpu::get));
        conductor.start();

        SamplingLoop sampling = own(new SamplingLoop(
                conductor,
                guard,
                own(new SampleTable(options.runDir())),
                site.backend(),
                options.observing(),
                loadByCpu,
                events));
        Steward steward = own(new Steward(conductor, backend, events, options.observing()));
        sampling.measures().subscribe(steward::take);
        steward.rounds().subscribe(round -> sampling.showPools(round.advice().pools()));
        sampling.start();
        metrics.describe(conductor, guard, sampling, steward, events);
        metricsServer.ifPresent(
                server -> server.start(metrics, () -> ailment(ledger, guard), () -> Files.exists(socket)));
        serve(transport, plugins, sampling, steward);
        notices.accept((options.observing() ? "observing " : "lending from ")
                + conductor.snapshot().capacity().describe() + ", on the "
                + site.backend().label() + " back end; listening on "
                + socket);
    }

    /** The agent's own socket comes last, since it says that everything is ready. */
    private void serve(UnixTransport transport, DevicePlugins plugins, SamplingLoop sampling, Steward steward)
            throws IOException {
        KubeletServices kubelets = own(new KubeletServices(options.runDir(), initial.sockets(), transport, events));
        if (!options.observing()) {
            kubelets.serveDevicePlugins(plugins);
        }
        kubelets.servePodResources(conductor, plugins);
        own(new RpcServer(
                transport,
                AgentSocket.in(options.runDir()),
                List.of(
                        new AllocationHandler(conductor, plugins, events, options.observing()),
                        new CheckpointHandler(conductor, plugins),
                        new EventHandler(events),
                        new AdviceHandler(steward),
                        new EvictionHandler(steward, conductor, events),
                        new SampleHandler(sampling.sweeps())),
                self -> AllocationServiceGrpc.newBlockingStub(self)
                        .withDeadlineAfter(2, TimeUnit.MINUTES)
                        .list(ListRequest.getDefaultInstance())));
    }

    private void takeFolders(Path staleSocket) throws IOException {
        own(OwnedFolder.take(options.stateDir(), "--state-dir"));
        if (!Files.isDirectory(options.runDir()) || !Files.isSameFile(options.runDir(), options.stateDir())) {
            own(OwnedFolder.take(options.runDir(), "--run-dir"));
        }
        Files.deleteIfExists(staleSocket);
    }

    private Actuator takeSite(Ledger ledger, Change.Site site, Backend backend) {
        own(() -> leave(ledger, site, backend));
        if (ledger.site().isEmpty()) {
            ledger.record(site);
        }
        return new Actuator(
                ledger,
                backend,
                new Surroundings(
                        site, backend, options.stateDir(), problem -> events.addFailure(Failure.failed(problem))),
                initial,
                events);
    }

    private <T extends AutoCloseable> T own(T part) {
        parts.push(part);
        return part;
    }

    private Optional<MetricsServer> bindMetrics() {
        InetSocketAddress address = options.metrics();
        try {
            return address == null ? Optional.empty() : Optional.of(own(new MetricsServer(address)));
        } catch (IOException e) {
            String problem = "cannot serve metrics on %s:%d (%s); choose another address with --metrics"
                    .formatted(requireNonNull(address).getHostString(), address.getPort(), e.getMessage());
            if (!options.metricsOptional()) {
                throw Failure.failed(problem);
            }
            notices.accept(problem);
            return Optional.empty();
        }
    }

    /** Workloads that an earlier agent left keep their place, whatever the options now say. */
    private Change.Site chooseSite(Ledger ledger) {
        if (options.observing()) {
            return Sites.processSite(options.cgroupRoot());
        }
        Optional<Change.Site> occupied = ledger.site().filter(earlier -> !Restoration.tidyIfVacant(ledger, earlier));
        if (occupied.isPresent()) {
            if (!occupied.get().cgroupRoot().equals(options.cgroupRoot())) {
                notices.accept("workloads still run under --cgroup-root "
                        + occupied.get().cgroupRoot() + ", so that stays in use; 'ullage restore' clears it");
            }
            return occupied.get();
        }
        Sites.Choice choice = Sites.choose(
                options.cgroupRoot(), initial.backend(), initial.cgroups().viaSystemd());
        if (choice.whyNoCgroups() != null) {
            notices.accept("using per-process controls, because " + choice.whyNoCgroups()
                    + ". 'ullage doctor' says what is lost");
        }
        return choice.site();
    }

    /** Workloads stay confined when the agent goes. With none left, so does no trace of it. */
    private void leave(Ledger ledger, Change.Site site, Backend backend) {
        backend.close();
        if (!options.observing()) {
            Restoration.tidyIfVacant(ledger, site);
        }
    }

    private static Optional<String> ailment(Ledger ledger, Guard guard) {
        if (!ledger.isWritable()) {
            return Optional.of("the state folder cannot be written");
        }
        return System.nanoTime() - guard.loans().atNs() > GUARD_SILENCE_NS
                ? Optional.of("the guard has stopped")
                : Optional.empty();
    }

    /** Takes new settings. If they cannot be read, the old ones stay in force. */
    public void reload(Supplier<Settings> read) {
        try {
            Settings settings = read.get();
            Misfits.requireNone(new Node(conductor.snapshot().node().machine(), settings));
            conductor.reconfigure(settings);
            boolean needsRestart = settings.backend() != initial.backend()
                    || settings.guard().cpuIdle() != initial.guard().cpuIdle()
                    || !Objects.equals(
                            settings.cgroups().viaSystemd(), initial.cgroups().viaSystemd())
                    || !settings.sockets().equals(initial.sockets());
            events.add(
                    Event.Kind.RELOADED,
                    null,
                    "the configuration was read again"
                            + (needsRestart
                                    ? "; backend, cgroupDriver, guard.cpuIdle and the sockets change at the next start"
                                    : ""));
        } catch (Failure e) {
            events.add(Event.Kind.FAILED, null, "the old settings stay in force: " + e.getMessage());
        }
    }

    @Override
    public void close() {
        CloseHelper.closeAll(parts);
    }
}
