package io.ullage.bench;

import static java.util.Objects.requireNonNull;

import io.ullage.bench.Target.Figure;
import io.ullage.core.quantity.Amounts;
import io.ullage.harness.Sandbox;
import io.ullage.harness.ScratchCgroup;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.process.Signal;
import java.io.IOException;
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

/** Debian's PostgreSQL under pgbench, started outside Ullage, beside xz on every CPU. */
final class PostgresBench {
    private static final List<String> ARMS = List.of("alone", "unmanaged", "nice", "idle", "ullage");
    private static final double LOAD = 0.3;

    private final Sandbox box;
    private final Postgres database;
    private final int cpus = ProcessPriorities.affinity(0).size();
    private final Map<String, Process> jobs = new HashMap<>();

    private PostgresBench(Sandbox box, Path programs) throws IOException {
        this.box = box;
        database = new Postgres(box, programs);
    }

    static List<Figure> run(boolean quick) throws IOException {
        Optional<Path> programs = Postgres.findPrograms();
        if (programs.isEmpty()) {
            return List.of(Target.POSTGRES_OVER_ALONE.skipped(Postgres.REQUIREMENT));
        }
        try (var box = new Sandbox(ScratchCgroup.create())) {
            // The other arms' stopped jobs hold memory too, and this benchmark is not about a shortage of that.
            Cgroup whole = box.scratch().cgroup();
            CgroupFiles.of(whole).setMemoryLimit(whole, 1024 * Amounts.MIB);
            return new PostgresBench(box, programs.get()).measure(quick ? 1 : 15, quick ? 1 : 3);
        }
    }

    private List<Figure> measure(int rounds, int seconds) throws IOException {
        Process agent = box.serveAsUnit();
        database.start(5, "");
        long rate = Math.round(LOAD * database.pgbench(seconds, "").size() / seconds);
        for (String arm : ARMS.subList(1, ARMS.size())) {
            jobs.put(arm, startJob(arm, 2L * rounds * ARMS.size() * (seconds + 1)));
        }
        Map<String, List<Long>> p99 = new HashMap<>();
        Map<String, List<Long>> pooled = new HashMap<>();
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
                List<Long> latencies = database.pgbench(seconds, "--rate=" + rate + " --random-seed=" + round);
                double idle = cpus * (double) (System.nanoTime() - startNs) / 1e9 - (databaseSeconds() - before);
                shares.computeIfAbsent(arm, unused -> new ArrayList<>())
                        .add(Math.round(1000 * (batchSeconds(arm) - batchBefore) / idle));
                p99.computeIfAbsent(arm, unused -> new ArrayList<>()).add(Bench.p99(latencies));
                pooled.computeIfAbsent(arm, unused -> new ArrayList<>()).addAll(latencies);
            }
        }
        ToDoubleFunction<String> millis = arm -> Bench.median(requireNonNull(p99.get(arm))) / 1e3;
        ToDoubleFunction<String> share = arm -> Bench.median(requireNonNull(shares.get(arm))) / 1e3;
        return List.of(
                Target.POSTGRES_OVER_ALONE.measured(
                        millis.applyAsDouble("ullage") / millis.applyAsDouble("alone"),
                        "%.2f ms against %.2f; cpu.idle %.2f, nice 19 %.2f, unmanaged %.2f;"
                                + " pooled, %.2f against cpu.idle's %.2f; at %d a second",
                        millis.applyAsDouble("ullage"),
                        millis.applyAsDouble("alone"),
                        millis.applyAsDouble("idle"),
                        millis.applyAsDouble("nice"),
                        millis.applyAsDouble("unmanaged"),
                        Bench.p99(requireNonNull(pooled.get("ullage"))) / 1e3,
                        Bench.p99(requireNonNull(pooled.get("idle"))) / 1e3,
                        rate),
                Target.IDLE_CPU_LENT_BESIDE_POSTGRES.measured(
                        share.applyAsDouble("ullage"),
                        "cpu.idle %.2f, nice 19 %.2f, unmanaged %.2f",
                        share.applyAsDouble("idle"),
                        share.applyAsDouble("nice"),
                        share.applyAsDouble("unmanaged")));
    }

    /** The job of the arm nice shares the database's cgroup, since a nice value counts only within one. */
    private Process startJob(String arm, long boundSeconds) throws IOException {
        String prefix = arm.equals("ullage")
                ? Sandbox.LAUNCHER + " run --qos reclaimed -- "
                : arm.equals("nice") ? "nice -n 19 " : "";
        Cgroup home = arm.equals("nice") ? database.cgroup : box.scratch().child(arm);
        if (arm.equals("idle")) {
            CgroupFiles.of(home).setLowestPriority(home, true);
        }
        Process job = database.shell(
                home, "ulimit -t %d; exec %sxz -1 -T%d </dev/urandom >/dev/null".formatted(boundSeconds, prefix, cpus));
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
        return KernelFiles.readNumber(database.cgroup.file(Controller.CPUACCT, "cpuacct.usage"))
                                .orElseThrow()
                        / 1e9
                - batchSeconds("nice");
    }
}
