package io.ullage.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.util.concurrent.Uninterruptibles;
import io.ullage.bench.Target.Figure;
import io.ullage.core.failure.Failure;
import io.ullage.harness.Sandbox;
import io.ullage.harness.ScratchCgroup;
import io.ullage.harness.SharedCpu;
import io.ullage.linux.bpf.RunQueueProbe;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.kernel.Polling;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** The run-queue probe against a load whose waits the kernel counts too, and what it adds to a context switch. */
final class ProbeBench {
    private static final String PING_PONG =
            Sandbox.CHECKOUT.resolve("target/native/ping_pong").toString();
    private static final String DETACHED = "detached";
    private static final String WATCHED = "watched";
    private static final String UNWATCHED = "unwatched";

    private ProbeBench() {}

    static List<Figure> run(boolean quick) throws IOException {
        try {
            RunQueueProbe.attach().close();
        } catch (Failure e) {
            return List.of(Target.PROBE_ERROR_PERCENT.skipped(Failure.describe(e)));
        }
        return List.of(error(quick ? 1 : 21), cost(quick ? 1 : 41));
    }

    private static Figure error(int rounds) throws IOException {
        try (var box = new Sandbox(ScratchCgroup.create());
                var probe = RunQueueProbe.attach()) {
            Cgroup service = box.scratch().child("service");
            Cgroup batch = box.scratch().child("batch");
            probe.watch("bench", List.of(service), List.of(batch));
            var cpu = new SharedCpu(box);
            for (Cgroup cgroup : List.of(service, batch, box.scratch().child("third"))) {
                cpu.spin(cgroup);
            }
            Polling.until(Duration.ofSeconds(10), () -> SharedCpu.usedNs(service) > 50_000_000);
            List<Long> errorsPpm = new ArrayList<>();
            for (int round = 0; round < rounds; round++) {
                long ranNs = -SharedCpu.usedNs(batch);
                long waitedNs = -probe.waits(service).orElseThrow().behindBatchNs();
                Uninterruptibles.sleepUninterruptibly(Duration.ofSeconds(1));
                ranNs += SharedCpu.usedNs(batch);
                waitedNs += probe.waits(service).orElseThrow().behindBatchNs();
                errorsPpm.add(Math.abs(waitedNs - ranNs) * 1_000_000 / ranNs);
            }
            return Target.PROBE_ERROR_PERCENT.measured(
                    Bench.median(errorsPpm) / 1e4,
                    "the worst of %d seconds was %.1f",
                    rounds,
                    Collections.max(errorsPpm) / 1e4);
        }
    }

    private static Figure cost(int count) throws IOException {
        try (var box = new Sandbox(ScratchCgroup.create())) {
            Cgroup service = box.scratch().child("service");
            Process load = new SharedCpu(box).start(service, PING_PONG);
            passNs(load);
            Rounds<Long> rounds = Rounds.play(List.of(DETACHED, WATCHED, UNWATCHED), count, (arm, round) -> {
                if (arm.equals(DETACHED)) {
                    return passNs(load);
                }
                try (var probe = RunQueueProbe.attach()) {
                    probe.watch("bench", arm.equals(WATCHED) ? List.of(service) : List.of(), List.of());
                    return passNs(load);
                }
            });
            double bareNs = rounds.median(DETACHED, ns -> ns);
            return Target.PROBE_SWITCH_USEC.measured(
                    (rounds.median(WATCHED, ns -> ns) - bareNs) / 1e3,
                    "on top of %.2f; %.2f in a cgroup that is not watched",
                    bareNs / 1e3,
                    (rounds.median(UNWATCHED, ns -> ns) - bareNs) / 1e3);
        }
    }

    private static long passNs(Process load) throws IOException {
        load.getOutputStream().write('\n');
        load.getOutputStream().flush();
        return Long.parseLong(load.inputReader(UTF_8).readLine());
    }
}
