package io.ullage.cli.demo;

import io.ullage.cli.demo.load.DiskLoad;
import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.quantity.DiskRate;
import io.ullage.core.sampling.Medians;
import io.ullage.linux.disk.Disks;
import io.ullage.linux.process.ProcessPriorities;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;

/** A service makes small direct reads, while batch streams from the same disk. One file is written, once. */
final class DiskScenario implements Scenario {
    static final Duration SET_UP = Duration.ofMillis(1700);

    private static final int FILE_MIB = 256;
    private static final int STREAMS = 8;
    private static final int READS_PER_SECOND = 400;
    private static final Duration RAMP = Duration.ofMillis(500);

    private static final double P99_OVER_ALONE = 1.5;

    private final DemoCgroups slice;
    private final Path file;
    private final FixedCapSearch fixedCap = new FixedCapSearch(256 * Amounts.MIB);
    private final List<Long> aloneP99Usec = new ArrayList<>();
    private final LoadProcess service;
    private final Map<Arm, LoadProcess> jobs = new EnumMap<>(Arm.class);

    DiskScenario(DemoEnvironment stage, List<Arm> arms) throws IOException {
        slice = stage.slice;
        slice.demoteStaticBatch();
        file = write(stage.directory.resolve("data"));
        service = stage.start(DiskLoad.class);
        service.answer();
        stage.slice.placeService(service.pid());
        service.ask("open", file);
        for (Arm arm : arms.stream().filter(arm -> arm != Arm.ALONE).toList()) {
            LoadProcess job = stage.during(arm, () -> stage.startBatch(arm, 1, DiskLoad.class))
                    .get(0);
            if (arm == Arm.IDLE) {
                ProcessPriorities.demote(job.pid(), false);
            }
            job.ask("open", file);
            jobs.put(arm, job);
        }
    }

    /** Why it cannot run in this directory, if it cannot. */
    static Optional<String> problem(Path directory) {
        try {
            Disks.OF_THIS_MACHINE.behind(directory);
            return Optional.empty();
        } catch (Failure e) {
            return Optional.of(directory + " is not on a disk");
        }
    }

    /** Random, so that no layer below can shrink it. */
    private static Path write(Path file) throws IOException {
        byte[] chunk = new byte[(int) Amounts.MIB];
        var random = new SplittableRandom(1);
        try (var out = new FileOutputStream(file.toFile())) {
            for (int i = 0; i < FILE_MIB; i++) {
                random.nextBytes(chunk);
                out.write(chunk);
            }
            out.getFD().sync();
        }
        return file;
    }

    /** Batch's rate is measured beside the service, and then again once the service has been idle for a moment. */
    @Override
    public TrialResult play(Arm arm, long seed, Duration length) {
        Optional<LoadProcess> job = Optional.ofNullable(jobs.get(arm));
        if (arm == Arm.STATIC) {
            slice.capStaticBatch(file, new DiskRate(Math.max(Amounts.MIB, fixedCap.bytes()), Long.MAX_VALUE));
        }
        job.ifPresent(
                batch -> batch.ask("stream", STREAMS, length.plusSeconds(30).toNanos()));
        service.ask("probe", -seed, RAMP.toNanos(), READS_PER_SECOND);
        service.send("probe", seed, length.toNanos(), READS_PER_SECOND);
        double busy = mbps(job, length);
        Service.Latency latency = Service.Latency.parse(service.answer());
        if (arm == Arm.ALONE) {
            aloneP99Usec.add(latency.p99Usec());
        } else if (arm == Arm.STATIC) {
            Medians.of(aloneP99Usec).ifPresent(alone -> fixedCap.move(latency.p99Usec() <= P99_OVER_ALONE * alone));
        }
        LockSupport.parkNanos(job.isPresent() ? RAMP.toNanos() : 0);
        double idle = mbps(job, RAMP.plusMillis(200));
        job.ifPresent(batch -> batch.ask("rest"));
        return new TrialResult(
                latency, 0, 0, 0, 0, new TrialResult.Throughput(READS_PER_SECOND * 4096 * 8 / 1e6, busy, idle));
    }

    private static double mbps(Optional<LoadProcess> job, Duration length) {
        return job.map(batch -> {
                    batch.ask("bytes");
                    long startNs = System.nanoTime();
                    LockSupport.parkNanos(length.toNanos());
                    return Double.parseDouble(batch.ask("bytes")) * 8e3 / (double) (System.nanoTime() - startNs);
                })
                .orElse(0.0);
    }
}
