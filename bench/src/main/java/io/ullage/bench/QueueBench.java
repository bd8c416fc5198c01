package io.ullage.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.ullage.agent.queue.JobQueue;
import io.ullage.api.v1.CancelQueuedRequest;
import io.ullage.api.v1.JobStatus;
import io.ullage.bench.Target.Figure;
import io.ullage.cli.client.AgentClient;
import io.ullage.harness.Sandbox;
import io.ullage.harness.ScratchCgroup;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessStat;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What the launcher and the queue cost, beside the tools that people use today. */
final class QueueBench {
    private static final String SUBMIT = "seq %d | xargs -P0 -n1 \"$0\" batch -- ";

    private static final String JOB =
            Sandbox.CHECKOUT.resolve("target/native/queue_job").toString();

    private QueueBench() {}

    /** A new agent's code is still interpreted, so it is timed again after some hundreds of jobs. */
    static List<Figure> launcher(boolean quick) throws IOException {
        try (var box = new Sandbox(ScratchCgroup.create())) {
            box.serve();
            ToDoubleFunction<String> firstMs = timeStarts(box, quick);
            shell(box, SUBMIT.formatted(quick ? 1 : 400) + "true");
            ToDoubleFunction<String> ms = timeStarts(box, quick);
            return Stream.of("run", "batch")
                    .map(arm -> (arm.equals("run") ? Target.RUN_OVER_BARE_JVM : Target.BATCH_OVER_BARE_JVM)
                            .measured(
                                    ms.applyAsDouble(arm) / ms.applyAsDouble("jvm"),
                                    "%.1f ms against %.1f; chrt -i 0 true takes %.1f; with a new agent, %.2f",
                                    ms.applyAsDouble(arm),
                                    ms.applyAsDouble("jvm"),
                                    ms.applyAsDouble("chrt"),
                                    firstMs.applyAsDouble(arm) / firstMs.applyAsDouble("jvm")))
                    .toList();
        }
    }

    /** Returns each arm's median in ms. */
    private static ToDoubleFunction<String> timeStarts(Sandbox box, boolean quick) throws IOException {
        Map<String, String[]> commands = Map.of(
                "run", new String[] {Sandbox.LAUNCHER, "run", "--", "true"},
                "batch", new String[] {Sandbox.LAUNCHER, "batch", "--", "true"},
                "chrt", new String[] {"chrt", "-i", "0", "true"});
        Rounds<Long> times = Rounds.play(
                List.of("run", "batch", "chrt", "jvm"),
                quick ? 1 : 41,
                (arm, round) -> arm.equals("jvm")
                        ? CostBench.timeBareJvm(box)
                        : CostBench.time(box, requireNonNull(commands.get(arm))));
        return arm -> times.median(arm, same -> same) / 1e6;
    }

    /** Each job spins until it has had 0.2 s of CPU, and writes when it began and ended. */
    static List<Figure> backlog(boolean quick) throws IOException {
        int count = quick ? 6 : 1000;
        try (var box = new Sandbox(ScratchCgroup.create())) {
            box.serve();
            String job = JOB + " 200 0";
            Map<String, String> scripts = Map.of(
                    "ullage", SUBMIT.formatted(count) + job,
                    "xargs", "seq %d | xargs -P$(nproc) -n1 %s".formatted(count, job),
                    "parallel", "seq %d | HOME=$PWD parallel --will-cite %s".formatted(count, job));
            Map<String, String> printed = new HashMap<>();
            Rounds<Long> times = Rounds.play(List.of("ullage", "xargs", "parallel"), 1, (arm, round) -> {
                long startNs = System.nanoTime();
                printed.put(arm, shell(box, requireNonNull(scripts.get(arm))));
                return System.nanoTime() - startNs;
            });
            ToDoubleFunction<String> seconds = arm -> times.median(arm, same -> same) / 1e9;
            return List.of(
                    Target.JOBS_UNFINISHED.measured(
                            (double) count
                                    - requireNonNull(printed.get("ullage"))
                                            .lines()
                                            .count(),
                            "of %d",
                            count),
                    Target.BACKLOG_OVER_XARGS.measured(
                            seconds.applyAsDouble("ullage") / seconds.applyAsDouble("xargs"),
                            "%.1f s against %.1f; GNU parallel takes %.1f",
                            seconds.applyAsDouble("ullage"),
                            seconds.applyAsDouble("xargs"),
                            seconds.applyAsDouble("parallel")),
                    handOver(requireNonNull(printed.get("ullage"))));
        }
    }

    /** The time from each end to the first start after it. The last jobs have none. */
    private static Figure handOver(String printed) {
        List<String[]> jobs = printed.lines().map(line -> line.split(" ", -1)).toList();
        NavigableSet<Long> startsNs =
                jobs.stream().map(job -> Long.valueOf(job[0])).collect(Collectors.toCollection(TreeSet::new));
        List<Long> gapsNs = new ArrayList<>();
        jobs.stream().map(job -> Long.valueOf(job[1])).sorted().forEach(endNs -> {
            Long next = startsNs.ceiling(endNs);
            if (next != null) {
                startsNs.remove(next);
                gapsNs.add(next - endNs);
            }
        });
        return Target.HAND_OVER_MS.measured(
                Bench.p99(gapsNs) / 1e6, "the median is %.1f, of %d", Bench.median(gapsNs) / 1e6, gapsNs.size());
    }

    static List<Figure> thirds(boolean quick) throws IOException {
        int count = quick ? 4 : 40;
        try (var box = new Sandbox(ScratchCgroup.create());
                var client = new AgentClient(box.runDir())) {
            box.configure("capacity: {memory: 640Mi}");
            box.serve();
            box.finish(
                    "sh", "-c", SUBMIT.formatted(count) + JOB + (quick ? " 200 202" : " 1000 202"), Sandbox.LAUNCHER);
            List<JobStatus> jobs = client.listJobs(true);
            double lost =
                    (double) jobs.stream().mapToLong(JobStatus::getLostCpuUsec).sum();
            return List.of(
                    Target.JOBS_UNFINISHED.measured(
                            (double) count
                                    - jobs.stream()
                                            .filter(job -> job.getState().equals("succeeded"))
                                            .count(),
                            "of %d that each take 202 of 608 MiB",
                            count),
                    Target.CPU_LOST_PERCENT.measured(
                            100
                                    * lost
                                    / (lost
                                            + (double) jobs.stream()
                                                    .mapToLong(JobStatus::getCpuUsec)
                                                    .sum()),
                            "with no options"));
        }
    }

    private record Crowd(double agentSeconds, double agentMib, double launcherMib, long wakeUps) {}

    static List<Figure> crowd(boolean quick) throws IOException {
        int many = quick ? 100 : JobQueue.MAX_QUEUED;
        Crowd few = crowdOf(many / 10, quick);
        Crowd all = crowdOf(many, quick);
        return List.of(
                Target.WAITING_JOB_MIB.measured(all.launcherMib(), "the mean of 50 among %d", many),
                Target.WAITING_JOB_WAKE_UPS.measured((double) all.wakeUps(), "of those 50, in %d s", quick ? 1 : 5),
                Target.MANY_OVER_FEW_WAITING.measured(
                        all.agentSeconds() / few.agentSeconds(),
                        "%.2f s against %.2f to queue, hold and cancel them; its peak is %.0f MiB against %.0f",
                        all.agentSeconds(),
                        few.agentSeconds(),
                        all.agentMib(),
                        few.agentMib()));
    }

    /** They wait behind a job that holds the memory, so that the policy has them to look at. */
    private static Crowd crowdOf(int count, boolean quick) throws IOException {
        try (var box = new Sandbox(ScratchCgroup.create());
                var client = new AgentClient(box.runDir())) {
            box.configure("capacity: {memory: 640Mi}");
            Process agent = box.serve();
            box.startUllage("batch", "--memory", "400Mi", "sh", "-c", "echo up; sleep 600")
                    .inputReader()
                    .readLine();
            double beforeSeconds = cpuSeconds(agent);
            Process xargs = box.start(box.command(
                            "xargs",
                            "-P0",
                            "-n1",
                            Sandbox.LAUNCHER,
                            "batch",
                            "--memory",
                            "400Mi",
                            "--deadline",
                            "10m",
                            "true")
                    .redirectError(ProcessBuilder.Redirect.DISCARD));
            try (var input = xargs.outputWriter(UTF_8)) {
                input.write("job\n".repeat(count));
            }
            Path log = box.stateDir().resolve("jobs.log");
            if (!Polling.until(
                    Duration.ofMinutes(5),
                    () -> isStill(log) && client.listJobs(false).size() > count)) {
                throw new IOException("not all of " + count + " jobs were queued");
            }
            List<Path> some = xargs.children()
                    .limit(50)
                    .map(child -> Procfs.of((int) child.pid()))
                    .toList();
            long switches = sum(some, "status", "voluntary_ctxt_switches:");
            LockSupport.parkNanos(TimeUnit.SECONDS.toNanos(quick ? 1 : 5));
            long wakeUps = sum(some, "status", "voluntary_ctxt_switches:") - switches;
            double launcherMib = (double) sum(some, "smaps_rollup", "Pss:") / 1024 / some.size();
            client.jobs(stub -> stub.cancelQueued(CancelQueuedRequest.getDefaultInstance()));
            xargs.onExit().join();
            return new Crowd(cpuSeconds(agent) - beforeSeconds, CostBench.peakMib(agent), launcherMib, wakeUps);
        }
    }

    /** Listing the jobs costs the agent too, so it is done only once nothing more arrives. */
    private static boolean isStill(Path log) {
        long bytes = log.toFile().length();
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(500));
        return log.toFile().length() == bytes;
    }

    private static long sum(List<Path> processes, String file, String label) {
        return processes.stream()
                .mapToLong(process -> Long.parseLong(
                        KernelFiles.readAfter(process.resolve(file), label).get(0)))
                .sum();
    }

    private static double cpuSeconds(Process process) {
        return ProcessStat.of((int) process.pid()).orElseThrow().cpuSeconds();
    }

    private static String shell(Sandbox box, String script) throws IOException {
        Sandbox.Outcome outcome = box.finish("sh", "-c", script + " | cat", Sandbox.LAUNCHER);
        if (!outcome.err().isEmpty()) {
            throw new IOException(script + " failed: " + outcome.err());
        }
        return outcome.out();
    }
}
