package io.ullage.agent;

import static java.util.Objects.requireNonNull;

import com.google.common.reflect.Reflection;
import io.ullage.agent.advice.AdvisorRunner;
import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.devices.DevicePlugins;
import io.ullage.agent.guard.Budget;
import io.ullage.agent.guard.DiskGuard;
import io.ullage.agent.guard.Guard;
import io.ullage.agent.lifecycle.KernelActuator;
import io.ullage.agent.lifecycle.ReconcileResult;
import io.ullage.agent.lifecycle.Restorer;
import io.ullage.agent.metrics.Metrics;
import io.ullage.agent.metrics.MetricsServer;
import io.ullage.agent.rpc.AdviceHandler;
import io.ullage.agent.rpc.AgentSocket;
import io.ullage.agent.rpc.AllocationHandler;
import io.ullage.agent.rpc.BatchGroupSocket;
import io.ullage.agent.rpc.CheckpointHandler;
import io.ullage.agent.rpc.EventHandler;
import io.ullage.agent.rpc.EvictionHandler;
import io.ullage.agent.rpc.LendingHandler;
import io.ullage.agent.rpc.RpcServer;
import io.ullage.agent.rpc.SampleHandler;
import io.ullage.agent.rpc.UnixTransport;
import io.ullage.agent.sampling.SampleTable;
import io.ullage.agent.sampling.SamplingLoop;
import io.ullage.agent.state.EventLog;
import io.ullage.agent.state.Ledger;
import io.ullage.agent.state.OwnedFolder;
import io.ullage.agent.threads.ThreadedRuntime;
import io.ullage.api.v1.AllocationServiceGrpc;
import io.ullage.api.v1.ListRequest;
import io.ullage.core.failure.Failure;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.node.Node;
import io.ullage.core.node.SettingsValidator;
import io.ullage.core.settings.Settings;
import io.ullage.core.workload.Event;
import io.ullage.ffi.LibC;
import io.ullage.ffi.LibUllage;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.backend.HostProbe;
import io.ullage.linux.kernel.SystemLog;
import io.ullage.linux.kubelet.KubeletBackend;
import io.ullage.linux.systemd.SdNotify;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.GroupPrincipal;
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

    /**
     * What is fixed for the agent's life.
     *
     * @param metrics where to serve them; null for nowhere
     * @param metricsOptional whether to carry on without them if that address is taken
     * @param integrations none for an agent that runs alone
     */
    public record Options(
            Path stateDir,
            Path runDir,
            String cgroupRoot,
            boolean observing,
            @Nullable InetSocketAddress metrics,
            boolean metricsOptional,
            List<Integration> integrations) {
        boolean besideKubelet() {
            return !integrations.isEmpty();
        }

        boolean writesCgroups() {
            return !observing
                    && (integrations.isEmpty() || integrations.stream().anyMatch(Integration::writesCgroups));
        }
    }

    private final Deque<AutoCloseable> parts;
    private final Options options;
    private final Consumer<String> notices;
    private final Settings initial;
    private final EventLog events;
    private final Conductor conductor;
    private final Guard guard;
    private final HealthCheck health;
    private final RpcServer commands;
    private volatile Settings configured;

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

    /** Loads the libraries that the guard has to wait for, and touches nothing. */
    public static void loadClasses() {
        Reflection.initialize(LibC.class, LibUllage.class, Ledger.class);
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
        configured = settings;
        initial = adapted(settings);
        Path socket = AgentSocket.in(options.runDir());
        takeFolders(socket);
        Ledger ledger = options.observing() ? Ledger.inMemory(options.stateDir()) : Ledger.open(options.stateDir());
        events = own(new EventLog(options.stateDir(), echo.andThen(this::journal)));
        Optional<GroupPrincipal> members = batchGroup();
        Optional<MetricsServer> metricsServer = bindMetrics();
        JournalEntry.Site site = BackendChooser.choose(options, initial, ledger, notices);
        Backend backend = BackendChooser.open(site, options, initial, events);
        KernelActuator actuator = takeSite(ledger, site, backend);
        Budget first = Conductor.firstBudget(actuator.takeOver(), ledger.isPaused());
        var metrics = new Metrics();
        guard = own(new Guard(first, backend, metrics, events));
        guard.start();
        ReconcileResult survey = actuator.recover();

        var loadByCpu = new AtomicReference<>(new long[0]);
        UnixTransport transport = own(new UnixTransport());
        DevicePlugins plugins = own(new DevicePlugins(transport, events));
        var disks = new AtomicReference<@Nullable DiskGuard>();
        EvictionAssembly evictions = own(new EvictionAssembly(options, site.backend(), backend, disks::get, events));
        conductor = own(new Conductor(
                survey, ThreadedRuntime.INSTANCE, actuator, evictions.parts(), guard, plugins, events, loadByCpu::get));
        conductor.start();
        health = new HealthCheck(ledger, guard, conductor, transport);
        evictions.watchOomKills(conductor).ifPresent(this::own);
        disks.set(guardDisks(site, backend, metrics));
        SamplingLoop sampling = own(new SamplingLoop(
                conductor,
                guard,
                own(new SampleTable(options.runDir())),
                site.backend(),
                options.observing(),
                loadByCpu,
                events));
        AdvisorRunner advisor = own(new AdvisorRunner(conductor, backend, events, options.observing()));
        sampling.measures().subscribe(advisor::take);
        advisor.rounds().subscribe(round -> sampling.showPools(round.advice().pools()));
        sampling.start();
        metrics.describe(conductor, guard, sampling, advisor, events);
        metricsServer.ifPresent(server -> server.start(metrics, health::firstProblem, () -> Files.exists(socket)));
        startIntegrations(backend, advisor, transport);
        commands = serve(transport, plugins, sampling, advisor, members);
        notices.accept((options.observing() ? "observing " : "lending from ")
                + conductor.snapshot().capacity().describe() + ", on the "
                + site.backend().label() + " back end; listening on "
                + socket);
    }

    private @Nullable DiskGuard guardDisks(JournalEntry.Site site, Backend backend, Metrics metrics) {
        if (!options.writesCgroups() || site.backend() == BackendKind.PROCESS) {
            return null;
        }
        DiskGuard disks = own(new DiskGuard(backend, conductor::snapshot, guard, events));
        disks.start();
        metrics.describe(disks);
        return disks;
    }

    private void startIntegrations(Backend backend, AdvisorRunner advisor, UnixTransport transport) throws IOException {
        for (Integration integration : options.integrations()) {
            own(integration.start(new AgentContext(
                    ThreadedRuntime.INSTANCE,
                    conductor,
                    advisor,
                    guard::loans,
                    (KubeletBackend) backend.tracker(),
                    events,
                    transport,
                    () -> conductor.reconfigure(adapted(configured)),
                    options.observing())));
        }
    }

    /** The agent's own socket comes last, since it says that everything is ready. */
    private RpcServer serve(
            UnixTransport transport,
            DevicePlugins plugins,
            SamplingLoop sampling,
            AdvisorRunner advisor,
            Optional<GroupPrincipal> members)
            throws IOException {
        var allocations =
                new AllocationHandler(conductor, plugins, events, options.observing(), options.besideKubelet());
        if (!options.besideKubelet()) {
            KubeletServices kubelets = own(new KubeletServices(options.runDir(), initial.sockets(), transport, events));
            if (!options.observing()) {
                kubelets.serveDevicePlugins(plugins);
            }
            kubelets.servePodResources(conductor, plugins);
        }
        if (members.isPresent()) {
            own(BatchGroupSocket.open(transport, options.runDir(), members.get(), allocations, conductor));
        }
        return own(RpcServer.forCommands(
                transport,
                AgentSocket.in(options.runDir()),
                List.of(
                        allocations,
                        new LendingHandler(conductor),
                        new CheckpointHandler(conductor, plugins),
                        new EventHandler(events),
                        new AdviceHandler(advisor),
                        new EvictionHandler(advisor, conductor, events),
                        new SampleHandler(sampling.sweeps())),
                self -> AllocationServiceGrpc.newBlockingStub(self)
                        .withDeadlineAfter(2, TimeUnit.MINUTES)
                        .list(ListRequest.getDefaultInstance())));
    }

    private Settings adapted(Settings settings) {
        // A frozen pod could not start its next container.
        Settings result = options.besideKubelet() ? settings.withoutFreezing() : settings;
        for (Integration integration : options.integrations()) {
            result = integration.adapt(result);
        }
        return result;
    }

    private void journal(Event event) {
        if (event.kind() == Event.Kind.EVICTED) {
            SystemLog.warn("evicted " + event.workload() + ": " + event.fullReason());
        }
    }

    private Optional<GroupPrincipal> batchGroup() throws IOException {
        String name = initial.access().batchGroup();
        return name == null
                ? Optional.empty()
                : Optional.of(BatchGroupSocket.requireGroup(name, options.runDir(), options.stateDir()));
    }

    private void takeFolders(Path staleSocket) throws IOException {
        own(OwnedFolder.take(options.stateDir(), "--state-dir"));
        if (!Files.isDirectory(options.runDir()) || !Files.isSameFile(options.runDir(), options.stateDir())) {
            own(OwnedFolder.take(options.runDir(), "--run-dir"));
        }
        Files.deleteIfExists(staleSocket);
        Files.deleteIfExists(AgentSocket.forMembersIn(options.runDir()));
    }

    private KernelActuator takeSite(Ledger ledger, JournalEntry.Site site, Backend backend) {
        own(() -> leave(ledger, site, backend));
        if (ledger.site().isEmpty()) {
            ledger.record(site);
        }
        return new KernelActuator(
                ledger,
                backend,
                new HostProbe(
                        site,
                        backend.levels(),
                        options.stateDir(),
                        problem -> events.addFailure(Failure.failed(problem))),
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

    /** Workloads stay confined when the agent goes. With none left, so does no trace of it. */
    private void leave(Ledger ledger, JournalEntry.Site site, Backend backend) {
        backend.close();
        if (!options.observing()) {
            Restorer.tidyIfVacant(ledger, site);
        }
    }

    /** Tells systemd's watchdog and gRPC's health service how things are. To be called every few seconds. */
    public void reportHealth() {
        commands.setHealthy(health.firstProblem().isEmpty());
        if (health.stuckThread().isEmpty()) {
            SdNotify.sayAlive();
        }
    }

    /** Takes new settings. If they cannot be read, the old ones stay in force. */
    public void reload(Supplier<Settings> read) {
        try {
            Settings given = read.get();
            Settings settings = adapted(given);
            SettingsValidator.requireNone(new Node(conductor.snapshot().node().machine(), settings));
            configured = given;
            conductor.reconfigure(settings);
            boolean needsRestart = settings.backend() != initial.backend()
                    || settings.guard().cpuIdle() != initial.guard().cpuIdle()
                    || !Objects.equals(
                            settings.cgroups().viaSystemd(), initial.cgroups().viaSystemd())
                    || !Objects.equals(
                            settings.access().batchGroup(), initial.access().batchGroup())
                    || !settings.kubernetes()
                            .kubeletDir()
                            .equals(initial.kubernetes().kubeletDir())
                    || !settings.kubernetes()
                            .nriSocket()
                            .equals(initial.kubernetes().nriSocket())
                    || !settings.sockets().equals(initial.sockets());
            events.add(
                    Event.Kind.RELOADED,
                    null,
                    "the configuration was read again"
                            + (needsRestart
                                    ? "; backend, cgroupDriver, guard.cpuIdle, access.batchGroup and the sockets change at the next start"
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
