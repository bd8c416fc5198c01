package io.ullage.harness;

import static io.ullage.harness.Await.eventually;
import static io.ullage.harness.MemoryChecks.assertEvicted;
import static io.ullage.harness.MemoryChecks.assertSpared;
import static io.ullage.harness.MemoryChecks.capMib;
import static io.ullage.harness.MemoryChecks.events;
import static io.ullage.harness.MemoryChecks.service;
import static io.ullage.harness.MemoryChecks.slice;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.ullage.cli.client.AgentClient;
import io.ullage.core.workload.Level;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.Signal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Who is ended for memory, how, and what may not stand in the way. */
@Timeout(120)
class MemoryEvictionIT {
    private static final String SPIN_ON_EVERY_CPU =
            "spin " + ProcessPriorities.affinity(0).size();

    @Test
    void aJobOverItsRequestGoesBeforeOneWithinIt() throws Exception {
        try (var box = slice("cgroup")) {
            box.serve();
            MemoryLoad modest = MemoryLoad.job(box, "modest --memory 200Mi").after("heap 160");
            MemoryLoad greedy = MemoryLoad.job(box, "greedy --memory 20Mi");
            greedy.after("heap 250").send("heap 80 100");
            eventually(() -> assertThat(events(box, "evicted")).isNotEmpty());
            assertSpared(box, modest);
            assertEvicted(box, "greedy", greedy);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"cgroup", "process"})
    void smallJobsDoNotDieJustBeforeTheLargeOne(String backend) throws Exception {
        try (var box = slice(backend)) {
            box.serve();
            MemoryLoad tiny = MemoryLoad.job(box, "tiny").after("heap 12");
            MemoryLoad small = MemoryLoad.job(box, "small").after("heap 30");
            MemoryLoad large = MemoryLoad.job(box, "large").after("heap 300");
            service(box).ask("heap 300 150");
            assertEvicted(box, "large", large);
            assertSpared(box, tiny, small);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"tmpfs", "sysv"})
    void memoryThatOutlivesAJobIsNamedOnceAndKillsNoBystander(String kind) throws Exception {
        try (var box = slice("cgroup")) {
            box.serve();
            MemoryLoad first = MemoryLoad.job(box, "first").after("heap 4");
            MemoryLoad second = MemoryLoad.job(box, "second").after("heap 4");
            MemoryLoad leaver = MemoryLoad.job(box, "leaver");
            String file = "/dev/shm/" + box.scratch().name();
            String answer = leaver.ask(kind.equals("tmpfs") ? "write 300 " + file : "sysv 300");
            Sandbox.Outcome removal;
            try {
                leaver.kill();
                service(box).ask("heap 300 200");
                assertSpared(box, first, second);
                eventually(() -> assertThat(events(box, "stranded")).hasSize(1));
                assertThat(box.ullage("explain", "leaver").out()).contains("left behind 300Mi", "ipcrm");
                eventually(() -> assertThat(box.ullage("top").out()).contains("Stranded: 300Mi"));
            } finally {
                removal = kind.equals("tmpfs") ? box.finish("rm", file) : box.finish("ipcrm", "-m", answer);
            }
            assertThat(removal.status()).as("the data is still there to remove").isZero();
        }
    }

    @Test
    void nobodyDiesForAFigureThatStillCountsTheLastVictim() throws Exception {
        try (var box = slice("cgroup")) {
            box.serve();
            MemoryLoad bystander =
                    MemoryLoad.job(box, "bystander --priority 10").after("heap 24");
            for (int round = 0; round < 3; round++) {
                eventually(() -> assertThat(capMib(box)).isGreaterThan(400));
                MemoryLoad large = MemoryLoad.job(box, "large-" + round).after("heap 300");
                MemoryLoad service = MemoryLoad.run(box, "--name service-" + round);
                service.after(SPIN_ON_EVERY_CPU, "heap 300");
                assertEvicted(box, "large-" + round, large);
                Polling.until(Duration.ofMillis(500), () -> !bystander.isAlive());
                service.kill();
            }
            assertThat(events(box, "evicted")).hasSize(3);
            assertThat(bystander.ask("verify")).isEqualTo("intact 24");
        }
    }

    @Test
    void aWantOfDescriptorsNeitherChangesTheVictimNorRepeatsItsEviction() throws Exception {
        try (var box = slice("cgroup")) {
            Process agent = box.serve();
            MemoryLoad bystander =
                    MemoryLoad.job(box, "bystander --priority 10").after("heap 24");
            MemoryLoad large = MemoryLoad.job(box, "large").after("heap 300");
            MemoryLoad service = service(box);
            long usual = Long.parseLong(
                    KernelFiles.readAfter(Procfs.of((int) agent.pid()).resolve("limits"), "Max open files")
                            .get(0));
            Sandbox.limitDescriptors(agent, 3);
            service.ask("heap 300 300");
            for (int flicker = 0; flicker < 100; flicker++) {
                Sandbox.limitDescriptors(agent, flicker % 2 == 0 ? 3 : usual);
            }
            assertEvicted(box, "large", large);
            assertSpared(box, bystander);
            assertThat(events(box, "evicted")).hasSize(1);
        }
    }

    @Test
    void aJobThatTheKernelHalfKillsEndsWholeAndIsCounted() throws Exception {
        try (var box = slice("cgroup")) {
            box.serve();
            Sandbox.Outcome pipeline = box.ullage(
                    "run",
                    "--qos=reclaimed",
                    "--name=pipeline",
                    "--wait=20s",
                    "--memory-limit=64Mi",
                    "--",
                    "sh",
                    "-c",
                    "head -c 200M /dev/zero | sort | (cat; sleep 10; echo complete)");
            assertThat(pipeline.out()).isEmpty();
            assertThat(pipeline.status()).isEqualTo(128 + 9);
            eventually(() -> assertThat(events(box, "evicted"))
                    .singleElement()
                    .asString()
                    .startsWith("evicted default/pipeline "));
        }
    }

    @Test
    void aVictimMaySaveItsWorkWhenTheServiceGrowsSlowly() throws Exception {
        try (var box = slice("cgroup")) {
            box.serve();
            MemoryLoad service = service(box).after("heap 160");
            MemoryLoad job = MemoryLoad.job(box, "job").after("save saved", "heap 300");
            service.send("heap 60 5");
            assertEvicted(box, "job", job);
            assertThat(box.directory.resolve("saved")).exists();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"cgroup", "process"})
    void aStoppedJobIsContinuedSoThatItSeesSigterm(String backend) throws Exception {
        try (var box = slice(backend)) {
            box.serve();
            MemoryLoad job = MemoryLoad.job(box, "job --grace 10s").after("save saved");
            Sandbox.signal(job.process(), Signal.STOP);
            eventually(() -> assertThat(state(job)).isEqualTo("T"));
            assertThat(box.ullage("delete", "job").status()).isZero();
            eventually(() -> assertThat(job.isAlive()).isFalse());
            assertThat(box.directory.resolve("saved")).exists();
        }
    }

    private static String state(MemoryLoad load) {
        return KernelFiles.readAfter(Procfs.of(load.pid()).resolve("status"), "State:")
                .get(0);
    }

    private static FrozenDisk disk(Sandbox box, Path directory) throws IOException {
        assumeTrue(
                box.finish("sh", "-c", "command -v mkfs.ext4 && command -v fsfreeze && losetup -f")
                                .status()
                        == 0,
                "needs e2fsprogs, fsfreeze and a loop device");
        return new FrozenDisk(directory);
    }

    @Test
    void aStuckStateDiskDelaysNoSignalAndShortensNoGrace() throws Exception {
        try (var box = slice("cgroup");
                var disk = disk(box, box.stateDir())) {
            box.serve();
            MemoryLoad deleted =
                    MemoryLoad.job(box, "deleted --grace 4s --priority 10").after("note told");
            MemoryLoad large = MemoryLoad.job(box, "large").after("heap 300");
            MemoryLoad service = service(box);
            disk.freeze();
            Process admission = box.startUllage("run", "--", "true");
            Polling.until(Duration.ofMillis(1500), () -> !admission.isAlive());

            box.startUllage("delete", "deleted");
            service.ask("heap 300 300");
            Path logged = box.directory.resolve("told");
            eventually(() -> assertThat(logged).exists());
            eventually(() -> assertThat(deleted.isAlive()).isFalse());
            assertThat(Files.getLastModifiedTime(logged).toInstant())
                    .isBefore(Instant.now().minusSeconds(2));
            eventually(() -> assertThat(large.isAlive()).isFalse());
        }
    }

    @Test
    void aVictimThatCannotDieHoldsUpNoOther() throws Exception {
        try (var box = slice("cgroup");
                var disk = disk(box, box.directory.resolve("dead"))) {
            box.serve();
            MemoryLoad stuck = MemoryLoad.job(box, "stuck").after("heap 60");
            List<MemoryLoad> others = new ArrayList<>();
            for (int i = 0; i < 3; i++) {
                others.add(MemoryLoad.job(box, "other-" + i + " --priority 10").after("heap 90"));
            }
            MemoryLoad service = service(box);
            disk.freeze();
            stuck.send("write 1 dead/file");
            eventually(() -> assertThat(state(stuck)).isEqualTo("D"));

            service.ask("heap 440");
            Polling.until(Duration.ofSeconds(10), () -> others.stream().noneMatch(MemoryLoad::isAlive));
            assertThat(others).as("after %s", box.events()).noneMatch(MemoryLoad::isAlive);
            assertThat(stuck.isAlive()).isTrue();
        }
    }

    @Test
    void aCrowdThatIgnoresSigtermNeitherHoldsUpAKillNorWedgesTheAgent() throws Exception {
        try (var box = slice("cgroup");
                var client = new AgentClient(box.runDir())) {
            box.configure(MemoryChecks.SLICE + "maxPods: 500");
            box.serve();
            MemoryLoad large = MemoryLoad.job(box, "large").after("heap 250");
            MemoryLoad service = service(box);
            List<Process> crowd = new ArrayList<>();
            List<String> names = new ArrayList<>();
            for (int i = 0; i < 480; i++) {
                crowd.add(box.start(box.command("env", "--ignore-signal=TERM", "sleep", "100")));
                names.add("deaf-" + i);
                Sandbox.admit(client, names.get(i), Level.RECLAIMED, (int)
                        crowd.get(i).pid());
            }
            service.ask(SPIN_ON_EVERY_CPU);
            for (List<String> half : List.of(names.subList(0, 240), names.subList(240, 480))) {
                box.startUllage(
                        Stream.concat(Stream.of("delete"), half.stream()).toArray(String[]::new));
            }
            eventually(() -> assertThat(crowd).anyMatch(job -> !job.isAlive()));

            service.ask("heap 300");
            assertThat(Polling.until(Duration.ofSeconds(10), () -> !large.isAlive()))
                    .as("whether the large job has been killed")
                    .isTrue();
            service.kill();
            eventually(() ->
                    assertThat(crowd.stream().filter(Process::isAlive).count()).isZero());
            eventually(() -> assertThat(box.names()).isEmpty());
        }
    }

    @Test
    void whateverIsInBatchsTreeIsTheKernelsFirstVictimUntilItIsReleased() throws Exception {
        try (var box = slice("cgroup")) {
            Process agent = box.serve();
            MemoryLoad unit = MemoryLoad.in(box, box.scratch().child("outside"));
            List<String> usual = prioritiesOf(box, unit);
            box.scratch().child("ullage-reclaimed/backup.service").attach(unit.pid());
            eventually(() -> assertThat(prioritiesOf(box, unit)).containsExactly("1000", "19", "idle"));

            MemoryLoad service = MemoryLoad.run(box, "--name service --memory 16Mi");
            assertThat(Integer.parseInt(prioritiesOf(box, service).get(0)))
                    .isLessThanOrEqualTo(Integer.parseInt(usual.get(0)));

            Sandbox.signal(agent, Signal.TERM);
            agent.waitFor();
            assertThat(box.ullage("restore", "--release").status()).isZero();
            assertThat(prioritiesOf(box, unit)).isEqualTo(usual);
        }
    }

    /** Its OOM score, nice value and I/O class. */
    private static List<String> prioritiesOf(Sandbox box, MemoryLoad load) throws IOException {
        String script = "cat /proc/$0/oom_score_adj; cut -d' ' -f19 /proc/$0/stat; ionice -p $0";
        return box.finish("sh", "-c", script, "" + load.pid()).out().lines().toList();
    }
}
