package io.ullage.harness;

import static io.ullage.harness.Await.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import io.ullage.api.v1.AdmitRequest;
import io.ullage.api.v1.EventsRequest;
import io.ullage.api.v1.EvictRequest;
import io.ullage.api.v1.EvictionServiceGrpc;
import io.ullage.cli.client.AgentClient;
import io.ullage.cli.demo.LoadProcess;
import io.ullage.core.nodesample.NodeInventory;
import io.ullage.core.nodesample.NodeResources;
import io.ullage.core.nodesample.NodeSample;
import io.ullage.core.nodesample.WorkloadInfo;
import io.ullage.core.nodesample.WorkloadUsage;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.ColocationOptions;
import io.ullage.core.workload.Level;
import io.ullage.formats.state.Recordings;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.network.NetTools;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.Signal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(180)
class AdvisorIT {
    private static final long BOUND_NS = TimeUnit.SECONDS.toNanos(60);

    private static final String LOAD_EVICTION = "eviction: {load: {mode: on}}";

    private static int overloadThreads() {
        return 4 * ProcessPriorities.affinity(0).size();
    }

    @ParameterizedTest
    @ValueSource(strings = {"cgroup", "process"})
    void overloadCostsTheBusyJobItsLifeAndExplainSaysWhy(String backend) throws Exception {
        try (var box = Assume.sandbox(backend)) {
            box.configure(LOAD_EVICTION);
            box.serve();
            LoadProcess service = box.workload("service", Level.SHARED);
            LoadProcess asleep = box.workload("asleep", Level.RECLAIMED);
            LoadProcess busy = box.workload("busy", Level.RECLAIMED);
            busy.ask("compress", 2, BOUND_NS);
            service.ask("compress", overloadThreads(), BOUND_NS);
            eventually(() -> assertThat(box.events()).anyMatch(event -> event.startsWith("evicted")));
            service.ask("rest");

            eventually(() -> assertThat(busy.isAlive()).isFalse());
            eventually(() -> assertThat(box.events()).anyMatch(event -> event.contains("batch may return to CPUs")));
            assertThat(box.ullage("explain", "busy").out())
                    .contains(
                            "batch gives up CPUs",
                            "the load of pool share is",
                            "above 180% in 4 of the last 4",
                            "ranking: default/busy");
            assertThat(List.of(service, asleep)).allMatch(LoadProcess::isAlive);
        }
    }

    @Test
    void aSpikeEvictsNobody() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            box.configure(LOAD_EVICTION);
            box.serve();
            LoadProcess service = box.workload("service", Level.SHARED);
            LoadProcess job = box.workload("job", Level.RECLAIMED);
            job.ask("compress", 1, BOUND_NS);
            eventually(() -> {
                service.ask("compress", overloadThreads(), TimeUnit.SECONDS.toNanos(1));
                TimeUnit.MILLISECONDS.sleep(2300);
                assertThat(box.events()).anyMatch(event -> event.contains("batch may return to CPUs"));
            });
            assertThat(box.events()).noneMatch(event -> event.startsWith("evicted"));
            assertThat(job.isAlive()).isTrue();
        }
    }

    @Test
    void aLeakingServiceCostsOnlyTheLeastImportantJob() throws Exception {
        try (var box = Assume.sandbox("cgroup");
                var client = new AgentClient(box.runDir())) {
            box.configure("guard: {memoryReserve: 96Mi}");
            box.serve();
            LoadProcess service = box.workload("service", Level.SHARED);
            LoadProcess expensive = box.workload("expensive", Level.RECLAIMED);
            LoadProcess cheap = box.load(null);
            AdmitRequest.Builder request = Sandbox.request("cheap", Level.RECLAIMED, cheap.pid()).toBuilder();
            request.getPodBuilder().setPriority(-1);
            client.allocations(stub -> stub.admit(request.build()));
            expensive.ask("hold", 120 * Amounts.MIB);
            cheap.ask("hold", 150 * Amounts.MIB);

            for (int leak = 0; leak < 50 && cheap.isAlive(); leak++) {
                service.ask("hold", 4 * Amounts.MIB);
                TimeUnit.MILLISECONDS.sleep(100);
            }
            eventually(() -> assertThat(box.events()).anyMatch(event -> event.startsWith("released default/cheap")));
            assertThat(box.ullage("explain", "cheap").out())
                    .contains("to free", "The ranking: default/cheap (priority -1");
            assertThat(List.of(service, expensive)).allMatch(LoadProcess::isAlive);
        }
    }

    @Test
    void poolsDivideTheCpusUntilTheAgentStops() throws Exception {
        IdSet cpus = Assume.twoCpusOrMore();
        try (var box = Assume.sandbox("cgroup")) {
            box.configure("advisor: {rampUp: 0}");
            Process agent = box.serve();
            int web = (int) box.startUllage("run", "--", "sleep", "60").pid();
            int db = (int) box.startUllage("run", "--pool", "data", "--", "sleep", "60")
                    .pid();
            eventually(() ->
                    assertThat(ProcessPriorities.affinity(web)).isEqualTo(cpus.minus(ProcessPriorities.affinity(db))));
            assertThat(box.ullage("pressure", "-o", "json").json().get("pools").findValuesAsText("name"))
                    .containsExactly("data", "share", "reclaim");
            eventually(() -> assertThat(box.ullage("top").out())
                    .contains("Pools: data on " + ProcessPriorities.affinity(db) + ", share on "));
            Sandbox.signal(agent, Signal.TERM);
            agent.waitFor();
            assertThat(List.of(ProcessPriorities.affinity(web), ProcessPriorities.affinity(db)))
                    .containsOnly(cpus);
        }
    }

    @Test
    void batchIsAdmittedAgainstHeadroomAndCanBeEvictedByACaller() throws Exception {
        try (var box = Assume.sandbox("cgroup");
                var client = new AgentClient(box.runDir())) {
            box.configure("advisor: {cpuMargin: 4096}");
            box.serve();
            assertThat(box.ullage("pressure", "-o", "json")
                            .json()
                            .at("/headroom/0/cpuMillis")
                            .asLong(-1))
                    .isZero();
            assertThat(box.ullage("run", "--qos", "reclaimed", "--cpu", "100m", "--", "true")
                            .err())
                    .contains("0 of 0 is free");

            LoadProcess job = box.workload("job", Level.RECLAIMED);
            client.call(channel -> EvictionServiceGrpc.newBlockingStub(channel)
                    .evict(EvictRequest.newBuilder()
                            .setUid("job")
                            .setReason("a drill")
                            .build()));
            eventually(() -> assertThat(job.isAlive()).isFalse());
            assertThat(client.<String>call(channel -> EvictionServiceGrpc.newBlockingStub(channel)
                            .watch(EventsRequest.getDefaultInstance())
                            .next()
                            .getReason()))
                    .isEqualTo("a caller asked for it: a drill");
        }
    }

    @Test
    void theReaperTakesAJobsPageCacheAndNotItsLife() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            box.configure("advisor: {memoryWatermark: 1Pi}");
            box.serve();
            assumeTrue(Files.exists(Path.of("/sys/devices/system/node/node0/meminfo")), "needs a kernel with NUMA");
            Process job = box.startUllage(
                    "run",
                    "--qos",
                    "reclaimed",
                    "--name",
                    "job",
                    "--",
                    "sh",
                    "-c",
                    "dd if=/dev/zero of=file bs=1M count=200 conv=fsync && touch written && sleep 60");
            eventually(() -> assertThat(box.directory.resolve("written")).exists());
            eventually(() -> assertThat(
                            Long.parseLong(box.scratch().readBatch(Controller.MEMORY, "memory.usage_in_bytes")))
                    .isLessThan(50 * Amounts.MIB));
            assertThat(box.events()).anyMatch(event -> event.startsWith("squeezed default/job it gives up"));
            assertThat(job.isAlive()).isTrue();
        }
    }

    @Test
    void anObservedOverloadIsRecordedThroughACrashAndReplayedUnderAnyConfiguration() throws Exception {
        try (var box = Assume.sandbox("process")) {
            box.configure(LOAD_EVICTION);
            box.serve("--observe");
            LoadProcess job = box.workload("job", Level.RECLAIMED);
            LoadProcess service = box.workload("service", Level.SHARED);
            Path file = box.directory.resolve("day.rec");
            Process recorder = box.startUllage("record", "--out", "day.rec");
            eventually(() -> assertThat(
                            Files.exists(file) && Files.readString(file).contains("default/job"))
                    .isTrue());
            job.ask("compress", 1, BOUND_NS);
            service.ask("compress", overloadThreads(), BOUND_NS);
            eventually(() -> assertThat(box.events()).anyMatch(event -> event.startsWith("spared default/job")));
            int lines = Files.readAllLines(file).size();
            eventually(() -> assertThat(Files.readAllLines(file)).hasSizeGreaterThan(lines + 1));
            assertThat(job.isAlive()).isTrue();
            service.ask("rest");
            job.ask("rest");
            recorder.destroyForcibly().waitFor();
            Files.writeString(file, "0123abcd {\"cast\":", StandardOpenOption.APPEND);
            assertThat(box.ullage("record", "--out", "day.rec", "--for", "1s").status())
                    .isZero();

            JsonNode replay = box.ullage("replay", "day.rec", "-o", "json").json();
            assertThat(List.of(
                            replay.get("evictions").asInt(),
                            replay.get("damagedLines").asInt()))
                    .containsExactly(1, 1);
            assertThat(box.ullage("replay", "day.rec", "-o", "json").json()).isEqualTo(replay);
            box.configure("preset: katalyst");
            assertThat(box.ullage("replay", "day.rec").out())
                    .contains("0 workloads would have been evicted", "cannot show");
            assertThat(box.ullage("record", "--out", "day.rec", "--max-size", "1Ki")
                            .out())
                    .contains("0 scenes", "--max-size");
            assertThat(box.ullage("record", "--out", "config.yaml").status()).isEqualTo(2);
            assertThat(box.directory.resolve("config.yaml")).content().endsWith("katalyst");
        }
    }

    @Test
    void thePageDrawsItsChartsAndKeepsNamesAsText() throws Exception {
        assumeTrue(NetTools.find("chromium").isPresent(), "needs chromium");
        String name = "default/</script><img src=x>\"'<!--\033[2J\n../*data*/";
        try (var box = Assume.sandbox("process")) {
            box.configure(LOAD_EVICTION);
            Function<NodeSample, String> writer = Recordings.writer();
            Files.writeString(
                    box.directory.resolve("day.rec"),
                    Recordings.FORMAT.header("boot")
                            + IntStream.range(0, 20)
                                    .mapToObj(second -> writer.apply(overloaded(name, second)))
                                    .collect(Collectors.joining()));
            assertThat(box.ullage("replay", "day.rec", "--html", "day.html").out())
                    .contains("<!--?[2J?../*data*/: ");

            // Chromium's own sandbox refuses root. The page is the test's, and no name resolves.
            String page = box.finish(
                            "chromium",
                            "--headless",
                            "--no-sandbox",
                            "--disable-background-networking",
                            "--host-resolver-rules=MAP * ~NOTFOUND",
                            "--user-data-dir=profile",
                            "--dump-dom",
                            "day.html")
                    .out();
            assertThat(page.split("<canvas", -1)).hasSize(4);
            assertThat(page)
                    .contains("<td>default/&lt;/script&gt;&lt;img src=x&gt;\"'&lt;!--\033[2J\n../*data*/</td>")
                    .doesNotContain("<img");
        }
    }

    private static NodeSample overloaded(String jobName, int second) {
        IdSet cpu = IdSet.of(0);
        var inventory = new NodeInventory(
                new NodeResources(cpu, cpu, IdSet.EMPTY, 1000, 1L << 30, List.of(cpu), new TreeMap<>(Map.of(0, cpu))),
                List.of(
                        new WorkloadInfo(1, "web", "default/web", Level.SHARED, 0, 0, ColocationOptions.NONE, 0, 0, 0),
                        new WorkloadInfo(2, "job", jobName, Level.RECLAIMED, 0, 0, ColocationOptions.NONE, 0, 0, 0)));
        return new NodeSample(
                second * 1000L,
                second * 1000L,
                inventory,
                List.of(new WorkloadUsage(990, 4000, 1000, 0, 0, 0), new WorkloadUsage(10, 1000, 1000, 0, 0, 0)),
                0,
                new TreeMap<>(),
                new NodeSample.Lent(50, 0, Long.MAX_VALUE));
    }
}
