package io.ullage.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.ullage.cli.demo.LoadProcess;
import io.ullage.cli.demo.load.ServerLoad;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Level;
import io.ullage.harness.Sandbox;
import io.ullage.harness.ScratchCgroup;
import io.ullage.harness.SharedCpu;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.Signal;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/**
 * A service that Ullage is not told of, on two CPUs, and the same batch work under the kernel's idle class and under
 * Ullage. The agent is held still except in its own turns, so that no other arm pays for it.
 */
final class CpuRig implements AutoCloseable {
    static final String ALONE = "alone";
    static final String IDLE = "idle";
    static final String ULLAGE = "ullage";

    /** Each line of its input gives a time, for which two loops start programs that touch 16 MiB. */
    private static final String FORKS_AND_FAULTS = """
            loop() { timeout "$1" sh -c 'while :; do dd if=/dev/zero of=/dev/null bs=16M count=1 status=none; done'; }
            while read -r seconds; do loop "$seconds" & loop "$seconds"; wait; echo; done""";

    /** @param batchPermille batch's share of the CPU time that all else left */
    record Turn(Histogram usec, long batchPermille) {
        long p99Usec() {
            return usec.getValueAtPercentile(99);
        }
    }

    final Sandbox box;
    final LoadProcess client;
    private final boolean hasCgroups;
    private final IdSet allCpus = ProcessPriorities.affinity(0);
    private final IdSet cpus = IdSet.of(allCpus.stream().limit(2).toArray());
    private final List<LoadProcess> protectedLoads = new ArrayList<>();
    private final Map<String, LoadProcess> compressors = new HashMap<>();
    private final Map<String, Process> forkers = new HashMap<>();
    private @Nullable LoadProcess neighbour;
    private @Nullable Process agent;

    CpuRig(boolean hasCgroups, long workUsec) throws IOException {
        this.hasCgroups = hasCgroups;
        box = new Sandbox(hasCgroups ? ScratchCgroup.create() : null);
        ProcessPriorities.setAffinity(Procfs.ownPid(), cpus);
        if (hasCgroups) {
            CgroupFiles.of(box.scratch().cgroup()).setCpus(box.scratch().cgroup(), cpus);
        }
        LoadProcess server = box.load(List.of(), ServerLoad.class);
        cgroup("service").ifPresent(service -> service.attach(server.pid()));
        client = BenchLoad.start(box, cgroup("service").orElse(null));
        server.ask("listen", workUsec, 0, box.directory.resolve("service.sock"));
        client.ask("connect", box.directory.resolve("service.sock"));
        protectedLoads.addAll(List.of(server, client));
    }

    private Optional<Cgroup> cgroup(String name) {
        return hasCgroups ? Optional.of(box.scratch().child(name)) : Optional.empty();
    }

    void addNeighbour() {
        neighbour = BenchLoad.start(box, cgroup("neighbour").orElseThrow());
        protectedLoads.add(neighbour);
    }

    /** Starts the agent and each arm's job. The job compresses on both CPUs, or forks and faults on them. */
    void startBatch(String settings, boolean forks) throws IOException {
        box.configure(settings);
        Process started = box.serveAsUnit();
        for (String arm : List.of(IDLE, ULLAGE)) {
            if (forks) {
                forkers.put(arm, box.start(box.command("sh", "-c", FORKS_AND_FAULTS)));
                place(arm, (int) requireNonNull(forkers.get(arm)).pid());
            } else {
                compressors.put(arm, box.load(null));
                place(arm, requireNonNull(compressors.get(arm)).pid());
            }
        }
        Sandbox.signal(started, Signal.STOP);
        agent = started;
    }

    private void place(String arm, int pid) {
        if (arm.equals(ULLAGE)) {
            box.admit("batch", Level.RECLAIMED, pid);
        } else if (hasCgroups) {
            Cgroup idle = box.scratch().child(IDLE);
            CgroupFiles.of(idle).setLowestPriority(idle, true);
            idle.attach(pid);
        } else {
            ProcessPriorities.enterIdleClass(pid);
        }
    }

    /** Plays one turn, of which the lead is not measured. The rate switches between the two every half second. */
    Turn play(String arm, long seed, Duration lead, Duration length, int calmPerSecond, int burstPerSecond)
            throws IOException {
        signalAgent(arm, Signal.CONT);
        Duration whole = lead.plus(length).plusMillis(100);
        startJob(arm, whole);
        Optional.ofNullable(neighbour).ifPresent(load -> load.send("pulse", whole.toNanos()));
        client.ask("load", -seed, lead.toNanos(), calmPerSecond, burstPerSecond);

        long startNs = System.nanoTime();
        double protectedBefore = protectedSeconds();
        double batchBefore = batchSeconds(arm);
        Histogram usec = BenchLoad.decode(client.ask("load", seed, length.toNanos(), calmPerSecond, burstPerSecond));
        double batch = batchSeconds(arm) - batchBefore;
        double idle =
                cpus.size() * (double) (System.nanoTime() - startNs) / 1e9 - (protectedSeconds() - protectedBefore);

        Optional.ofNullable(neighbour).ifPresent(LoadProcess::answer);
        stopJob(arm);
        signalAgent(arm, Signal.STOP);
        return new Turn(usec, Math.round(1000 * batch / idle));
    }

    private void signalAgent(String arm, Signal signal) {
        if (arm.equals(ULLAGE)) {
            Sandbox.signal(requireNonNull(agent), signal);
        }
    }

    private void startJob(String arm, Duration length) throws IOException {
        Optional.ofNullable(compressors.get(arm))
                .ifPresent(job ->
                        job.ask("compress", cpus.size(), length.plusSeconds(30).toNanos()));
        Process forker = forkers.get(arm);
        if (forker != null) {
            forker.getOutputStream().write((length.toMillis() / 1e3 + "\n").getBytes(UTF_8));
            forker.getOutputStream().flush();
        }
    }

    private void stopJob(String arm) throws IOException {
        Optional.ofNullable(compressors.get(arm)).ifPresent(job -> job.ask("rest"));
        Process forker = forkers.get(arm);
        if (forker != null && forker.getInputStream().read() < 0) {
            throw new IOException("the job of the arm " + arm + " has ended");
        }
    }

    private double protectedSeconds() {
        return protectedLoads.stream().mapToDouble(LoadProcess::cpuSeconds).sum();
    }

    private double batchSeconds(String arm) {
        if (forkers.containsKey(arm)) {
            return SharedCpu.usedNs(
                            arm.equals(ULLAGE)
                                    ? box.scratch().batch()
                                    : box.scratch().child(IDLE))
                    / 1e9;
        }
        return Optional.ofNullable(compressors.get(arm))
                .map(LoadProcess::cpuSeconds)
                .orElse(0.0);
    }

    @Override
    public void close() {
        protectedLoads.forEach(LoadProcess::close);
        box.close();
        ProcessPriorities.setAffinity(Procfs.ownPid(), allCpus);
    }
}
