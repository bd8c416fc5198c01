package io.ullage.agent;

import static java.util.Objects.requireNonNull;

import com.google.common.reflect.Reflection;
import io.ullage.agent.actuator.Actuator;
import io.ullage.agent.actuator.Restorer;
import io.ullage.agent.advisor.AdvisorRunner;
import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.conductor.WorkloadTable;
import io.ullage.agent.devices.DevicePlugins;
import io.ullage.agent.eviction.EvictionParts;
import io.ullage.agent.eviction.KernelBatchMemory;
import io.ullage.agent.eviction.LocalEvictor;
import io.ullage.agent.guard.Guard;
import io.ullage.agent.launch.LaunchOptions;
import io.ullage.agent.metrics.Metrics;
import io.ullage.agent.metrics.MetricsServer;
import io.ullage.agent.queue.JobQueue;
import io.ullage.agent.rpc.BatchGroupSocket;
import io.ullage.agent.sampling.SampleTable;
import io.ullage.agent.sampling.SamplingLoop;
import io.ullage.agent.sampling.ServiceMonitor;
import io.ullage.agent.state.EventLog;
import io.ullage.agent.state.JobLog;
import io.ullage.agent.state.Ledger;
import io.ullage.agent.state.OwnedDirectory;
import io.ullage.agent.state.StateDirectory;
import io.ullage.agent.state.StateStore;
import io.ullage.agent.threads.AgentRuntime;
import io.ullage.agent.threads.ThreadedRuntime;
import io.ullage.agent.transport.AgentSocket;
import io.ullage.agent.transport.RpcServer;
import io.ullage.agent.transport.UnixTransport;
import io.ullage.core.failure.Failure;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.lending.CpuBoost;
import io.ullage.core.node.Node;
import io.ullage.core.node.SettingsValidator;
import io.ullage.core.settings.Settings;
import io.ullage.core.workload.Event;
import io.ullage.ffi.LibC;
import io.ullage.ffi.LibUllage;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.host.KernelHostProbe;
import io.ullage.linux.host.ServiceFinder;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.kernel.SystemLog;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.process.WakeupPreemption;
import io.ullage.linux.systemd.SdNotify;
import io.ullage.linux.undo.UndoScript;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.GroupPrincipal;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/** A running agent: its parts, started in the order in which they need each other and closed in the reverse. */
public final class NodeAgent implements AutoCloseable {

    /**
     * What is fixed while the agent runs.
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
            List<Integration> integrations,
            LaunchOptions.Parser launchOptions) {}

    private final Deque<AutoCloseable> parts;
    private final AgentRuntime runtime = ThreadedRuntime.INSTANCE;
    private final Options options;
    private final AgentMode mode;
    private final Consumer<String> notices;
    private final Settings initial;
    private final EventLog events;
    private final Conductor conductor;

    private final HealthCheck health;
    private final RpcServer commands;
    private volatile Settings configured;

    /**
     * Returns once the socket is up.
     *
     * @param notices gets what an operator should know of this start
     * @param echo gets each event
     */
    public static NodeAgent start(Options options, Settings settings, Consumer<String> notices, Consumer<Event> echo)
            throws IOException {
        WakeupPreemption.disableForCompiler();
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

    @SuppressWarnings("FutureReturnValueIgnored") // An eviction logs its own outcome.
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
        mode = AgentMode.of(options);
        initial = mode.adapt(settings);
        Path socket = AgentSocket.in(options.runDir());
        takeDirectories(socket);
        Ledger ledger = openLedger();
        events = own(new EventLog(runtime, options.stateDir(), echo.andThen(this::journal)));
        Optional<GroupPrincipal> members = batchGroup();
        Optional<MetricsServer> metricsServer = bindMetrics();

        UndoScript undo = options.observing() ? UndoScript.NONE : own(UndoScript.open(options.runDir()));
        JournalEntry.CgroupLocation location = locate(ledger);
        Backend backend = mode.open(location, initial, events);
        backend.controls().undoThrough(undo);
        Actuator actuator = takeLocation(ledger, location, backend);
        var table = new WorkloadTable(actuator.takeOver(initial));
        var metrics = new Metrics();
        GuardAssembly guards = GuardAssembly.start(
                new GuardAssembly.Parts(runtime, backend, undo, metrics, events, notices, this::own),
                table.budget(new long[0], ledger.isPaused(), CpuBoost.NONE),
                mode.followsKubelet());
        Guard guard = guards.guard();
        table.update(actuator.recover(table.layout()));

        var loadByCpu = new AtomicReference<>(new long[0]);
        UnixTransport transport = own(new UnixTransport());
        DevicePlugins plugins = own(new DevicePlugins(transport, events));
        conductor = own(new Conductor(
                runtime,
                table,
                actuator,
                evictionParts(backend, guard),
                queueParts(),
                guard,
                plugins,
                events,
                loadByCpu::get));
        events.attempt(conductor.start()::join);
        guards.space().watch(() -> conductor.snapshot().allocations(), conductor::evict);
        health = new HealthCheck(runtime::nowNs, ledger, guard, conductor, transport);

        Monitors monitors = startMonitors(backend, location, guards, loadByCpu);
        metrics.describeServices(monitors.services());
        metrics.describe(conductor, guard, monitors.sampling(), monitors.advisor(), events);
        metricsServer.ifPresent(server -> server.start(metrics, health::firstProblem, () -> Files.exists(socket)));

        Runnable readapt = () -> conductor.reconfigure(mode.adapt(configured));
        var running = new AgentMode.Parts(
                runtime, backend, conductor, guard, monitors.advisor(), plugins, transport, events, readapt);
        mode.start(running, this::own);
        commands = new AgentSockets(running, options, mode.followsKubelet(), monitors.sampling(), monitors.services())
                .open(members, this::own);
        announce(location.backend(), socket);
    }

    /** The sampler, and those that its sweeps drive. */
    private record Monitors(SamplingLoop sampling, AdvisorRunner advisor, ServiceMonitor services) {}

    private Monitors startMonitors(
            Backend backend,
            JournalEntry.CgroupLocation location,
            GuardAssembly guards,
            AtomicReference<long[]> loadByCpu)
            throws IOException {
        SampleTable samples = own(new SampleTable(options.runDir()));
        SamplingLoop sampling = own(new SamplingLoop(
                runtime,
                conductor,
                guards.guard(),
                samples,
                location.backend(),
                options.observing(),
                loadByCpu,
                events));
        AdvisorRunner advisor = own(new AdvisorRunner(runtime, conductor, backend, events, options.observing()));
        ServiceMonitor services = own(new ServiceMonitor(
                runtime::now, backend, ServiceFinder.beside(location), guards.probe(), samples, events));
        sampling.rates().subscribe(advisor::take);
        sampling.rates().subscribe(services::take);
        advisor.rounds().subscribe(round -> sampling.showPools(round.advice().pools()));
        sampling.start();
        return new Monitors(sampling, advisor, services);
    }

    private void announce(BackendKind backend, Path socket) {
        notices.accept((options.observing() ? "observing " : "lending from ")
                + conductor.snapshot().capacity().describe() + ", on the " + backend.label()
                + " back end; listening on " + socket);
    }

    /** Workloads that an earlier agent left keep their place, whatever the options now say. */
    private JournalEntry.CgroupLocation locate(Ledger ledger) {
        JournalEntry.CgroupLocation occupied = ledger.location()
                .filter(earlier -> !Restorer.tidyIfVacant(ledger, earlier))
                .orElse(null);
        if (occupied == null) {
            return mode.locate(options.cgroupRoot(), initial, notices);
        }
        if (mode.followsKubelet() == (occupied.kubeletDir() == null)) {
            throw Failure.failed(
                    "the state in %s is that of an agent that ran %s; run 'ullage restore' first, or choose another --state-dir"
                            .formatted(options.stateDir(), mode.followsKubelet() ? "alone" : "beside a kubelet"));
        }
        if (!occupied.cgroupRoot().equals(options.cgroupRoot())) {
            notices.accept("workloads still run under --cgroup-root " + occupied.cgroupRoot()
                    + ", so that stays in use; 'ullage restore' clears it");
        }
        return occupied;
    }

    private EvictionParts evictionParts(Backend backend, Guard guard) {
        LocalEvictor local = own(new LocalEvictor(runtime, backend, events));
        return new EvictionParts(
                local,
                mode.evictor(local),
                own(new KernelBatchMemory(runtime, backend, () -> guard.loans().diskBytesPerSecond(), events)));
    }

    /** Each waiting job holds a descriptor, and the sampler needs many too. */
    private JobQueue.Parts queueParts() {
        return new JobQueue.Parts(
                own(new JobLog(runtime, JobLog.fileIn(options.stateDir()), events)),
                LibC.geteuid(),
                Math.min(JobQueue.MAX_QUEUED, Procfs.descriptorLimit() / 2),
                ProcessStat::isAlive);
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

    private void takeDirectories(Path staleSocket) throws IOException {
        own(OwnedDirectory.take(options.stateDir(), "--state-dir"));
        if (!Files.isDirectory(options.runDir()) || !Files.isSameFile(options.runDir(), options.stateDir())) {
            own(OwnedDirectory.take(options.runDir(), "--run-dir"));
        }
        Files.deleteIfExists(staleSocket);
        Files.deleteIfExists(AgentSocket.forLaunchersIn(options.runDir()));
        Files.deleteIfExists(AgentSocket.forMembersIn(options.runDir()));
    }

    private Actuator takeLocation(Ledger ledger, JournalEntry.CgroupLocation location, Backend backend) {
        own(() -> leave(ledger, location, backend));
        if (ledger.location().isEmpty()) {
            ledger.record(location);
        }
        return new Actuator(
                ledger,
                backend,
                new KernelHostProbe(
                        location,
                        backend.levels(),
                        options.stateDir(),
                        problem -> events.addFailure(Failure.failed(problem))),
                runtime::nowNs,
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

    /** Workloads stay confined when the agent goes. If there are none, it removes its cgroups and state. */
    private void leave(Ledger ledger, JournalEntry.CgroupLocation location, Backend backend) {
        backend.close();
        if (!options.observing()) {
            Restorer.tidyIfVacant(ledger, location);
        }
    }

    /** Reports to systemd's watchdog and to gRPC's health service. Call it every few seconds. */
    public void reportHealth() {
        commands.setHealthy(health.firstProblem().isEmpty());
        if (health.stuckThread().isEmpty()) {
            SdNotify.sayAlive();
        }
    }

    /** An agent that observes stores nothing. Beside a kubelet it first undoes what one that lent has left. */
    private Ledger openLedger() {
        if (options.observing() && mode.followsKubelet()) {
            Restorer.releasePods(new Ledger(new StateDirectory(options.stateDir()), runtime::nowNs), notices);
        }
        return new Ledger(
                options.observing() ? StateStore.NONE : new StateDirectory(options.stateDir()), runtime::nowNs);
    }

    /** Takes new settings. If they cannot be read, the old ones stay in force. */
    public void reload(Supplier<Settings> read) {
        try {
            reconfigure(read.get());
        } catch (Failure e) {
            events.add(Event.Kind.FAILED, null, "the old settings stay in force: " + e.getMessage());
        }
    }

    /** Returns them as this mode adapts them, and fails if they do not suit this machine. */
    Settings check(Settings given) {
        Settings adapted = mode.adapt(given);
        SettingsValidator.requireNone(new Node(conductor.snapshot().node().machine(), adapted));
        return adapted;
    }

    void reconfigure(Settings given) {
        Settings adapted = check(given);
        configured = given;
        conductor.reconfigure(adapted);
        events.add(
                Event.Kind.RELOADED,
                null,
                "the configuration was read again"
                        + (differsFromStart(adapted)
                                ? "; backend, cgroupDriver, guard.cpuIdle, access.batchGroup and the sockets change at the next start"
                                : ""));
    }

    boolean needsRestartFor(Settings given) {
        return differsFromStart(mode.adapt(given));
    }

    private boolean differsFromStart(Settings adapted) {
        return !adapted.fixedAtStart().equals(initial.fixedAtStart());
    }

    @Override
    public void close() {
        CloseHelper.closeAll(parts);
    }
}
