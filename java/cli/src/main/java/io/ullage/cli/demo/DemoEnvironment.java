package io.ullage.cli.demo;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Lists;
import com.google.common.io.MoreFiles;
import io.ullage.agent.rpc.PodSpecMapper;
import io.ullage.agent.transport.AgentSocket;
import io.ullage.api.v1.AdmitRequest;
import io.ullage.api.v1.PodStatus;
import io.ullage.cli.client.AgentClient;
import io.ullage.cli.demo.load.BatchLoad;
import io.ullage.core.failure.Failure;
import io.ullage.core.lending.MemoryLending;
import io.ullage.core.settings.Settings;
import io.ullage.core.workload.ColocationOptions;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.NetworkOptions;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Resources;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.Signal;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/** Everything that the demo makes, and the one place that takes it away again, after Ctrl-C too. */
final class DemoEnvironment implements AutoCloseable {
    static final Path ON_DISK = Path.of("/var/tmp");
    static final Path LIB = Path.of(System.getProperty("ullage.lib"));
    private static final String NAMESPACES = "namespaces";
    private static final Duration AGENT_TIMEOUT = Duration.ofMinutes(3);

    final DemoCgroups slice;
    final Path directory;
    private final List<LoadProcess> children = new ArrayList<>();
    private final List<LoadProcess> jobs = new ArrayList<>();
    private long reserveBytes;
    private @Nullable LoadProcess agent;
    private @Nullable AgentClient client;
    private @Nullable Link link;
    private boolean closed;

    DemoEnvironment(DemoCgroups slice, Path tempDirectory) throws IOException {
        this.slice = slice;
        directory = Files.createTempDirectory(tempDirectory, "ullage-demo-");
        Runtime.getRuntime().addShutdownHook(new Thread(this::close));
    }

    /** Makes the namespaces of the network scenario, before {@link #open}. */
    synchronized Link connect() throws IOException {
        requireOpen();
        link = new Link(directory.resolve(NAMESPACES));
        return link;
    }

    /** Makes the slice and starts the agent in it, which is then held still except in its own turns. */
    void open(long memoryBytes, Settings settings) throws IOException {
        LoadProcess started = launchAgent(memoryBytes, settings);
        if (!Polling.until(AGENT_TIMEOUT, () -> Files.exists(AgentSocket.in(directory)) || !started.isAlive())
                || !started.isAlive()) {
            throw Failure.failed("the agent did not start: "
                    + Files.readString(directory.resolve("agent.log")).strip());
        }
        client = new AgentClient(directory);
        slice.placeAgent(started.pid());
        started.signal(Signal.STOP);
    }

    private synchronized LoadProcess launchAgent(long memoryBytes, Settings settings) throws IOException {
        requireOpen();
        slice.make(memoryBytes);
        Settings.GuardSettings guard = settings.guard();
        reserveBytes = MemoryLending.reserveOf(memoryBytes, guard.memoryReserveBytes());
        Path config = Files.writeString(
                directory.resolve("config.yaml"),
                "backend: %s\nguard: {interval: %dus, maxFreeze: %dms, cpuIdle: %s, stallPercent: %d, memoryReserve: %s}\n"
                                .formatted(
                                        slice.hasCgroups() ? "cgroup" : "process",
                                        guard.interval().toNanos() / 1000,
                                        guard.maxFreeze().toMillis(),
                                        guard.cpuIdle(),
                                        guard.stallPercent(),
                                        guard.memoryReserveBytes())
                        + (link == null ? "" : Link.settings(directory.resolve(NAMESPACES))));
        // Without cgroups, its own affinity is how the agent learns of the slice.
        ProcessPriorities.setAffinity(Procfs.ownPid(), slice.cpus());
        agent = new LoadProcess(
                "agent",
                new ProcessBuilder(
                                LIB.resolve("../bin/ullage").toString(),
                                "serve",
                                "--config",
                                config.toString(),
                                "--state-dir",
                                directory.toString(),
                                "--run-dir",
                                directory.toString(),
                                "--cgroup-root",
                                slice.cgroupRoot(),
                                "--metrics",
                                "off",
                                "--until-stdin-closes")
                        .redirectError(directory.resolve("agent.log").toFile())
                        .start());
        return agent;
    }

    /** Starts one of the loads. It waits for its first command, having said that it is ready. */
    LoadProcess start(Class<?> load) {
        return start(List.of(), load);
    }

    synchronized LoadProcess start(List<String> prefix, Class<?> load) {
        requireOpen();
        LoadProcess child = LoadProcess.ofLoad(prefix, load, LIB, directory.resolve("loads.log"));
        children.removeIf(earlier -> !earlier.isAlive());
        children.add(child);
        return child;
    }

    /** Starts a command that ends by itself, or else with {@link #endJobs}. */
    LoadProcess startJob(List<String> command) {
        return startJob(new ProcessBuilder(command));
    }

    private synchronized LoadProcess startJob(ProcessBuilder command) {
        requireOpen();
        LoadProcess job = LoadProcess.of("job", command, directory.resolve("loads.log"));
        jobs.add(job);
        return job;
    }

    /** Lets {@code submit} queue that many jobs, of which the agent starts none until {@link #releaseQueue}. */
    void queueHeld(int count, Runnable submit) {
        AgentClient queue = requireNonNull(client);
        queue.setPaused(true);
        submit.run();
        if (!Polling.until(AGENT_TIMEOUT, () -> queue.listJobs(false).size() == count)) {
            throw Failure.failed("the agent did not take the demo's jobs");
        }
    }

    void releaseQueue() {
        requireNonNull(client).setPaused(false);
    }

    /** As xargs would at a terminal: with no pipe that could prevent a retry. */
    LoadProcess queue(List<String> command) {
        var batch = new ProcessBuilder(
                LIB.resolve("../bin/ullage").toString(),
                "batch",
                "--run-dir",
                directory.toString(),
                "--retries",
                "100",
                "--");
        batch.command().addAll(command);
        return startJob(batch.redirectInput(ProcessBuilder.Redirect.DISCARD.file())
                .redirectOutput(ProcessBuilder.Redirect.DISCARD));
    }

    /** The newest go first, since they wait, and would start in the place of the others. */
    synchronized void endJobs() {
        Lists.reverse(jobs).forEach(job -> job.signal(Signal.KILL));
        jobs.forEach(LoadProcess::close);
        jobs.clear();
    }

    Path newDirectory() {
        try {
            return Files.createTempDirectory(directory, "turn");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** This is read from the kernel, since to ask the agent would cost its arm alone. */
    long loanBytes() {
        return Math.max(0, slice.agentsCapBytes() - MemoryLending.capMarginOf(reserveBytes));
    }

    /** Starts batch jobs, placed as the arm says. */
    List<LoadProcess> startBatch(Arm arm, int count) {
        return startBatch(arm, count, BatchLoad.class);
    }

    List<LoadProcess> startBatch(Arm arm, int count, Class<?> load) {
        List<LoadProcess> jobs = Stream.generate(() -> start(load)).limit(count).toList();
        for (LoadProcess job : jobs) {
            job.answer();
            slice.placeBatch(job.pid(), arm);
            if (arm == Arm.ULLAGE) {
                admit(job, Level.RECLAIMED, 0);
            }
        }
        return jobs;
    }

    /**
     * The request that {@code ullage run} makes. Any bandwidth is booked on the demo's own link, and must be enforced.
     */
    PodStatus admit(LoadProcess job, Level level, int mbps) {
        String name = level.label() + "-" + job.pid();
        Resources limits =
                mbps == 0 ? Resources.NONE : Resources.NONE.withParsed(Resources.BANDWIDTH, Integer.toString(mbps));
        var pod = new Pod(
                name,
                Pod.DEFAULT_NAMESPACE,
                name,
                level,
                0,
                Duration.ZERO,
                PodResources.of(Container.of("main", Container.Role.APP, Resources.NONE, limits)),
                new NetworkOptions(NetworkOptions.Namespace.ANTI_HOST_NS, false, null, List.of()),
                ColocationOptions.NONE);
        PodStatus status = requireNonNull(client)
                .allocations(stub -> stub.admit(AdmitRequest.newBuilder()
                        .setPod(PodSpecMapper.spec(pod))
                        .setPid(job.pid())
                        .build()))
                .getStatus();
        if (!status.getAdmitted()) {
            throw Failure.failed("the agent refused the demo's work: " + status.getMessage());
        }
        if (mbps > 0 && !status.getContainers(0).getBandwidth().getEnforced()) {
            throw Failure.machineLacks("the service's bandwidth is "
                    + status.getContainers(0).getBandwidth().getMessage());
        }
        return status;
    }

    /** Does something with the agent running if the arm is its own, so that no other arm pays for it. */
    <T> T during(Arm arm, Supplier<T> turn) {
        if (arm != Arm.ULLAGE) {
            return turn.get();
        }
        requireNonNull(agent).signal(Signal.CONT);
        T result = turn.get();
        agent.signal(Signal.STOP);
        return result;
    }

    /** Ctrl-C reaches the loads first, so their end may be only that. */
    RuntimeException explain(RuntimeException failure) {
        return Polling.until(Duration.ofMillis(200), this::isClosed)
                ? Failure.failed("the demo was interrupted")
                : failure;
    }

    private synchronized boolean isClosed() {
        return closed;
    }

    private void requireOpen() {
        if (closed) {
            throw Failure.failed("the demo was interrupted");
        }
    }

    @Override
    public synchronized void close() {
        if (closed) {
            return;
        }
        closed = true;
        endJobs();
        children.forEach(child -> child.signal(Signal.KILL));
        if (agent != null) {
            agent.finish(Duration.ofSeconds(30)); // It thaws what it froze, which could otherwise not die.
            children.add(agent);
        }
        CloseHelper.closeAll(
                client,
                () -> children.forEach(LoadProcess::close),
                link,
                slice,
                () -> MoreFiles.deleteRecursively(directory));
    }
}
