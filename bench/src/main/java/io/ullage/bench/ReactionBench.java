package io.ullage.bench;

import io.ullage.bench.Target.Figure;
import io.ullage.cli.demo.LoadProcess;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Level;
import io.ullage.harness.Sandbox;
import io.ullage.harness.ScratchCgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.process.ProcessPriorities;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;
import org.HdrHistogram.Histogram;

/**
 * Starts trouble in a service that Ullage knows nothing of, and watches batch's cgroup files from outside for the
 * squeeze.
 */
final class ReactionBench {
    private static final long TIMEOUT_NS = TimeUnit.SECONDS.toNanos(5);

    private ReactionBench() {}

    static List<Figure> run(boolean quick) throws IOException {
        try (var box = new Sandbox(ScratchCgroup.create())) {
            box.configure("maxPods: 2000");
            box.serve();
            box.admitIdlePods(quick ? 20 : 1999);
            int cpus = ProcessPriorities.affinity(0).size();
            ScratchCgroup scratch = box.scratch();
            LoadProcess service = box.load(scratch.child("service"));
            box.workload("batch", Level.RECLAIMED).ask("compress", cpus, TimeUnit.MINUTES.toNanos(10));
            int trials = quick ? 3 : 150;

            LongSupplier lentCpus = () -> IdSet.parse(scratch.readBatch(Controller.CPUSET, "cpuset.cpus"))
                    .size();
            LongSupplier memoryCap =
                    () -> Long.parseLong(scratch.readBatch(Controller.MEMORY, "memory.limit_in_bytes"));
            return List.of(
                    measure(
                            "a stall",
                            trials,
                            lentCpus,
                            cpus,
                            service,
                            "compress " + 2 * cpus + " " + TIMEOUT_NS,
                            "rest"),
                    measure(
                            "memory growth",
                            trials,
                            memoryCap,
                            memoryCap.getAsLong() - 8 * Amounts.MIB,
                            service,
                            "hold " + 64 * Amounts.MIB,
                            "drop"));
        }
    }

    private static Figure measure(
            String trouble,
            int trials,
            LongSupplier limit,
            long relaxed,
            LoadProcess service,
            String start,
            String stop) {
        var usec = new Histogram(3);
        var random = new SplittableRandom(1);
        while (usec.getTotalCount() < trials) {
            if (!Polling.until(Duration.ofSeconds(60), () -> limit.getAsLong() >= relaxed)) {
                throw new IllegalStateException("the loan was not given back after " + trouble);
            }
            // Until the loan has settled, and then to any point of the guard's tick.
            LockSupport.parkNanos(random.nextLong(150_000_000, 250_000_000));
            long before = limit.getAsLong();
            if (before >= relaxed) {
                long startNs = System.nanoTime();
                service.send(start);
                while (limit.getAsLong() >= before && System.nanoTime() - startNs < TIMEOUT_NS) {
                    LockSupport.parkNanos(500_000);
                }
                usec.recordValue((System.nanoTime() - startNs) / 1000);
                service.answer();
                service.ask(stop);
            }
        }
        return Target.REACTION_MS.measured(
                usec.getValueAtPercentile(99) / 1e3,
                "%s, %d trials: median %.1f, worst %.1f",
                trouble,
                trials,
                usec.getValueAtPercentile(50) / 1e3,
                usec.getMaxValue() / 1e3);
    }
}
