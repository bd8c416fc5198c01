package io.ullage.bench;

import io.ullage.bench.Target.Figure;
import io.ullage.cli.demo.LoadProcess;
import io.ullage.core.workload.Level;
import io.ullage.harness.Sandbox;
import io.ullage.harness.ScratchCgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.process.ProcessPriorities;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** A job takes a lock, a service then keeps every CPU busy, and the job needs 20 ms of CPU time to let the lock go. */
final class LockBench {
    /** The service's burst, and so the longest wait that can be seen. */
    private static final Duration BURST = Duration.ofSeconds(6);

    private LockBench() {}

    static List<Figure> run(boolean quick) throws IOException {
        try (var box = new Sandbox(ScratchCgroup.create());
                LoadProcess idle = BenchLoad.start(box, box.scratch().child(CpuRig.IDLE));
                LoadProcess job = BenchLoad.start(box, null)) {
            CgroupFiles.of(box.scratch().cgroup())
                    .setLowestPriority(box.scratch().child(CpuRig.IDLE), true);
            box.serve();
            box.admit("job", Level.RECLAIMED, job.pid());
            LoadProcess service = box.load(box.scratch().child("service"));
            Path file = Files.createFile(box.directory.resolve("lock"));
            Duration burst = quick ? Duration.ofMillis(500) : BURST;
            Rounds<Long> rounds =
                    Rounds.play(List.of(CpuRig.IDLE, CpuRig.ULLAGE), quick ? 1 : CpuBench.ROUNDS, (arm, round) -> {
                        // Until the last turn's floor has gone, and then to any point between two of the guard's looks.
                        LockSupport.parkNanos(
                                quick ? 0 : ThreadLocalRandom.current().nextLong(1_000_000_000, 1_500_000_000));
                        return waitMs(arm.equals(CpuRig.IDLE) ? idle : job, service, file, burst);
                    });
            return List.of(Target.LOCK_WAIT_SECONDS.measured(
                    Collections.max(rounds.all(CpuRig.ULLAGE, ms -> ms)) / 1e3,
                    "median %.2f; under the idle class, median %.2f and longest %.2f, of bursts that end after %.1f",
                    rounds.median(CpuRig.ULLAGE, ms -> ms) / 1e3,
                    rounds.median(CpuRig.IDLE, ms -> ms) / 1e3,
                    Collections.max(rounds.all(CpuRig.IDLE, ms -> ms)) / 1e3,
                    burst.toMillis() / 1e3));
        }
    }

    private static long waitMs(LoadProcess job, LoadProcess service, Path file, Duration burst) throws IOException {
        job.ask("lock", file);
        service.ask("compress", 2 * ProcessPriorities.affinity(0).size(), burst.toNanos());
        long startNs = System.nanoTime();
        job.send("finish");
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
            channel.lock();
        }
        long waitedNs = System.nanoTime() - startNs;
        service.ask("rest");
        job.answer();
        return TimeUnit.NANOSECONDS.toMillis(waitedNs);
    }
}
