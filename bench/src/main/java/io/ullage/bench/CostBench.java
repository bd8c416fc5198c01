package io.ullage.bench;

import io.ullage.bench.Target.Figure;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.Level;
import io.ullage.harness.Sandbox;
import io.ullage.harness.ScratchCgroup;
import io.ullage.linux.process.Procfs;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** What the agent holds after some use, and what {@code run} adds to a command. */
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
            String java = Path.of(System.getProperty("java.home"), "bin/java").toString();
            List<Long> bareNs = new ArrayList<>();
            List<Long> runNs = new ArrayList<>();
            for (int round = 0; round < (quick ? 1 : 31); round++) {
                bareNs.add(time(
                        box,
                        java,
                        "-cp",
                        Sandbox.CHECKOUT.resolve("bench/target/classes").toString(),
                        Nothing.class.getName()));
                runNs.add(time(box, Sandbox.LAUNCHER, "run", "--", "true"));
            }

            int pods = quick ? 10 : 245;
            box.admitIdlePods(pods);
            box.workload("batch", Level.RECLAIMED).ask("compress", 1, TimeUnit.MINUTES.toNanos(1));
            for (int second = 0; second < (quick ? 1 : 30); second++) {
                Sandbox.fetch(port, "/metrics");
                LockSupport.parkNanos(TimeUnit.SECONDS.toNanos(1));
            }
            long peakBytes = Procfs.bytesIn(Procfs.of((int) agent.pid()).resolve("status"), "VmHWM")
                    .orElseThrow();
            return List.of(
                    Target.RESIDENT_MIB.measured(
                            (double) peakBytes / Amounts.MIB,
                            "with %d workloads, batch running, and a scrape each second",
                            pods + 1),
                    Target.RUN_OVER_BARE_JVM.measured(
                            Bench.median(runNs) / Bench.median(bareNs),
                            "%.0f ms against %.0f",
                            Bench.median(runNs) / 1e6,
                            Bench.median(bareNs) / 1e6));
        }
    }

    private static long time(Sandbox box, String... command) throws IOException {
        LockSupport.parkNanos(
                TimeUnit.MILLISECONDS.toNanos(600)); // The release of the last one is not this one's cost.
        long startNs = System.nanoTime();
        if (box.start(box.command(command)).onExit().join().exitValue() != 0) {
            throw new IOException(String.join(" ", command) + " failed");
        }
        return System.nanoTime() - startNs;
    }
}
