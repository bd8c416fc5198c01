package io.ullage.bench;

import static io.ullage.core.quantity.Amounts.MIB;

import io.ullage.bench.Target.Figure;
import io.ullage.harness.MemoryLoad;
import io.ullage.harness.Sandbox;
import io.ullage.harness.ScratchCgroup;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.kernel.Polling;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/** Redis grows into the memory that five busy jobs hold, under Ullage and under a fixed cap that lends as much. */
final class RedisBench {
    private static final long CAPACITY_MIB = 1024;
    private static final long RESERVE_MIB = CAPACITY_MIB / 20;
    /** The largest first. */
    private static final List<Long> JOBS_MIB = List.of(340L, 220L, 140L, 80L, 40L);

    private static final long LENT_MIB =
            JOBS_MIB.stream().mapToLong(Long::longValue).sum();
    private static final int GROWTH_MIB = 600;

    private record Turn(long redisKilled, long stallUsec, long storedMib, long ended, long hadToEnd, long lostCpuMs) {}

    private RedisBench() {}

    static List<Figure> run(boolean quick) throws IOException {
        if (!Files.exists(Redis.PROGRAM)) {
            return List.of(Target.REDIS_STALL_OVER_FIXED_CAP.skipped(Redis.REQUIREMENT));
        }
        Rounds<Turn> rounds =
                Rounds.play(List.of("capped", "ullage"), quick ? 1 : 7, (arm, round) -> play(arm, quick ? 300 : 100));
        return List.of(
                Target.SERVICES_KILLED.measured(
                        (double) rounds.sum("ullage", Turn::redisKilled),
                        "in all rounds; under the fixed cap, %d",
                        rounds.sum("capped", Turn::redisKilled)),
                Target.REDIS_STALL_OVER_FIXED_CAP.measured(
                        rounds.median("ullage", Turn::stallUsec)
                                / Math.max(1, rounds.median("capped", Turn::stallUsec)),
                        "%.2f ms (at worst %.2f) against %.2f; Redis stored %.0f MiB in the time, against %.0f",
                        rounds.median("ullage", Turn::stallUsec) / 1e3,
                        Collections.max(rounds.all("ullage", Turn::stallUsec)) / 1e3,
                        rounds.median("capped", Turn::stallUsec) / 1e3,
                        rounds.median("ullage", Turn::storedMib),
                        rounds.median("capped", Turn::storedMib)),
                Target.JOBS_ENDED_NEEDLESSLY.measured(
                        rounds.median("ullage", turn -> turn.ended() - turn.hadToEnd()),
                        "%.0f had to; by round, %s ended, and under the fixed cap %s",
                        rounds.median("ullage", Turn::hadToEnd),
                        rounds.all("ullage", Turn::ended),
                        rounds.all("capped", Turn::ended)),
                Target.LOST_CPU_SECONDS.measured(
                        rounds.median("ullage", Turn::lostCpuMs) / 1e3,
                        "in a round; under the fixed cap, %.2f",
                        rounds.median("capped", Turn::lostCpuMs) / 1e3));
    }

    private static Turn play(String arm, int mibPerSecond) throws IOException {
        try (var box = new Sandbox(ScratchCgroup.create())) {
            Cgroup whole = box.scratch().cgroup();
            CgroupFiles.of(whole).setMemoryLimit(whole, CAPACITY_MIB * MIB);
            if (arm.equals("ullage")) {
                box.serve();
            }
            try (var redis = new Redis(box);
                    var jobs = arm.equals("ullage")
                            ? BatchJobs.underUllage(box)
                            : BatchJobs.byHand(box, (LENT_MIB + RESERVE_MIB) * MIB)) {
                List<MemoryLoad> started = new ArrayList<>();
                for (long mib : JOBS_MIB) {
                    started.add(jobs.start("job-" + mib).after("heap " + mib));
                }
                started.forEach(job -> job.send("spin 1"));
                return grow(redis, jobs, mibPerSecond);
            }
        }
    }

    private static Turn grow(Redis redis, BatchJobs jobs, int mibPerSecond) {
        long stallBeforeUsec = redis.stallUsec();
        var storedMib = new AtomicInteger();
        var writer = CompletableFuture.runAsync(() -> store(redis, mibPerSecond, storedMib));
        // The kernel can thrash for minutes before it kills, so a turn has a bound.
        Polling.until(Duration.ofSeconds(2L * GROWTH_MIB / mibPerSecond), writer::isDone);
        LockSupport.parkNanos(TimeUnit.SECONDS.toNanos(1)); // A kill that comes late counts too.
        if (writer.isDone()) {
            writer.join();
        }
        return new Turn(
                redis.isAlive() ? 0 : 1,
                redis.stallUsec() - stallBeforeUsec,
                storedMib.get(),
                jobs.ended(),
                fewestToEnd(redis.memoryBytes() / MIB),
                jobs.lostCpuMs());
    }

    private static void store(Redis redis, int mibPerSecond, AtomicInteger storedMib) {
        long dueNs = System.nanoTime();
        while (storedMib.get() < GROWTH_MIB && redis.storeOneMib()) {
            storedMib.incrementAndGet();
            // It does not catch up after a stall, which would be a burst.
            dueNs = Math.max(System.nanoTime(), dueNs + TimeUnit.SECONDS.toNanos(1) / mibPerSecond);
            LockSupport.parkNanos(dueNs - System.nanoTime());
        }
    }

    /** With hindsight: the fewest jobs whose end leaves room for Redis and the reserve. */
    private static long fewestToEnd(long redisMib) {
        long shortMib = redisMib + LENT_MIB + RESERVE_MIB - CAPACITY_MIB;
        int count = 0;
        while (shortMib > 0 && count < JOBS_MIB.size()) {
            shortMib -= JOBS_MIB.get(count++);
        }
        return count;
    }
}
