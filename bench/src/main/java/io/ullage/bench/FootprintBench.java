package io.ullage.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ullage.agent.transport.AgentSocket;
import io.ullage.bench.Target.Figure;
import io.ullage.cli.client.AgentClient;
import io.ullage.core.workload.Level;
import io.ullage.harness.Sandbox;
import io.ullage.harness.ScratchCgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.kernel.Procfs;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What an agent costs while its pods only run, and how soon it is back at work after a crash. */
final class FootprintBench {
    private static final int PODS = 250;
    private static final int MANY_PODS = 2000;
    private static final Pattern PAUSE = Pattern.compile("Pause .* ([0-9.]+)ms$");

    /** Each pod's process waits for a pipe that stays silent, for this many seconds at a time, and ends by itself. */
    private static final String POD_PROCESSES = """
    exec 9<&0
    for i in $(seq %d); do
      while ((SECONDS < 900)); do read -t %s -u 9; (($? > 128)) || exit; done & echo $!
    done
    wait""";

    private static final String ASLEEP = "900";
    private static final String FIVE_TIMES_A_SECOND = "0.2";

    /** An agent whose pods each have a process. */
    static final class Populated implements AutoCloseable {
        final Sandbox box = new Sandbox(ScratchCgroup.create());
        final Path collections = box.directory.resolve("gc.log");

        Populated() throws IOException {}

        /** @param lends whether one pod in ten is batch */
        Process start(int pods, boolean lends, String pause) throws IOException {
            box.configure("maxPods: " + MANY_PODS);
            Process agent = box.start(box.command(Stream.concat(
                                    Stream.of("env", "_JAVA_OPTIONS=-Xlog:gc:file=" + collections),
                                    Arrays.stream(box.serveCommand()))
                            .toArray(String[]::new))
                    .redirectError(ProcessBuilder.Redirect.DISCARD));
            awaitSocket();
            BufferedReader pids = box.start(box.command("bash", "-c", POD_PROCESSES.formatted(pods, pause)))
                    .inputReader(UTF_8);
            try (var client = new AgentClient(box.runDir())) {
                for (int i = 0; i < pods; i++) {
                    Sandbox.admit(
                            client,
                            "pod-" + i,
                            lends && i % 10 == 0 ? Level.RECLAIMED : Level.SHARED,
                            Integer.parseInt(pids.readLine()));
                }
            }
            return agent;
        }

        void awaitSocket() throws IOException {
            if (!Polling.until(Duration.ofMinutes(1), () -> Files.exists(AgentSocket.in(box.runDir())))) {
                throw new IOException("the agent did not start");
            }
        }

        List<Double> pausesMs() {
            return KernelFiles.readLines(collections).stream()
                    .map(PAUSE::matcher)
                    .filter(Matcher::find)
                    .map(pause -> Double.valueOf(pause.group(1)))
                    .toList();
        }

        @Override
        public void close() {
            box.close();
        }
    }

    private FootprintBench() {}

    static List<Figure> steady(boolean quick) throws IOException {
        Duration window = Duration.ofMillis(quick ? 500 : 60_000);
        return Stream.concat(besideBusyJob(quick ? 10 : PODS, window).stream(), Stream.of(atScale(quick, window)))
                .toList();
    }

    static List<Figure> besideBusyJob(int pods, Duration window) throws IOException {
        try (var node = new Populated()) {
            Process agent = node.start(pods, false, FIVE_TIMES_A_SECOND);
            node.box.workload("batch", Level.RECLAIMED).ask("compress", 1, 2 * window.toNanos());
            LockSupport.parkNanos(window.toNanos() / 2);
            int earlier = node.pausesMs().size();
            Map<String, Long> threadsBefore = cpuNsByThread(agent);
            double percent = percentOfCpu(List.of(agent), window)[0];
            String busiest = cpuNsByThread(agent).entrySet().stream()
                    .map(thread -> Map.entry(
                            thread.getKey(), thread.getValue() - threadsBefore.getOrDefault(thread.getKey(), 0L)))
                    .sorted(Map.Entry.<String, Long>comparingByValue().reversed())
                    .limit(5)
                    .map(thread -> "%s %.2f".formatted(thread.getKey(), 100.0 * thread.getValue() / window.toNanos()))
                    .collect(Collectors.joining(", "));
            DoubleSummaryStatistics pauses =
                    node.pausesMs().stream().skip(earlier).mapToDouble(ms -> ms).summaryStatistics();
            return List.of(
                    Target.AGENT_CPU_PERCENT.measured(percent, "%d waking pods and a busy job; %s", pods, busiest),
                    Target.STEADY_RESIDENT_MIB.measured(
                            CostBench.peakMib(agent),
                            "%d collections in %d s, of %.1f ms on average",
                            pauses.getCount(),
                            window.toSeconds(),
                            pauses.getAverage()));
        }
    }

    /** The agents run at once, and so meet the same noise. */
    private static Figure atScale(boolean quick, Duration window) throws IOException {
        try (var many = new Populated();
                var few = new Populated()) {
            Process large = many.start(quick ? 20 : MANY_PODS, true, ASLEEP);
            Process small = few.start(quick ? 10 : PODS, true, ASLEEP);
            LockSupport.parkNanos(window.toNanos() / 2);
            double[] percent = percentOfCpu(List.of(small, large), window);
            return Target.MANY_OVER_FEW_PODS_CPU.measured(
                    percent[1] / Math.max(0.01, percent[0]),
                    "%.1f%% of one CPU against %.1f%%, and %.0f MiB",
                    percent[1],
                    percent[0],
                    CostBench.peakMib(large));
        }
    }

    private static double[] percentOfCpu(List<Process> agents, Duration window) {
        long[] beforeNs = agents.stream().mapToLong(FootprintBench::cpuNs).toArray();
        LockSupport.parkNanos(window.toNanos());
        return IntStream.range(0, agents.size())
                .mapToDouble(i -> 100.0 * (cpuNs(agents.get(i)) - beforeNs[i]) / window.toNanos())
                .toArray();
    }

    private static Map<String, Long> cpuNsByThread(Process process) {
        return KernelFiles.subdirectories(Procfs.of((int) process.pid()).resolve("task")).stream()
                .collect(Collectors.toMap(
                        thread -> KernelFiles.read(thread.resolve("comm")).orElse(""),
                        thread -> KernelFiles.readWords(thread.resolve("schedstat")).stream()
                                .limit(1)
                                .mapToLong(Long::parseLong)
                                .sum(),
                        Long::sum));
    }

    private static long cpuNs(Process process) {
        return process.info().totalCpuDuration().orElseThrow().toNanos();
    }

    /** Only the guard writes batch's memory cap, so that is lifted while the agent is dead, and its return is timed. */
    static List<Figure> restart(boolean quick) throws IOException {
        try (var node = new Populated()) {
            Sandbox box = node.box;
            Process agent = node.start(quick ? 10 : PODS, true, ASLEEP);
            Path cap = box.scratch().batch().file(Controller.MEMORY, "memory.limit_in_bytes");
            List<Long> bareNs = new ArrayList<>();
            List<Long> guardNs = new ArrayList<>();
            List<Long> readyNs = new ArrayList<>();
            for (int round = 0; round < (quick ? 1 : 9); round++) {
                agent.destroyForcibly().onExit().join();
                Files.delete(AgentSocket.in(box.runDir()));
                KernelFiles.write(cap, -1);
                bareNs.add(CostBench.timeBareJvm(box));
                long startNs = System.nanoTime();
                agent = box.start(box.command(box.serveCommand()).redirectError(ProcessBuilder.Redirect.DISCARD));
                if (!Polling.until(
                        Duration.ofMinutes(1),
                        () -> KernelFiles.readNumber(cap).orElseThrow() < ScratchCgroup.MEMORY_BYTES)) {
                    throw new IOException("the guard did not come back");
                }
                guardNs.add(System.nanoTime() - startNs);
                node.awaitSocket();
                readyNs.add(System.nanoTime() - startNs);
            }
            return List.of(Target.RESTART_OVER_BARE_JVM.measured(
                    Bench.median(guardNs) / Bench.median(bareNs),
                    "%.0f ms against %.0f; the socket after %.0f",
                    Bench.median(guardNs) / 1e6,
                    Bench.median(bareNs) / 1e6,
                    Bench.median(readyNs) / 1e6));
        }
    }
}
