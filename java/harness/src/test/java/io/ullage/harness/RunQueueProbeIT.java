package io.ullage.harness;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.ullage.linux.bpf.RunQueueProbe;
import io.ullage.linux.bpf.RunQueueProbe.Alarm;
import io.ullage.linux.bpf.RunQueueProbe.Waits;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.agrona.CloseHelper;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class RunQueueProbeIT {
    private static final Duration MILLISECOND = Duration.ofMillis(1);

    private Sandbox box;
    private RunQueueProbe probe;
    private SharedCpu cpu;
    private Cgroup services;
    private Cgroup service;
    private Cgroup batch;

    @BeforeEach
    void startBatch() throws IOException {
        probe = Assume.runQueueProbe();
        box = new Sandbox(ScratchCgroup.create());
        cpu = new SharedCpu(box);
        services = box.scratch().child("services");
        service = box.scratch().child("services/db");
        batch = box.scratch().child("batch");
        cpu.spin(box.scratch().child("batch/job"));
        probe.watch("test", List.of(service), List.of(batch));
    }

    @AfterEach
    void stop() {
        CloseHelper.closeAll(probe, box);
    }

    @Test
    void tellsAWaitBehindBatchFromAWaitBehindAnythingElse() throws Exception {
        Cgroup idle = box.scratch().child("services/idle");
        Cgroup third = box.scratch().child("third");
        probe.watch("another", List.of(services, idle), List.of(batch));
        cpu.spin(third);
        cpu.spin(service);
        Await.eventually(() ->
                assertThat(probe.waits(service).orElseThrow().behindBatchNs()).isGreaterThan(0));

        Waits before = probe.waits(service).orElseThrow();
        long batchBefore = SharedCpu.usedNs(batch);
        long thirdBefore = SharedCpu.usedNs(third);
        Await.eventually(() -> assertThat(SharedCpu.usedNs(batch) - batchBefore).isGreaterThan(300_000_000));
        Waits waited = probe.waits(service).orElseThrow().minus(before);

        assertThat(waited.behindBatchNs()).isCloseTo(SharedCpu.usedNs(batch) - batchBefore, withinPercentage(10));
        assertThat(waited.otherNs()).isGreaterThan((SharedCpu.usedNs(third) - thirdBefore) * 9 / 10);
        assertThat(probe.waits(idle)).contains(new Waits(0, 0));
        assertThat(probe.waits(third)).isEmpty();
        long all = probe.waits(service).orElseThrow().behindBatchNs();
        assertThat(probe.waits(services).orElseThrow().behindBatchNs()).isCloseTo(all, withinPercentage(5));
        assertThat(probe.total().orElseThrow().behindBatchNs()).isCloseTo(all, withinPercentage(5));
    }

    @Test
    void doesNotBlameBatchForAServicesOwnLimit() throws Exception {
        CgroupFiles.of(batch).setLowestPriority(batch, true);
        CgroupFiles.of(services).setQuota(services, 10_000L);
        cpu.spin(service);

        Await.eventually(
                () -> assertThat(probe.waits(service).orElseThrow().otherNs()).isGreaterThan(600_000_000));

        assertThat(probe.waits(service).orElseThrow().behindBatchNs()).isLessThan(60_000_000);
    }

    @Test
    void raisesAnAlarmOnlyForALongWaitWhileSomeoneAsks() throws Exception {
        cpu.spin(service);
        Alarm alarm = probe.await(MILLISECOND, Duration.ofSeconds(10)).orElseThrow();
        assertThat(alarm.cgroup()).isEqualTo(service);
        assertThat(alarm.behindBatchNs()).isGreaterThanOrEqualTo(MILLISECOND.toNanos());

        Thread.sleep(100);
        assertThat(probe.await(Duration.ofMinutes(1), Duration.ofMillis(100))).isEmpty();

        var blocked = CompletableFuture.supplyAsync(() -> probe.await(Duration.ofMinutes(1), Duration.ofMinutes(1)));
        Thread.sleep(50);
        probe.close();
        assertThat(blocked.get(10, TimeUnit.SECONDS)).isEmpty();
        assertThat(probe.total()).isEmpty();
    }

    @Test
    void followsAServiceWhoseCgroupIsMadeAnew() throws Exception {
        service.remove();
        cpu.spin(box.scratch().child("services/db"));

        probe.watch("test", List.of(service), List.of(batch));

        assertThat(probe.await(MILLISECOND, Duration.ofSeconds(10))).isPresent();
    }
}
