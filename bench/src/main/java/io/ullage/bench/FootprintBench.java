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
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What an agent costs while its pods only run, and how soon it is back at work after a crash. */
final class FootprintBench {
    private static final int PODS = 250;
    private static final int MANY_PODS = 2000;
    private static final Pattern PAUSE = Pattern.compile("Pause .* ([0-9.]+)ms$");

    /** An agent whose pods each have a sleeping process. */
    private static final class Populated implements AutoCloseable {
        final Sandbox box = new Sandbox(ScratchCgroup.create());
        final Path collections = box.directory.resolve("gc.log");

        Populated() throws IOException {}

        /** @param lends whether one pod in ten is batch, so that the guard ticks at its full rate */
        Process start(int pods, boolean lends) throws IOException {
            box.configure("maxPods: " + MANY_PODS);
            Process agent = box.start(box.command(Stream.concat(
                                    Stream.of("env", "_JAVA_OPTIONS=-Xlog:gc:file=" + collections),
                                    Arrays.stream(box.serveCommand()))
                            .toArray(String[]::new))
                    .redirectError(ProcessBuilder.Redirect.DISCARD));
            awaitSocket();
            BufferedReader pids = box.start(
                            box.command("sh", "-c", "for i in $(seq " + pods + "); do sleep 900 & echo $!; done; wait"))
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

    /** The agents run at once, and so meet the same noise. */
    static List<Figure> steady(boolean quick) throws IOException {
        Duration window = Duration.ofMillis(quick ? 500 : 60_000);
        try (var many = new Populated();
                var few = new Populated();
                var services = new Populated()) {
            Process large = many.start(quick ? 20 : MANY_PODS, true);
            Process small = few.start(quick ? 10 : PODS, true);
            List<Process> agents = List.of(services.start(quick ? 10 : PODS, false), small, large);
            LockSupport.parkNanos(window.toNanos() / 2);
            int earlier = few.pausesMs().size();
            long[] beforeNs = agents.stream().mapToLong(FootprintBench::cpuNs).toArray();
            LockSupport.parkNanos(window.toNanos());
            double[] percent = IntStream.range(0, agents.size())
                    .mapToDouble(i -> 100.0 * (cpuNs(agents.get(i)) - beforeNs[i]) / window.toNanos())
                    .toArray();
            DoubleSummaryStatistics pauses =
                    few.pausesMs().stream().skip(earlier).mapToDouble(ms -> ms).summaryStatistics();
            return List.of(
                    Target.AGENT_CPU_PERCENT.measured(percent[0], "services only"),
                    Target.AGENT_CPU_PERCENT.measured(
                            percent[1],
                            "a tenth of them batch; %d collections in %d s, of %.1f ms on average",
                            pauses.getCount(),
                            window.toSeconds(),
                            pauses.getAverage()),
                    Target.RESIDENT_MIB.measured(CostBench.peakMib(small), "likewise"),
                    Target.MANY_OVER_FEW_PODS_CPU.measured(
                            percent[2] / Math.max(0.01, percent[1]),
                            "%.1f%% of one CPU, and %.0f MiB",
                            percent[2],
                            CostBench.peakMib(large)));
        }
    }

    private static long cpuNs(Process process) {
        return process.info().totalCpuDuration().orElseThrow().toNanos();
    }

    /** Only the guard writes batch's memory cap, so that is lifted while the agent is dead, and its return is timed. */
    static List<Figure> restart(boolean quick) throws IOException {
        try (var node = new Populated()) {
            Sandbox box = node.box;
            Process agent = node.start(quick ? 10 : PODS, true);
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
