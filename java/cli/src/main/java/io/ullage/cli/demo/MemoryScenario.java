package io.ullage.cli.demo;

import static io.ullage.core.quantity.Amounts.MIB;

import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The service answers from a mapped file while its heap grows into memory that batch jobs hold. Left to the kernel
 * nothing is killed and nothing warns: the service just loses its page cache.
 */
final class MemoryScenario implements Scenario {
    static final Duration SET_UP = Duration.ofMillis(1500);
    static final long SLICE_BYTES = 768 * MIB;
    private static final long HOT_BYTES = 192 * MIB;
    private static final long GROWTH_BYTES = 192 * MIB;
    private static final long JOB_BYTES = 96 * MIB;
    private static final int JOBS = 5;
    /** What a fixed partition can spare, given the service's peak. */
    private static final int STATIC_JOBS = 3;

    private static final long WORK_USEC = 200;
    private static final int REQUESTS_PER_SECOND = 1000;

    private final DemoEnvironment stage;
    private Service service;

    MemoryScenario(DemoEnvironment stage) {
        this.stage = stage;
        stage.slice.capStaticBatch(STATIC_JOBS * JOB_BYTES + 32 * MIB);
        service = new Service(stage, WORK_USEC, HOT_BYTES);
    }

    @Override
    public TrialResult play(Arm arm, long seed, Duration length) {
        service.server.ask("reset");
        List<LoadProcess> jobs = stage.startBatch(arm, arm == Arm.ALONE ? 0 : arm == Arm.STATIC ? STATIC_JOBS : JOBS);
        try {
            jobs.forEach(
                    LoadProcess::cpuSeconds); // The CPU time of a job that is killed as it fills can be read only now.
            jobs.forEach(job -> job.send("hold", JOB_BYTES));
            jobs.forEach(MemoryScenario::awaitUnlessKilled);
            double shareBefore = batchShare(jobs);
            double cpuBefore = CpuScenario.cpuSeconds(jobs);
            Service.Latency latency = serveWhileGrowing(seed, length);
            List<LoadProcess> killed =
                    jobs.stream().filter(job -> !job.isAlive()).toList();
            // The lesser of before and after, since batch should have its share at both.
            return new TrialResult(
                    latency,
                    CpuScenario.cpuSeconds(jobs) - cpuBefore,
                    Math.min(shareBefore, batchShare(jobs)),
                    killed.size(),
                    CpuScenario.cpuSeconds(killed),
                    null);
        } finally {
            jobs.forEach(LoadProcess::close);
            if (!service.server.isAlive() || !service.client.isAlive()) {
                service.server.close();
                service.client.close();
                service = new Service(stage, WORK_USEC, HOT_BYTES);
            }
        }
    }

    private Service.@Nullable Latency serveWhileGrowing(long seed, Duration length) {
        try {
            service.startLoad(seed, length, REQUESTS_PER_SECOND, REQUESTS_PER_SECOND);
            service.server.ask("grow", GROWTH_BYTES, length.toNanos() * 2 / 3);
            return service.awaitLatency();
        } catch (LoadProcess.Ended killed) {
            service.server.close();
            return null;
        }
    }

    private static void awaitUnlessKilled(LoadProcess job) {
        try {
            job.answer();
        } catch (LoadProcess.Ended killed) {
            job.close();
        }
    }

    private double batchShare(List<LoadProcess> jobs) {
        return (double) jobs.stream()
                        .filter(LoadProcess::isAlive)
                        .mapToLong(LoadProcess::heapBytes)
                        .sum()
                / (double) (SLICE_BYTES - stage.slice.serviceMemoryBytes());
    }
}
