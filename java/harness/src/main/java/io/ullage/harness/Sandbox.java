package io.ullage.harness;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.base.Preconditions;
import com.google.common.io.MoreFiles;
import io.ullage.agent.transport.AgentSocket;
import io.ullage.api.v1.AdmitRequest;
import io.ullage.api.v1.ContainerSpec;
import io.ullage.api.v1.EventServiceGrpc;
import io.ullage.api.v1.EventsRequest;
import io.ullage.api.v1.PodSpec;
import io.ullage.api.v1.PodStatus;
import io.ullage.cli.client.AgentClient;
import io.ullage.cli.demo.LoadProcess;
import io.ullage.cli.demo.load.BatchLoad;
import io.ullage.core.workload.Level;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupMounts;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.process.Signal;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.URLConnection;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/**
 * A directory, and perhaps a cgroup, in which the built product runs as a user would run it. Nothing outlives it, after
 * Ctrl-C too.
 */
public final class Sandbox implements AutoCloseable {
    public static final Path CHECKOUT = Path.of(System.getProperty("ullage.checkout"));
    public static final Path INSTALLED = CHECKOUT.resolve("target/ullage");
    public static final String LAUNCHER = INSTALLED.resolve("bin/ullage").toString();
    private static final Duration TIMEOUT = Duration.ofMinutes(1);

    /** How a command ended. */
    public record Outcome(int status, String out, String err) {
        public JsonNode json() throws IOException {
            if (status != 0) {
                throw new IOException("status " + status + ": " + err);
            }
            return new ObjectMapper().readTree(out);
        }
    }

    public final Path directory;
    private final @Nullable ScratchCgroup scratch;
    private final List<Process> processes = new CopyOnWriteArrayList<>();
    private final List<LoadProcess> loads = new ArrayList<>();
    private volatile @Nullable StateDisk disk;
    private boolean closed;

    /** @param scratch where the agent puts its trees; null for the process back end */
    public Sandbox(@Nullable ScratchCgroup scratch) throws IOException {
        this.scratch = scratch;
        directory = Files.createTempDirectory(Path.of("/var/tmp"), "ullage-test-");
        // Closing kills what would remove a job's directory, and the jobs of any user come here.
        Files.setAttribute(Files.createDirectory(tempDir()), "unix:mode", 01777);
        configure("");
        Runtime.getRuntime().addShutdownHook(new Thread(this::closeOnSignal));
    }

    public ScratchCgroup scratch() {
        return requireNonNull(scratch);
    }

    public boolean hasCgroups() {
        return scratch != null;
    }

    public Path runDir() {
        return directory.resolve("run");
    }

    private Path tempDir() {
        return directory.resolve("temp");
    }

    public Path stateDir() {
        return directory.resolve("state");
    }

    /** Puts the state directory on a disk of its own, until the sandbox is closed. */
    public StateDisk mountStateDisk() throws IOException {
        StateDisk mounted = StateDisk.mount(stateDir());
        disk = mounted;
        return mounted;
    }

    public void configure(String yaml) throws IOException {
        Files.writeString(
                directory.resolve("config.yaml"), "backend: " + (scratch == null ? "process" : "cgroup") + "\n" + yaml);
    }

    /** Starts an agent, and returns once its socket is up. */
    public Process serve(String... options) throws IOException {
        Process agent = launch(serveCommand(options));
        if (!comesUp(agent)) {
            throw new IOException("the agent did not start: " + Files.readString(agentLog()));
        }
        return agent;
    }

    /**
     * Starts an agent that competes for CPUs as an installed one does: from a cgroup beside the services' and batch's.
     * From outside their parent, it would be owed a share of the time that batch takes.
     */
    public Process serveAsUnit() throws IOException {
        Process agent = serve();
        if (scratch != null) {
            scratch.child("ullage.service").select(Controller.CPU::equals).attach((int) agent.pid());
        }
        return agent;
    }

    /** Starts a command that runs an agent, and does not wait. */
    public Process launch(String... words) throws IOException {
        Files.deleteIfExists(AgentSocket.in(runDir()));
        return start(command(words)
                .redirectError(ProcessBuilder.Redirect.appendTo(agentLog().toFile())));
    }

    /** Waits for the agent's socket, or for its end. */
    public boolean comesUp(Process agent) {
        return Polling.until(TIMEOUT, () -> Files.exists(AgentSocket.in(runDir())) || !agent.isAlive())
                && agent.isAlive();
    }

    public Path agentLog() {
        return directory.resolve("agent.log");
    }

    public String[] serveCommand(String... options) {
        List<String> words = new ArrayList<>(List.of(
                LAUNCHER,
                "serve",
                "--until-stdin-closes",
                "--cgroup-root",
                scratch == null ? "self" : "self/" + scratch.name()));
        words.addAll(List.of(options));
        if (!words.contains("--metrics")) {
            words.addAll(List.of("--metrics", "off"));
        }
        return words.toArray(String[]::new);
    }

    public ProcessBuilder command(String... words) {
        var builder = new ProcessBuilder(words).directory(directory.toFile());
        builder.environment()
                .putAll(Map.of(
                        "ULLAGE_CONFIG",
                        directory.resolve("config.yaml").toString(),
                        "ULLAGE_STATE_DIR",
                        stateDir().toString(),
                        "ULLAGE_RUN_DIR",
                        runDir().toString(),
                        "TMPDIR",
                        tempDir().toString(),
                        "JAVA_HOME",
                        System.getProperty("java.home")));
        return builder;
    }

    public synchronized Process start(ProcessBuilder builder) throws IOException {
        Preconditions.checkState(!closed, "the sandbox has been closed");
        processes.removeIf(earlier -> !earlier.isAlive());
        Process process = builder.start();
        processes.add(process);
        return process;
    }

    public Process startUllage(String... arguments) throws IOException {
        return start(command(withLauncher(arguments)));
    }

    public Outcome ullage(String... arguments) throws IOException {
        return finish(withLauncher(arguments));
    }

    public Outcome finish(String... words) throws IOException {
        Path out = Files.createTempFile(directory, "out", "");
        Path err = Files.createTempFile(directory, "err", "");
        Process process = start(command(words).redirectOutput(out.toFile()).redirectError(err.toFile()));
        process.getOutputStream().close();
        int status = process.onExit().orTimeout(30, TimeUnit.MINUTES).join().exitValue();
        return new Outcome(status, Files.readString(out), Files.readString(err));
    }

    private static String[] withLauncher(String... arguments) {
        return Stream.concat(Stream.of(LAUNCHER), Arrays.stream(arguments)).toArray(String[]::new);
    }

    /** A process that burns CPU or holds memory on command, in a cgroup of which Ullage knows nothing. */
    public LoadProcess load(@Nullable Cgroup cgroup) {
        LoadProcess load = load(List.of(), BatchLoad.class);
        if (cgroup != null) {
            cgroup.attach(load.pid());
        }
        return load;
    }

    /** Any of the demo's loads, started through a command such as nsenter. */
    public LoadProcess load(List<String> prefix, Class<?> kind) {
        LoadProcess load = LoadProcess.ofLoad(prefix, kind, INSTALLED.resolve("lib"), directory.resolve("loads.log"));
        loads.add(load);
        load.answer();
        return load;
    }

    /** One that burns CPU or holds memory, admitted as a workload. */
    public LoadProcess workload(String name, Level level) {
        LoadProcess load = load(null);
        admit(name, level, load.pid());
        return load;
    }

    public void admit(String name, Level level, int pid) {
        try (var client = new AgentClient(runDir())) {
            admit(client, name, level, pid);
        }
    }

    /** Admits that many workloads with no process, each with its cgroups. */
    public void admitIdlePods(int count) {
        try (var client = new AgentClient(runDir())) {
            IntStream.range(0, count).forEach(i -> admit(client, "pod-" + i, Level.SHARED, 0));
        }
    }

    public static AdmitRequest request(String name, Level level, int pid) {
        return AdmitRequest.newBuilder()
                .setPid(pid)
                .setPod(PodSpec.newBuilder()
                        .setUid(name)
                        .setName(name)
                        .setLevel(level.label())
                        .setGraceMillis(200)
                        .addContainers(ContainerSpec.newBuilder().setName("main")))
                .build();
    }

    public static void admit(AgentClient client, String name, Level level, int pid) {
        PodStatus status = client.allocations(stub -> stub.admit(request(name, level, pid)))
                .getStatus();
        if (!status.getAdmitted()) {
            throw new IllegalStateException(status.getMessage());
        }
    }

    /** Of the workloads, as {@code get} prints them. */
    public List<String> names() throws IOException {
        return ullage("get", "-o", "json")
                .json()
                .get("pods")
                .valueStream()
                .map(pod -> pod.get("name").asText())
                .toList();
    }

    /** The decision log, a line each: {@code KIND WORKLOAD REASON}. */
    public List<String> events() {
        List<String> lines = new ArrayList<>();
        try (var client = new AgentClient(runDir())) {
            return client.call(channel -> {
                EventServiceGrpc.newBlockingStub(channel)
                        .list(EventsRequest.getDefaultInstance())
                        .forEachRemaining(event ->
                                lines.add(event.getKind() + " " + event.getWorkload() + " " + event.getReason()));
                return lines;
            });
        }
    }

    public static int freePort() throws IOException {
        try (var free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return free.getLocalPort();
        }
    }

    public static String fetch(int loopbackPort, String path) throws IOException {
        URLConnection connection =
                URI.create("http://127.0.0.1:" + loopbackPort + path).toURL().openConnection();
        connection.setReadTimeout((int) TIMEOUT.toMillis());
        try (InputStream body = connection.getInputStream()) {
            return new String(body.readAllBytes(), UTF_8);
        }
    }

    public static void signal(Process process, Signal signal) {
        ProcessStat.of((int) process.pid()).filter(stat -> process.isAlive()).ifPresent(stat -> signal.send(stat.id()));
    }

    /** With a limit of 3 it can open nothing. What it has open stays so. */
    public static void limitDescriptors(Process process, long limit) throws IOException {
        Tools.run("prlimit", "--pid", Long.toString(process.pid()), "--nofile=" + limit + ":");
    }

    /** What a restore or a clean stop should have removed: cgroups, and any file but the logs of decisions and jobs. */
    public List<Path> leftovers() {
        return Stream.concat(
                        scratch().cgroup().distinctDirectories().stream()
                                .flatMap(top -> KernelFiles.subdirectories(top).stream()),
                        Stream.of(runDir(), stateDir())
                                .flatMap(top -> KernelFiles.list(top).stream().map(top::resolve)))
                .filter(path -> !path.equals(stateDir().resolve("events.log"))
                        && !path.equals(stateDir().resolve("jobs.log")))
                .toList();
    }

    /** All that Ullage changes about a process. */
    public static List<Object> placementOf(long pid) {
        return List.of(CgroupMounts.read().of((int) pid), ProcessPriorities.of((int) pid));
    }

    /** A demo that is under way has cgroups of its own, which it removes only if it is asked to end. */
    private void closeOnSignal() {
        if (scratch == null) {
            processes.forEach(Process::destroy);
            Polling.until(Duration.ofSeconds(15), () -> processes.stream().noneMatch(Process::isAlive));
        }
        close();
    }

    @Override
    public synchronized void close() {
        if (closed) {
            return;
        }
        closed = true;
        loads.forEach(load -> load.signal(Signal.KILL));
        // The pid of one that has ended may be another program's by now, and so would its descendants be.
        processes.removeIf(process -> !process.isAlive());
        for (Process process : processes) {
            List<ProcessHandle> descendants = process.descendants().toList();
            process.destroyForcibly();
            descendants.forEach(ProcessHandle::destroyForcibly);
        }
        // The cgroup's removal thaws, which must come before a wait for what was killed.
        CloseHelper.closeAll(
                scratch,
                () -> processes.forEach(process -> process.onExit().join()),
                () -> loads.forEach(LoadProcess::close),
                disk,
                () -> MoreFiles.deleteRecursively(directory));
    }
}
