package io.ullage.harness;

import static io.ullage.harness.Await.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.ullage.cli.demo.LoadProcess;
import io.ullage.cli.demo.load.BatchLoad;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Level;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.process.Signal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class CpuGuardIT {
    private static final long BOUND_NS = TimeUnit.SECONDS.toNanos(60);
    private static final int SCHED_IDLE = 5;
    private static final Path REDIS = Path.of("/usr/bin/redis-check-rdb");

    private static ProcessStat statOf(LoadProcess job) {
        return ProcessStat.of(job.pid()).orElseThrow();
    }

    private static boolean isInIdleClass(Sandbox box, String backend, LoadProcess job) {
        return backend.equals("cgroup")
                ? box.scratch().readBatch(Controller.CPU, "cpu.idle").equals("1")
                : ProcessPriorities.of(job.pid()).schedulerPolicy() == SCHED_IDLE
                        && statOf(job).nice() == 19;
    }

    @ParameterizedTest
    @ValueSource(strings = {"cgroup", "process"})
    void anOverloadIsLeftToTheKernelButBatchHasAFloorForAsLongAsTheAgentLives(String backend) throws Exception {
        assumeTrue(Procfs.isRoot(), "needs root");
        IdSet cpus = ProcessPriorities.affinity(0);
        try (var box = Assume.sandbox(backend)) {
            Process agent = box.serve();
            LoadProcess job = box.workload("job", Level.RECLAIMED);
            job.ask("compress", 1, BOUND_NS);
            box.load(backend.equals("cgroup") ? box.scratch().child("service") : null)
                    .ask("compress", 3 * cpus.size(), BOUND_NS);

            eventually(() -> assertThat(isInIdleClass(box, backend, job)).isFalse());
            assertThat(ProcessPriorities.affinity(job.pid())).isEqualTo(cpus);
            if (backend.equals("cgroup")) {
                assertThat(box.events()).noneMatch(event -> event.startsWith("squeezed"));
            }

            agent.destroyForcibly();
            eventually(() -> assertThat(isInIdleClass(box, backend, job)).isTrue());
        }
    }

    @Test
    void aSliceSqueezesByQuotaAloneAndADeadAgentLeavesTheSlice() throws Exception {
        IdSet cpus = Assume.twoCpusOrMore();
        try (var box = Assume.sandbox("cgroup")) {
            box.configure("capacity: {cpu: 500m}");
            Process agent = box.serve();
            LoadProcess job = box.workload("job", Level.RECLAIMED);
            job.ask("compress", 1, BOUND_NS);
            box.workload("service", Level.SHARED).ask("compress", 2, BOUND_NS);

            eventually(
                    () -> assertThat(ScratchCgroup.quotaMillicoresOf(job.pid())).isEqualTo(50));
            assertThat(ProcessPriorities.affinity(job.pid())).isEqualTo(cpus);
            Cgroup container = box.scratch().child("ullage-reclaimed/container");
            KernelFiles.write(container.file(Controller.CPUSET, "cpuset.cpus"), cpus);
            KernelFiles.write(container.file(Controller.CPU, "cpu.cfs_quota_us"), 200_000);
            assertThat(box.events()).noneMatch(event -> event.matches("(failed|repaired) .*"));

            agent.destroyForcibly();
            eventually(
                    () -> assertThat(ScratchCgroup.quotaMillicoresOf(job.pid())).isEqualTo(500));
        }
    }

    @Test
    void withoutCgroupsAPauseStopsBatchByTurnsAndADeadAgentLeavesItRunning() throws Exception {
        try (var box = Assume.sandbox("process")) {
            Process agent = box.serve();
            LoadProcess job = box.load(List.of("setsid"), BatchLoad.class);
            box.admit("job", Level.RECLAIMED, job.pid());
            job.ask("compress", 1, BOUND_NS);
            box.ullage("pause");

            eventually(() -> assertThat(statOf(job).isStopped()).isTrue());
            assertThat(ProcessPriorities.affinity(job.pid())).isEqualTo(ProcessPriorities.affinity(0));
            eventually(() -> {
                Sandbox.signal(agent, Signal.CONT);
                TimeUnit.MILLISECONDS.sleep(10);
                Sandbox.signal(agent, Signal.STOP);
                TimeUnit.MILLISECONDS.sleep(10);
                assertThat(statOf(job).isStopped()).isTrue();
            });

            agent.destroyForcibly();
            assertThat(job.ask("rest")).isEqualTo("done");
        }
    }

    @Test
    void anObjectiveOnRedisIsMeasuredCutsBatchBackAndIsUnknownOnceRedisHasGone() throws Exception {
        assumeTrue(Files.exists(REDIS), "needs Debian's redis-tools");
        try (var box = Assume.sandbox("cgroup")) {
            int port = Sandbox.freePort();
            Files.copy(REDIS, box.directory.resolve("redis-server"));
            Process redis =
                    box.start(box.command("./redis-server", "--bind", "127.0.0.1", "--port", "" + port, "--save", "")
                            .redirectOutput(ProcessBuilder.Redirect.DISCARD));
            int metrics = Sandbox.freePort();
            box.configure(
                    "protect: {redis: {latency: {bound: 10us, window: 200ms, interval: 10ms, tcp: '127.0.0.1:%d', send: PING}}}"
                            .formatted(port));
            box.serve("--metrics", "127.0.0.1:" + metrics);
            LoadProcess job = box.workload("job", Level.RECLAIMED);
            job.ask("compress", 2, BOUND_NS);

            eventually(() -> assertThat(box.events())
                    .anyMatch(event -> event.matches("squeezed .* the p99 of redis.service is .*")));
            assertThat(Sandbox.fetch(metrics, "/metrics"))
                    .contains("ullage_objective_latency_seconds{service=\"redis.service\"}");

            redis.destroyForcibly();
            eventually(() -> assertThat(box.events())
                    .anyMatch(event -> event.matches("unmeasured .*redis.service is unknown: .*refused.*")));
            eventually(
                    () -> assertThat(ScratchCgroup.quotaMillicoresOf(job.pid())).isEqualTo(Long.MAX_VALUE));
            assertThat(Sandbox.fetch(metrics, "/metrics"))
                    .contains("ullage_objective_known{service=\"redis.service\"} 0.0")
                    .doesNotContain("ullage_objective_latency_seconds{");
        }
    }

    @Test
    void withoutTheIdleClassAWaitBehindBatchIsSqueezed() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            box.configure("guard: {cpuIdle: false}");
            box.serve();
            LoadProcess job = box.workload("job", Level.RECLAIMED);
            job.ask("compress", 2, BOUND_NS);
            box.load(box.scratch().child("service"))
                    .ask("compress", 3 * ProcessPriorities.affinity(0).size(), BOUND_NS);

            eventually(() ->
                    assertThat(box.events()).anyMatch(event -> event.matches("squeezed .*cgroup service waited.*")));
            assertThat(ProcessPriorities.affinity(job.pid())).isEqualTo(ProcessPriorities.affinity(0));
        }
    }
}
