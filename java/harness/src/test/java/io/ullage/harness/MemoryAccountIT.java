package io.ullage.harness;

import static io.ullage.core.quantity.Amounts.MIB;
import static io.ullage.harness.Await.eventually;
import static io.ullage.harness.MemoryChecks.CAPACITY_MIB;
import static io.ullage.harness.MemoryChecks.SETTLING;
import static io.ullage.harness.MemoryChecks.SLICE;
import static io.ullage.harness.MemoryChecks.assertEvicted;
import static io.ullage.harness.MemoryChecks.assertSpared;
import static io.ullage.harness.MemoryChecks.capMib;
import static io.ullage.harness.MemoryChecks.events;
import static io.ullage.harness.MemoryChecks.service;
import static io.ullage.harness.MemoryChecks.slice;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.SoftAssertions.assertSoftly;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.process.Signal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What counts as memory in use, seen in batch's cap, in admission and in who survives. */
@Timeout(120)
class MemoryAccountIT {
    /** The reserve, and the loads' own small needs. */
    private static final long SLACK_MIB = 64;

    private static boolean leavesOut(long capMib, long heldMib) {
        return capMib <= CAPACITY_MIB - heldMib && capMib >= CAPACITY_MIB - heldMib - SLACK_MIB;
    }

    @Test
    void lendsAllButWhatAServiceHoldsOfEachKind() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            box.serve();
            MemoryLoad.job(box, "job");
            Map<String, Long> caps = new LinkedHashMap<>();
            for (String order : List.of("heap 200", "shared 200", "pipes 200", "sockets 200", "lock 200 index")) {
                eventually(() -> assertThat(capMib(box)).as("before %s", order).isGreaterThan(CAPACITY_MIB - 100));
                MemoryLoad service =
                        MemoryLoad.in(box, box.scratch().child("service")).after(order);
                Polling.until(Duration.ofSeconds(10), () -> leavesOut(capMib(box), 200));
                caps.put(order, capMib(box));
                service.kill();
            }
            assertThat(caps)
                    .allSatisfy((order, cap) -> assertThat(leavesOut(cap, 200))
                            .as("a cap of %d MiB beside '%s'", cap, order)
                            .isTrue());
        }
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
            # what is there                   | the job does          | the service does          | which needs
            a job's MADV_FREE pages           | heap 30;lazyfree 300  | heap 250 200              | 250
            a job's dentries                  | heap 30;dentries 200 . | heap 350 200             | 350
            a service's MADV_FREE pages       | heap 300              | heap 100;lazyfree 250     | 100
            a service's dentries              | heap 300              | heap 100;dentries 150 .   | 100
            shared memory beside a cold file  | heap 200              | shared 200;write 200 log  | 200
            """)
    void killsNobodyForMemoryThatIsNotNeeded(String what, String jobOrders, String serviceOrders, long neededMib)
            throws Exception {
        try (var box = slice("cgroup")) {
            box.serve();
            MemoryLoad job = MemoryLoad.job(box, "job").after(jobOrders.split(";"));
            MemoryLoad service = service(box).after(serviceOrders.split(";"));
            assertSpared(box, job, service);
            eventually(() -> assertThat(capMib(box)).isLessThanOrEqualTo(CAPACITY_MIB - neededMib));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"cgroup", "process"})
    void countsWhatForksShareOnce(String backend) throws Exception {
        try (var box = slice(backend)) {
            box.serve();
            MemoryLoad heap = MemoryLoad.job(box, "heap").after("heap 110", "fork 7");
            MemoryLoad shared = MemoryLoad.job(box, "shared").after("shared 110", "fork 7");
            MemoryLoad service = service(box).after("heap 60", "shared 60", "fork 7");
            assertSpared(box, heap, shared, service);

            // Once is not never: this leaves room for neither job.
            service.ask("heap 300 300");
            assertEvicted(box, "heap", heap);
            assertEvicted(box, "shared", shared);
        }
    }

    @Test
    void lowersALimitOverWhatTheKernelCanTakeBackAndNoFurther() throws Exception {
        try (var box = slice("cgroup")) {
            box.serve();
            assertThat(limitPod(box, "400Mi").status()).isZero();
            MemoryLoad web = MemoryLoad.run(box, "--pod web").after("heap 40", "dentries 100 .", "lazyfree 100");
            LockSupport.parkNanos(SETTLING.toNanos());
            Sandbox.Outcome lowered = limitPod(box, "64Mi");
            assertThat(lowered.status()).as("%s", lowered).isZero();
            assertThat(limitPod(box, "24Mi").status()).isOne();
            assertThat(web.ask("verify")).isEqualTo("intact 40");
        }
    }

    private static Sandbox.Outcome limitPod(Sandbox box, String limit) throws IOException {
        Files.writeString(box.directory.resolve("pod.yaml"), """
                kind: Pod
                metadata: {name: web}
                spec: {containers: [{name: main, resources: {requests: {memory: 16Mi}, limits: {memory: %s}}}]}
                """.formatted(limit));
        return box.ullage("apply", "-f", "pod.yaml");
    }

    @Test
    void theHolderOfEachKindIsTheVictim() throws Exception {
        try (var box = slice("cgroup")) {
            box.serve();
            MemoryLoad small = MemoryLoad.job(box, "small").after("heap 20");
            MemoryLoad service = service(box);
            // Each fork has half a MiB of page tables.
            for (String orders : List.of("lock 300 model", "pipes 300", "sockets 300", "heap 200;fork 250")) {
                String name = orders.split(" ")[0];
                eventually(() -> assertThat(capMib(box)).isGreaterThan(CAPACITY_MIB - SLACK_MIB));
                MemoryLoad holder = MemoryLoad.job(box, name).after(orders.split(";"));
                service.ask("heap 230 200");
                assertEvicted(box, name, holder);
                service.ask("free");
            }
            assertSpared(box, small, service);
        }
    }

    @ParameterizedTest
    @CsvSource({"0, 0", "4096, 1"})
    void hugePagesAreNotPromisedToBatch(int hugePages, int status) throws Exception {
        try (var box = Assume.sandbox("process")) {
            String cpu = "sys/devices/system/cpu/";
            String node = "sys/devices/system/node/";
            String pool = "hugepages/hugepages-2048kB/nr_hugepages";
            Map<String, Object> files = Map.ofEntries(
                    Map.entry(cpu + "online", "0"),
                    Map.entry(cpu + "cpu0/topology/physical_package_id", "0"),
                    Map.entry(cpu + "cpu0/topology/core_id", "0"),
                    Map.entry(cpu + "cpu0/topology/thread_siblings_list", "0"),
                    Map.entry(cpu + "cpu0/topology/core_siblings_list", "0"),
                    Map.entry(node + "online", "0"),
                    Map.entry(node + "node0/cpulist", "0"),
                    Map.entry(node + "node0/distance", "10"),
                    Map.entry(node + "node0/meminfo", "Node 0 MemTotal: 16777216 kB"),
                    Map.entry(node + "node0/" + pool, hugePages),
                    Map.entry("sys/kernel/mm/" + pool, hugePages),
                    Map.entry("proc/meminfo", "MemTotal: 16777216 kB"),
                    Map.entry("pod.yaml", """
                            kind: Pod
                            metadata: {name: job}
                            spec:
                              containers: [{name: main, resources: {limits: {ullage.io/reclaimed-memory: 12Gi}}}]"""));
            for (var file : files.entrySet()) {
                Path path = box.directory.resolve(file.getKey());
                Files.createDirectories(path.getParent());
                Files.writeString(path, file.getValue() + "\n");
            }
            Sandbox.Outcome plan = box.ullage("plan", "--root", ".", "-f", "pod.yaml");
            assertThat(plan.status()).as("%s", plan).isEqualTo(status);
        }
    }

    @Test
    void keepsCacheThatAServiceReadsFromBatchAndFromItsFileTraffic() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            box.serve();
            MemoryLoad job = MemoryLoad.job(box, "job");
            Cgroup database = box.scratch().child("database");
            MemoryLoad.in(box, database)
                    .after("write 200 table", "reread 4 table")
                    .send("reread 300 table");
            eventually(() -> assertThat(capMib(box)).isLessThanOrEqualTo(CAPACITY_MIB - 180));

            long before = refaultedMib(database);
            assertThat(box.finish("truncate", "-s", "1G", "archive").status()).isZero();
            job.after("heap 100", "stream 2 archive");
            assertSpared(box, job);
            assertThat(refaultedMib(database) - before).isLessThan(10);
        }
    }

    private static long refaultedMib(Cgroup cgroup) {
        Path stat = cgroup.file(Controller.MEMORY, "memory.stat");
        return Long.parseLong(
                        KernelFiles.readAfter(stat, "workingset_refault_file ").get(0))
                * 4096
                / MIB;
    }

    @Test
    void admitsEachJobAsTheGreaterOfItsRequestAndItsUse() throws Exception {
        try (var box = slice("cgroup")) {
            box.serve();
            MemoryLoad unsized = MemoryLoad.job(box, "unsized");
            MemoryLoad.job(box, "booked --memory 200Mi");
            unsized.ask("heap 200");
            eventually(() -> assertThat(admission(box, "200Mi")).isEqualTo(125));
            eventually(() -> assertThat(admission(box, "24Mi")).isZero());
        }
    }

    private static int admission(Sandbox box, String request) throws IOException {
        return box.ullage("run", "--qos", "reclaimed", "--memory", request, "--", "true")
                .status();
    }

    @Test
    void aReadingThatCannotBeTrueKillsNobody() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            assumeTrue(box.finish("unshare", "-m", "true").status() == 0, "needs mount namespaces");
            MemoryLoad.in(box, box.scratch().child("service")).ask("heap 150");
            Path real = box.scratch().cgroup().file(Controller.MEMORY, "memory.stat");
            Path forged = Files.writeString(box.directory.resolve("forged"), Files.readString(real));
            // Only the agent sees the forged file.
            Process agent = box.launch(
                    "unshare",
                    "-m",
                    "sh",
                    "-c",
                    "mount --bind forged \"$0\" && exec \"$1\" serve --until-stdin-closes --metrics off --cgroup-root \"$2\"",
                    real.toString(),
                    Sandbox.LAUNCHER,
                    "self/" + box.scratch().name());
            assertThat(box.comesUp(agent)).isTrue();
            MemoryLoad job = MemoryLoad.job(box, "job").after("heap 60");
            Files.writeString(
                    forged,
                    Files.readString(forged).replaceAll("(total_(rss|inactive_anon)) \\d+", "$1 " + (50L << 30)),
                    StandardOpenOption.WRITE);
            assertSpared(box, job);
        }
    }

    @Test
    void aFloorOrReserveThatCannotFitIsRefused() throws Exception {
        try (var box = slice("cgroup")) {
            Process agent = box.serve();
            MemoryLoad job = MemoryLoad.job(box, "job").after("heap 100");
            for (String line : List.of("protect: {db.service: {memory: 400Gi}}", "guard: {memoryReserve: 400Gi}")) {
                int logged = Files.readAllLines(box.agentLog()).size();
                box.configure(SLICE + line);
                assertThat(box.finish("sh", "-c", "kill -HUP " + agent.pid()).status())
                        .isZero();
                eventually(() -> assertThat(
                                Files.readAllLines(box.agentLog()).stream().skip(logged))
                        .anyMatch(said -> said.matches(".*400[.0]*Gi.*")));
            }
            assertSpared(box, job);
            assertThat(capMib(box)).isGreaterThan(CAPACITY_MIB - SLACK_MIB);

            // A start cannot refuse them while a job runs, so it goes ahead and lends nothing new.
            Sandbox.signal(agent, Signal.KILL);
            agent.waitFor();
            box.serve();
            assertSpared(box, job);
            assertThat(admission(box, "24Mi")).isEqualTo(125);
        }
    }

    @Test
    void aStartWithNoWorkloadsRefusesAFloorThatCannotFit() throws Exception {
        try (var box = slice("cgroup")) {
            box.configure(SLICE + "protect: {db.service: {memory: 400Gi}}");
            Sandbox.Outcome start = box.finish(box.serveCommand());
            assertThat(start.status()).isEqualTo(2);
            assertThat(start.err()).contains("do not fit", "lower them");
        }
    }

    @Test
    void aServiceThatComesAndGoesDoesNotFloodTheLog() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            box.serve();
            MemoryLoad.job(box, "job");
            MemoryLoad service = MemoryLoad.in(box, box.scratch().child("service"));
            int before = box.events().size();
            for (int swing = 0; swing < 15; swing++) {
                service.ask("heap 200");
                eventually(() -> assertThat(capMib(box)).isLessThan(CAPACITY_MIB - 150));
                service.ask("free");
                Polling.until(Duration.ofMillis(250), () -> capMib(box) > CAPACITY_MIB - SLACK_MIB);
            }
            assertThat(box.events().stream().skip(before)).hasSizeLessThan(8);
        }
    }

    @Test
    void anObserverSaysWhomItSparedAndLogsNoEviction() throws Exception {
        try (var box = slice("cgroup")) {
            box.serve("--observe");
            MemoryLoad job = MemoryLoad.job(box, "job");
            MemoryLoad service = service(box);
            List.of(job, service).forEach(load -> box.scratch().child("loads").attach(load.pid()));
            job.ask("heap 300");
            service.ask("heap 300 300");
            eventually(
                    () -> assertThat(box.events()).anyMatch(event -> event.matches("(spared|evicted) default/job .*")));
            assertSpared(box, job, service);
            assertSoftly(softly -> {
                softly.assertThat(events(box, "spared")).hasSize(1);
                softly.assertThat(events(box, "evicted")).isEmpty();
            });
        }
    }
}
