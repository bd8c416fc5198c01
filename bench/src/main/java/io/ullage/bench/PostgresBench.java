package io.ullage.bench;

import static java.util.Objects.requireNonNull;

import io.ullage.bench.Target.Figure;
import io.ullage.harness.Sandbox;
import io.ullage.harness.ScratchCgroup;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.process.Signal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/** Debian's PostgreSQL under pgbench, started outside Ullage, beside xz on every CPU. */
final class PostgresBench {
    private static final List<String> ARMS = List.of("alone", "unmanaged", "nice", "ullage");
    private static final double LOAD = 0.3;

    private final Sandbox box;
    private final Path programs;
    private final Cgroup database;
    private final int port = Sandbox.freePort();
    private final int cpus = ProcessPriorities.affinity(0).size();
    private final Map<String, Process> jobs = new HashMap<>();

    private PostgresBench(Sandbox box, Path programs) throws IOException {
        this.box = box;
        this.programs = programs;
        database = box.scratch().child("postgresql.service");
    }

    static List<Figure> run(boolean quick) throws IOException {
        Optional<Path> programs = KernelFiles.subfolders(Path.of("/usr/lib/postgresql")).stream()
                .map(version -> version.resolve("bin"))
                .filter(bin -> Files.exists(bin.resolve("initdb")))
                .findFirst();
        if (programs.isEmpty()) {
            return List.of(Target.POSTGRES_OVER_ALONE.skipped("needs Debian's postgresql"));
        }
        try (var box = new Sandbox(ScratchCgroup.create())) {
            return new PostgresBench(box, programs.get()).measure(quick ? 1 : 9, quick ? 1 : 3);
        }
    }

    private List<Figure> measure(int rounds, int seconds) throws IOException {
        Process agent = box.serve();
        startDatabase();
        long rate = Math.round(LOAD * pgbench(seconds, "").size() / seconds);
        for (String arm : ARMS.subList(1, ARMS.size())) {
            jobs.put(arm, startJob(arm, 2L * rounds * ARMS.size() * (seconds + 1)));
        }
        Map<String, List<Long>> p99 = new HashMap<>();
        Map<String, List<Long>> shares = new HashMap<>();
        for (int round = 0; round < rounds; round++) {
            List<String> order = new ArrayList<>(ARMS);
            Collections.shuffle(order, new Random(round));
            for (String arm : order) {
                Sandbox.signal(agent, arm.equals("ullage") ? Signal.CONT : Signal.STOP);
                jobs.forEach((name, job) -> Sandbox.signal(job, name.equals(arm) ? Signal.CONT : Signal.STOP));
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(300));
                long startNs = System.nanoTime();
                double before = databaseSeconds();
                double batchBefore = batchSeconds(arm);
                List<Long> latencies = pgbench(seconds, "--rate=" + rate + " --random-seed=" + round);
                double idle = cpus * (double) (System.nanoTime() - startNs) / 1e9 - (databaseSeconds() - before);
                shares.computeIfAbsent(arm, unused -> new ArrayList<>())
                        .add(Math.round(1000 * (batchSeconds(arm) - batchBefore) / idle));
                p99.computeIfAbsent(arm, unused -> new ArrayList<>())
                        .add(latencies.stream().sorted().toList().get(latencies.size() * 99 / 100));
            }
        }
        ToDoubleFunction<String> millis = arm -> Bench.median(requireNonNull(p99.get(arm))) / 1e3;
        ToDoubleFunction<String> share = arm -> Bench.median(requireNonNull(shares.get(arm))) / 1e3;
        return List.of(
                Target.POSTGRES_OVER_ALONE.measured(
                        millis.applyAsDouble("ullage") / millis.applyAsDouble("alone"),
                        "%.2f ms against %.2f; unmanaged %.2f, nice 19 %.2f; at %d a second",
                        millis.applyAsDouble("ullage"),
                        millis.applyAsDouble("alone"),
                        millis.applyAsDouble("unmanaged"),
                        millis.applyAsDouble("nice"),
                        rate),
                Target.IDLE_CPU_LENT_BESIDE_POSTGRES.measured(
                        share.applyAsDouble("ullage"),
                        "unmanaged %.2f, nice 19 %.2f",
                        share.applyAsDouble("unmanaged"),
                        share.applyAsDouble("nice")));
    }

    private Process shell(Cgroup cgroup, String script) throws IOException {
        Process shell =
                box.start(box.command("sh", "-ec", "read go || :; PATH=$0:$PATH; " + script, programs.toString())
                        .redirectErrorStream(true)
                        .redirectOutput(ProcessBuilder.Redirect.appendTo(
                                box.folder.resolve("loads.log").toFile())));
        cgroup.attach((int) shell.pid());
        shell.getOutputStream().close();
        return shell;
    }

    private void finish(String script) throws IOException {
        if (shell(database, script).onExit().join().exitValue() != 0) {
            throw new IOException(Files.readString(box.folder.resolve("loads.log")));
        }
    }

    private void startDatabase() throws IOException {
        String asNobody = "setpriv --reuid 65534 --regid 65534 --clear-groups ";
        finish("chmod a+x .; install -d -o 65534 data; " + asNobody + "initdb -N -U bench -A trust data");
        shell(database, "exec timeout 900 " + asNobody + "postgres -D data -h 127.0.0.1 -k '' -p " + port);
        finish(
                "for i in $(seq 100); do pg_isready -h 127.0.0.1 -p %1$d && break; sleep 0.1; done; pgbench -i -s 5 -h 127.0.0.1 -p %1$d -U bench postgres"
                        .formatted(port));
    }

    /** The latency of each transaction, in microseconds. At a fixed rate it counts from the planned start. */
    private List<Long> pgbench(int seconds, String options) throws IOException {
        finish(
                "pgbench -n -S -c 4 -T %d %s -l --log-prefix=log -h 127.0.0.1 -p %d -U bench postgres; mv log.* latencies"
                        .formatted(seconds, options, port));
        try (Stream<String> lines = Files.lines(box.folder.resolve("latencies"))) {
            return lines.map(line -> Long.valueOf(line.split(" ", -1)[2])).toList();
        }
    }

    /** The job of the arm nice shares the database's cgroup, since a nice value counts only within one. */
    private Process startJob(String arm, long boundSeconds) throws IOException {
        String prefix = arm.equals("ullage")
                ? Sandbox.LAUNCHER + " run --qos reclaimed -- "
                : arm.equals("nice") ? "nice -n 19 " : "";
        Process job = shell(
                arm.equals("nice") ? database : box.scratch().child(arm),
                "ulimit -t %d; exec %sxz -1 -T%d </dev/urandom >/dev/null".formatted(boundSeconds, prefix, cpus));
        Polling.until(
                Duration.ofSeconds(30),
                () -> ProcessStat.of((int) job.pid())
                        .filter(stat -> stat.name().equals("xz"))
                        .isPresent());
        Sandbox.signal(job, Signal.STOP);
        return job;
    }

    private double batchSeconds(String arm) {
        return Optional.ofNullable(jobs.get(arm))
                .flatMap(job -> ProcessStat.of((int) job.pid()))
                .map(ProcessStat::cpuSeconds)
                .orElse(0.0);
    }

    private double databaseSeconds() {
        return KernelFiles.readNumber(database.file(Controller.CPUACCT, "cpuacct.usage"))
                                .orElseThrow()
                        / 1e9
                - batchSeconds("nice");
    }
}
