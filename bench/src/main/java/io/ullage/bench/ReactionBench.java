package io.ullage.bench;

import io.ullage.bench.Target.Figure;
import io.ullage.cli.demo.LoadProcess;
import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Level;
import io.ullage.harness.Sandbox;
import io.ullage.harness.ScratchCgroup;
import io.ullage.linux.bpf.RunQueueProbe;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.CgroupMounts;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.process.ProcessPriorities;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongConsumer;
import java.util.function.LongSupplier;
import java.util.function.LongUnaryOperator;
import org.HdrHistogram.Histogram;

/**
 * Starts trouble in a service that Ullage knows nothing of, and watches batch's cgroup files from outside for the
 * squeeze.
 */
final class ReactionBench {
    private static final long TIMEOUT_NS = TimeUnit.SECONDS.toNanos(5);

    /**
     * @param start is given the time
     * @param end is given the same, and returns when the trouble began
     */
    private record Trouble(String name, LongConsumer start, LongUnaryOperator end) {}

    private ReactionBench() {}

    static List<Figure> run(boolean quick) throws IOException {
        try (var box = new Sandbox(ScratchCgroup.create())) {
            box.configure("maxPods: 2000\nguard: {cpuIdle: false}");
            box.serve();
            box.admitIdlePods(quick ? 20 : 1999);
            LoadProcess job = box.workload("batch", Level.RECLAIMED);
            job.ask("compress", ProcessPriorities.affinity(0).size(), TimeUnit.MINUTES.toNanos(10));
            int trials = quick ? 3 : 150;
            return List.of(toWait(box, job, trials), toGrowth(box, trials));
        }
    }

    /** The service shares a CPU with batch and weighs no more, so that it really waits behind it. */
    private static Figure toWait(Sandbox box, LoadProcess job, int trials) {
        Cgroup home = box.scratch().child("waiting");
        CgroupFiles.of(home).setWeight(home, 0);
        Path quota = CgroupMounts.read().of(job.pid()).directory(Controller.CPU).resolveSibling("cpu.cfs_quota_us");
        LongSupplier cap =
                () -> KernelFiles.readNumber(quota).filter(usec -> usec > 0).orElse(Long.MAX_VALUE);
        boolean hasProbe = hasProbe();
        // A polling guard learns to leave stalls of a few ticks alone, so this one has to outlast those.
        long stallNs = TimeUnit.MILLISECONDS.toNanos(hasProbe ? 100 : 250);
        try (LoadProcess service = BenchLoad.start(box, home)) {
            IdSet cpu = IdSet.of(ProcessPriorities.affinity(0).first());
            ProcessPriorities.setAffinity(service.pid(), cpu);
            ProcessPriorities.setAffinity(job.pid(), cpu);
            var wait = new Trouble(
                    hasProbe ? "from the start of the first wait" : "a stall, with no probe",
                    nowNs -> service.send("spin", nowNs, TIMEOUT_NS, stallNs),
                    startNs -> Long.parseLong(service.answer()));
            LockSupport.parkNanos(
                    TimeUnit.MILLISECONDS.toNanos(1500)); // The guard looks for new cgroups once a second.
            return measure(hasProbe ? Target.PROBE_REACTION_MS : Target.REACTION_MS, wait, trials, cap, Long.MAX_VALUE);
        }
    }

    private static boolean hasProbe() {
        try {
            RunQueueProbe.attach().close();
            return true;
        } catch (Failure absent) {
            return false;
        }
    }

    private static Figure toGrowth(Sandbox box, int trials) {
        LoadProcess service = box.load(box.scratch().child("growing"));
        LongSupplier cap = () -> Long.parseLong(box.scratch().readBatch(Controller.MEMORY, "memory.limit_in_bytes"));
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(500));
        var growth = new Trouble("memory growth", nowNs -> service.send("hold", 64 * Amounts.MIB), startNs -> {
            service.answer();
            service.ask("drop");
            return startNs;
        });
        // The agent shares this cgroup, and grows a little itself.
        return measure(Target.REACTION_MS, growth, trials, cap, cap.getAsLong() - 32 * Amounts.MIB);
    }

    private static Figure measure(Target target, Trouble trouble, int trials, LongSupplier limit, long relaxed) {
        var usec = new Histogram(3);
        var random = new SplittableRandom(1);
        while (usec.getTotalCount() < trials) {
            if (!Polling.until(Duration.ofSeconds(60), () -> limit.getAsLong() >= relaxed)) {
                throw new IllegalStateException("the loan was not given back after " + trouble.name());
            }
            // Until the loan has settled, and then to any point of the guard's tick.
            LockSupport.parkNanos(random.nextLong(150_000_000, 250_000_000));
            long before = limit.getAsLong();
            if (before >= relaxed) {
                long startNs = System.nanoTime();
                trouble.start().accept(startNs);
                while (limit.getAsLong() >= before && System.nanoTime() - startNs < TIMEOUT_NS) {
                    LockSupport.parkNanos(500_000);
                }
                long squeezedNs = System.nanoTime();
                long tookNs = squeezedNs - trouble.end().applyAsLong(startNs);
                if (tookNs >= 0) { // Otherwise the squeeze was for another thread's wait.
                    usec.recordValue(tookNs / 1000);
                }
            }
        }
        return target.measured(
                usec.getValueAtPercentile(99) / 1e3,
                "%s, %d trials: median %.1f, worst %.1f",
                trouble.name(),
                trials,
                usec.getValueAtPercentile(50) / 1e3,
                usec.getMaxValue() / 1e3);
    }
}
