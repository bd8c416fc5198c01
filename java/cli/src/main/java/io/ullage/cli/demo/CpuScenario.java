package io.ullage.cli.demo;

import static java.util.Objects.requireNonNull;

import io.ullage.core.topology.IdSet;
import io.ullage.linux.process.ProcessPriorities;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;

/** Requests of half a millisecond load the slice to 20% and 50% in turn, while batch compresses data on every CPU. */
final class CpuScenario implements Scenario {
    static final Duration SET_UP = Duration.ofMillis(200);
    private static final long WORK_USEC = 500;
    private static final Duration LEAD = Duration.ofMillis(100);

    private final IdSet cpus;
    private final Service service;
    private final Map<Arm, List<LoadProcess>> batch = new EnumMap<>(Arm.class);

    CpuScenario(DemoEnvironment stage, List<Arm> arms) {

        cpus = stage.slice.cpus();
        service = new Service(stage, WORK_USEC, 0);
        arms.forEach(arm -> batch.put(arm, stage.during(arm, () -> stage.startBatch(arm, arm == Arm.ALONE ? 0 : 1))));
    }

    @Override
    public TrialResult play(Arm arm, long seed, Duration length) {
        List<LoadProcess> jobs = requireNonNull(batch.get(arm));
        IdSet serviceCpus = arm == Arm.STATIC ? IdSet.of(cpus.first()) : cpus;
        service.confineTo(serviceCpus);
        if (arm == Arm.STATIC) {
            jobs.forEach(job -> ProcessPriorities.setAffinity(job.pid(), cpus.minus(serviceCpus)));
        }
        jobs.forEach(
                job -> job.ask("compress", cpus.size(), length.plusSeconds(30).toNanos()));
        LockSupport.parkNanos(LEAD.toNanos());

        long startNs = System.nanoTime();
        double serviceBefore = service.cpuSeconds();
        double batchBefore = cpuSeconds(jobs);
        service.startLoad(seed, length, requestsPerSecond(20), requestsPerSecond(50));
        Service.Latency latency = service.awaitLatency();
        double batchSeconds = cpuSeconds(jobs) - batchBefore;
        double idleSeconds =
                cpus.size() * (double) (System.nanoTime() - startNs) / 1e9 - (service.cpuSeconds() - serviceBefore);

        jobs.forEach(job -> job.ask("rest"));
        return new TrialResult(latency, batchSeconds, batchSeconds / idleSeconds, 0, 0, null);
    }

    private int requestsPerSecond(long percent) {
        return (int) (cpus.size() * percent * 10_000L / WORK_USEC);
    }

    static double cpuSeconds(List<LoadProcess> jobs) {
        return jobs.stream().mapToDouble(LoadProcess::cpuSeconds).sum();
    }
}
