package io.ullage.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ullage.bench.Target.Figure;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.ProcessId;
import io.ullage.harness.Sandbox;
import io.ullage.harness.ScratchCgroup;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.process.Signal;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;

/** What the agent holds after some use, and how long a command and a release take. */
final class CostBench {
    private CostBench() {}

    /** The bare JVM's program. */
    public static final class Nothing {
        private Nothing() {}

        public static void main(String[] args) {}
    }

    static List<Figure> run(boolean quick) throws IOException {
        try (var box = new Sandbox(ScratchCgroup.create())) {
            int port = Sandbox.freePort();
            Process agent = box.serve("--metrics", "127.0.0.1:" + port);
            int pods = quick ? 10 : 245;
            box.admitIdlePods(pods);
            List<Long> bareNs = new ArrayList<>();

            List<Long> getNs = new ArrayList<>();
            for (int round = 0; round < (quick ? 1 : 15); round++) {
                bareNs.add(timeBareJvm(box));

                getNs.add(time(box, Sandbox.LAUNCHER, "get"));
            }
            Figure release = timeReleases(box, quick ? 2 : 101);
            box.workload("batch", Level.RECLAIMED).ask("compress", 1, TimeUnit.MINUTES.toNanos(1));
            for (int second = 0; second < (quick ? 1 : 30); second++) {
                Sandbox.fetch(port, "/metrics");
                LockSupport.parkNanos(TimeUnit.SECONDS.toNanos(1));
            }
            return List.of(
                    Target.RESIDENT_MIB.measured(
                            peakMib(agent), "with %d workloads, batch running, and a scrape each second", pods + 1),
                    compare(Target.GET_OVER_BARE_JVM, getNs, bareNs),
                    release);
        }
    }

    /** The jobs' parent never reaps them. A job has been released once the last of its cgroups has gone. */
    static Figure timeReleases(Sandbox box, int jobs) throws IOException {
        BufferedReader pids = box.start(box.command(
                        "sh", "-c", "for i in $(seq " + jobs + "); do sleep 300 & echo $!; done; exec sleep 300"))
                .inputReader(UTF_8);
        List<Path> trees = box.scratch().batch().distinctDirectories();
        LongSupplier cgroups =
                () -> trees.stream().mapToLong(KernelFiles::countSubdirectories).sum();
        long without = cgroups.getAsLong();
        List<Long> tookNs = new ArrayList<>();
        for (int i = 0; i < jobs; i++) {
            ProcessId job = ProcessStat.of(Integer.parseInt(pids.readLine()))
                    .orElseThrow()
                    .id();
            box.admit("ending-" + i, Level.RECLAIMED, job.pid());
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(100));
            long startNs = System.nanoTime();
            Signal.KILL.send(job);
            while (cgroups.getAsLong() > without && System.nanoTime() - startNs < TimeUnit.SECONDS.toNanos(15)) {
                LockSupport.parkNanos(500_000);
            }
            tookNs.add(System.nanoTime() - startNs);
        }
        return Target.RELEASE_MS.measured(
                Bench.median(tookNs) / 1e6, "%d unreaped jobs; the worst %.1f", jobs, Collections.max(tookNs) / 1e6);
    }

    private static Figure compare(Target target, List<Long> ownNs, List<Long> bareNs) {
        return target.measured(
                Bench.median(ownNs) / Bench.median(bareNs),
                "%.0f ms against %.0f",
                Bench.median(ownNs) / 1e6,
                Bench.median(bareNs) / 1e6);
    }

    static double peakMib(Process process) {
        return (double) Procfs.bytesIn(Procfs.of((int) process.pid()).resolve("status"), "VmHWM")
                        .orElseThrow()
                / Amounts.MIB;
    }

    static long timeBareJvm(Sandbox box) throws IOException {
        return time(
                box,
                Path.of(System.getProperty("java.home"), "bin/java").toString(),
                "-cp",
                Sandbox.CHECKOUT.resolve("bench/target/classes").toString(),
                Nothing.class.getName());
    }

    static long time(Sandbox box, String... command) throws IOException {
        LockSupport.parkNanos(
                TimeUnit.MILLISECONDS.toNanos(100)); // The release of the last one is not this one's cost.
        long startNs = System.nanoTime();
        if (box.start(box.command(command).redirectOutput(ProcessBuilder.Redirect.DISCARD))
                        .onExit()
                        .join()
                        .exitValue()
                != 0) {
            throw new IOException(String.join(" ", command) + " failed");
        }
        return System.nanoTime() - startNs;
    }
}
