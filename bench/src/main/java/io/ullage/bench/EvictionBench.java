package io.ullage.bench;

import io.ullage.api.v1.EventsRequest;
import io.ullage.api.v1.EvictionServiceGrpc;
import io.ullage.bench.Target.Figure;
import io.ullage.cli.client.AgentClient;
import io.ullage.cli.demo.LoadProcess;
import io.ullage.core.workload.Level;
import io.ullage.harness.Sandbox;
import io.ullage.harness.ScratchCgroup;
import io.ullage.linux.process.ProcessPriorities;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Real services that overload real CPUs, beside a busy batch job, with load eviction switched on. */
final class EvictionBench {
    private static final long SECOND_NS = TimeUnit.SECONDS.toNanos(1);
    private static final int TRIALS = 5;
    private static final String LOAD_EVICTION = "eviction: {load: {mode: on}}";

    private EvictionBench() {}

    private static int threads() {
        return 4 * ProcessPriorities.affinity(0).size();
    }

    static List<Figure> overload(boolean quick) throws IOException {
        List<Long> oursNs = new ArrayList<>();
        for (int trial = 0; trial < (quick ? 1 : TRIALS); trial++) {
            oursNs.add(untilEviction(LOAD_EVICTION));
        }
        double slowest = (double) Collections.max(oursNs);
        Figure ours = Target.EVICTION_SECONDS.measured(
                slowest / 1e9, "the slowest of %d; median %.2f", oursNs.size(), Bench.median(oursNs) / 1e9);
        if (quick) {
            return List.of(ours);
        }
        // With its margin of 5Gi, the job would not be admitted to so small a slice.
        long presetNs = untilEviction("preset: katalyst\nadvisor: {memoryMargin: 0}");
        return List.of(
                ours,
                Target.KATALYST_OVER_EVICTION.measured(
                        presetNs / slowest, "%.0f s against %.2f", presetNs / 1e9, slowest / 1e9));
    }

    private static long untilEviction(String settings) throws IOException {
        Duration bound = Duration.ofMinutes(7);
        try (var box = new Sandbox(ScratchCgroup.create());
                var client = new AgentClient(box.runDir())) {
            box.configure(settings);
            box.serve();
            LoadProcess service = box.workload("service", Level.SHARED);
            box.workload("job", Level.RECLAIMED).ask("compress", 1, bound.toNanos());
            LockSupport.parkNanos(SECOND_NS + ThreadLocalRandom.current().nextLong(SECOND_NS));
            long startNs = System.nanoTime();
            service.send("compress", threads(), bound.toNanos());
            client.call(channel -> EvictionServiceGrpc.newBlockingStub(channel)
                    .withDeadlineAfter(bound)
                    .watch(EventsRequest.getDefaultInstance())
                    .next());
            return System.nanoTime() - startNs;
        }
    }

    static List<Figure> spikes(boolean quick) throws IOException {
        int spikes = quick ? 2 : 100;
        try (var box = new Sandbox(ScratchCgroup.create())) {
            box.configure(LOAD_EVICTION);
            box.serve();
            LoadProcess service = box.workload("service", Level.SHARED);
            box.workload("job", Level.RECLAIMED).ask("compress", 1, 3L * spikes * SECOND_NS);
            for (int spike = 0; spike < spikes; spike++) {
                service.ask("compress", threads(), SECOND_NS);
                LockSupport.parkNanos(
                        2 * SECOND_NS + ThreadLocalRandom.current().nextLong(SECOND_NS / 5));
            }

            return List.of(Target.SPIKE_EVICTIONS.measured(
                    (double) box.events().stream()
                            .filter(event -> event.startsWith("evicted"))
                            .count(),
                    "in %d spikes",
                    spikes));
        }
    }
}
