package io.ullage.bench;

import static io.ullage.core.quantity.Amounts.MIB;

import io.ullage.bench.Target.Figure;
import io.ullage.harness.MemoryLoad;
import io.ullage.harness.Sandbox;
import io.ullage.harness.ScratchCgroup;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.process.Signal;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** pgbench on a table that lives in the page cache, beside a job that grows and one that streams a large file. */
final class CacheBench {
    private static final List<String> ARMS = List.of("alone", "idle", "capped", "ullage");
    private static final long CAPACITY_MIB = 1024;
    /** What is left by 300 MiB of table, the buffers and the processes, less a margin. Its user has to know that. */
    private static final long FIXED_CAP_MIB = 560;

    private static final double LOAD = 0.3;

    private record Sizes(int rounds, int warmSeconds, int seconds, int scale, int streamedMib) {}

    private record Turn(long p99Usec, long refaults, long lostCpuMs) {}

    private final Sandbox box;
    private final Postgres database;
    private final Sizes sizes;

    private CacheBench(Sandbox box, Postgres database, Sizes sizes) {
        this.box = box;
        this.database = database;
        this.sizes = sizes;
    }

    static List<Figure> run(boolean quick) throws IOException {
        Optional<Path> programs = Postgres.findPrograms();
        if (programs.isEmpty()) {
            return List.of(Target.CACHED_TABLE_OVER_ALONE.skipped(Postgres.REQUIREMENT));
        }
        try (var box = new Sandbox(ScratchCgroup.create())) {
            Cgroup whole = box.scratch().cgroup();
            CgroupFiles.of(whole).setMemoryLimit(whole, CAPACITY_MIB * MIB);
            Sizes sizes = quick ? new Sizes(1, 0, 1, 1, 32) : new Sizes(5, 2, 6, 20, 1536);
            return new CacheBench(box, new Postgres(box, programs.get()), sizes).measure();
        }
    }

    private List<Figure> measure() throws IOException {
        database.start(sizes.scale(), "-c shared_buffers=64MB -c autovacuum=off");
        database.finish(
                "psql -c checkpoint; dd if=/dev/zero of=archive bs=1M oflag=direct count=" + sizes.streamedMib());
        readTable();
        long rate = Math.round(LOAD * database.pgbench(1, "").size());
        Rounds<Turn> rounds = Rounds.play(
                ARMS, sizes.rounds(), (arm, round) -> play(arm, "--rate=" + rate + " --random-seed=" + round));
        return List.of(
                Target.CACHED_TABLE_OVER_ALONE.measured(
                        rounds.median("ullage", Turn::p99Usec) / rounds.median("alone", Turn::p99Usec),
                        "%.2f ms against %.2f; cpu.idle %.2f, and with a fixed cap %.2f; at %d a second",
                        rounds.median("ullage", Turn::p99Usec) / 1e3,
                        rounds.median("alone", Turn::p99Usec) / 1e3,
                        rounds.median("idle", Turn::p99Usec) / 1e3,
                        rounds.median("capped", Turn::p99Usec) / 1e3,
                        rate),
                Target.REFAULTED_PAGES.measured(
                        rounds.median("ullage", Turn::refaults),
                        "in a round; alone %.0f, cpu.idle %.0f, and with a fixed cap %.0f",
                        rounds.median("alone", Turn::refaults),
                        rounds.median("idle", Turn::refaults),
                        rounds.median("capped", Turn::refaults)),
                Target.LOST_CPU_SECONDS.measured(
                        rounds.median("ullage", Turn::lostCpuMs) / 1e3,
                        "in a round; cpu.idle %.2f, and with a fixed cap %.2f",
                        rounds.median("idle", Turn::lostCpuMs) / 1e3,
                        rounds.median("capped", Turn::lostCpuMs) / 1e3));
    }

    /** Each of Ullage's turns has a new agent, which has never seen the database hurt. */
    private Turn play(String arm, String options) throws IOException {
        database.finish("dd if=archive iflag=nocache count=0");
        readTable();
        if (!arm.equals("ullage")) {
            return serveBeside(
                    BatchJobs.byHand(box, (arm.equals("capped") ? FIXED_CAP_MIB : CAPACITY_MIB) * MIB),
                    !arm.equals("alone"),
                    options);
        }
        Process agent = box.serveAsUnit();
        Turn turn = serveBeside(BatchJobs.underUllage(box), true, options);
        Sandbox.signal(agent, Signal.TERM);
        agent.onExit().join();
        Sandbox.Outcome restore = box.ullage("restore", "--evict");
        if (restore.status() != 0) {
            throw new IOException(restore.err());
        }
        return turn;
    }

    private Turn serveBeside(BatchJobs jobs, boolean working, String options) throws IOException {
        try (jobs) {
            MemoryLoad growing = jobs.start("growing");
            MemoryLoad streaming = jobs.start("streaming");
            if (sizes.warmSeconds() > 0) {
                database.pgbench(sizes.warmSeconds(), options);
            }
            long refaultsBefore = refaults();
            if (working) {
                growing.send("spin 1");
                growing.send("heap 900 250");
                streaming.send("stream 1000 archive");
            }
            long p99Usec = Bench.p99(database.pgbench(sizes.seconds(), options));
            return new Turn(p99Usec, refaults() - refaultsBefore, jobs.lostCpuMs());
        }
    }

    /** Brings back what an earlier turn has pushed out. */
    private void readTable() throws IOException {
        String files = "select pg_relation_filepath(oid) from pg_class where relname like 'pgbench_accounts%'";
        database.finish("cd data; cat $(psql -Atc \"" + files + "\") >/dev/null");
    }

    private long refaults() {
        Path stat = database.cgroup.file(Controller.MEMORY, "memory.stat");
        return Long.parseLong(
                KernelFiles.readAfter(stat, "workingset_refault_file ").get(0));
    }
}
