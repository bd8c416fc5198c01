package io.ullage.cli.demo;

import static io.ullage.core.quantity.Amounts.MIB;

import io.ullage.cli.demo.load.CommandLoop;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.process.ProcessPriorities;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A service follows a day's trace, while one arm works through a backlog beside it. */
final class DayScenario {
    static final long SLICE_BYTES = 1024 * MIB;
    static final int SAMPLES = 72;

    private static final long WORK_USEC = 500;
    private static final Duration WARM_UP = Duration.ofSeconds(2);

    /** The kernel charges memory in batches, so a cap with nothing to spare would not be safe. */
    private static final long SPARE_BYTES = 4 * MIB;

    /**
     * The backlog reaches Ullage as through {@code xargs -P}, with as many at a time as it would ever start. Each is a
     * process, and hundreds of those slow some virtual machines even while they sleep.
     */
    private static final int QUEUED_PER_CPU = 8;

    /** It holds a job back until that has been placed. */
    private static final List<String> ON_CUE = List.of("sh", "-c", "read -r _ && exec \"$@\"", "sh");

    /** @param loanBytes null unless the agent lends */
    public record Sample(long serviceBytes, @Nullable Long loanBytes, long batchBytes) {}

    /** @param latency null if the service was killed */
    record Turn(Service.@Nullable Latency latency, Backlog.Outcome work, List<Sample> samples) {}

    private final DemoEnvironment stage;
    private final DayTrace trace;
    private final Duration length;
    private final long hotBytes;
    private Service service;

    /** What the service has with no heap, and a job with no table. */
    private long serviceBaseBytes;

    private final long jobBaseBytes;

    DayScenario(DemoEnvironment stage, DayTrace trace, Duration length) {
        this.stage = stage;
        this.trace = trace;
        this.length = length;
        // Half of what it always has is a mapped file, as a database's is.
        hotBytes = Math.max(1, (long) (trace.steps().stream()
                                .mapToDouble(DayTrace.Step::memory)
                                .min()
                                .orElseThrow()
                        * SLICE_BYTES
                        / MIB
                        / 2))
                * MIB;
        stage.slice.demoteStaticBatch();
        service = startService();
        jobBaseBytes = measureJob();
    }

    private Service startService() {
        var started = new Service(stage, WORK_USEC, hotBytes);
        started.startLoad(0, WARM_UP, 1500, 1500);
        started.awaitLatency();
        serviceBaseBytes = stage.slice.serviceMemoryBytes();
        return started;
    }

    /**
     * A JVM grows as it compiles, so this takes the largest and longest job. Too low a figure would get jobs killed.
     */
    private long measureJob() {
        var job = Backlog.LARGEST;
        CompletableFuture<Integer> ended = startByHand(Arm.STATIC, job, stage.newDirectory());
        long peakBytes = 0;
        while (!ended.isDone()) {
            peakBytes = Math.max(peakBytes, stage.slice.batchMemoryBytes());
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(20));
        }
        return peakBytes - job.tableMib() * MIB + SPARE_BYTES / 2;
    }

    Turn play(Arm arm, Backlog backlog) {
        Path notes = stage.newDirectory();
        List<Long> heapMib = trace.steps().stream()
                .map(step -> Math.max(0, (long) (step.memory() * SLICE_BYTES) - serviceBaseBytes) / MIB)
                .toList();
        long capBytes = SLICE_BYTES - serviceBaseBytes - Collections.max(heapMib) * MIB - SPARE_BYTES;
        stage.slice.capStaticBatch(capBytes);
        service.server.ask("follow", 0, heapMib.get(0));
        service.server.ask("load");

        int cpus = stage.slice.cpus().size();
        int slots = arm == Arm.ULLAGE ? QUEUED_PER_CPU * cpus : cpus;
        List<Sample> samples;
        List<Backlog.Attempt> attempts;
        try (var runner = new HandMadeRunner(
                backlog,
                slots,
                arm == Arm.STATIC ? capBytes : Long.MAX_VALUE,
                job -> job.tableMib() * MIB + jobBaseBytes,
                job -> arm == Arm.ULLAGE
                        ? stage.queue(job.command(DemoEnvironment.LIB, notes)).exitStatus()
                        : startByHand(arm, job, notes))) {
            if (arm == Arm.ULLAGE) {
                // The other arms have their backlog in hand before the day begins, too.
                stage.queueHeld(Math.min(slots, backlog.jobs().size()), runner::fill);
            }
            long startNs = beginDay(heapMib);
            if (arm == Arm.ULLAGE) {
                stage.releaseQueue();
            } else if (arm != Arm.ALONE) {
                runner.fill();
            }
            samples = watch(arm, startNs);
            attempts = Backlog.readAttempts(notes);
        }
        Service.Latency latency = awaitService();
        stage.endJobs();
        Polling.until(Duration.ofSeconds(10), () -> stage.slice.batchMemoryBytes() < 16 * MIB);
        if (latency == null) {
            service = startService();
        }
        return new Turn(latency, backlog.judge(attempts), samples);
    }

    private long beginDay(List<Long> heapMib) {
        service.server.send("follow", length.toNanos(), words(heapMib.stream()));
        service.client.send(
                "follow",
                length.toNanos(),
                words(trace.steps().stream()
                        .map(step -> Math.max(
                                1, Math.round(step.cpu() * stage.slice.cpus().size() * 1e6 / WORK_USEC)))));
        return System.nanoTime();
    }

    private static String words(Stream<Long> numbers) {
        return numbers.map(String::valueOf).collect(Collectors.joining(" "));
    }

    private CompletableFuture<Integer> startByHand(Arm arm, Backlog.Job job, Path notes) {
        LoadProcess started =
                stage.startJob(Stream.concat(ON_CUE.stream(), job.command(DemoEnvironment.LIB, notes).stream())
                        .toList());
        stage.slice.placeBatch(started.pid(), arm);
        ProcessPriorities.setOomScoreAdj(started.pid(), ProcessPriorities.KILL_FIRST);
        started.send("go");
        return started.exitStatus();
    }

    /** Each sample is from the moment in its part of the day when the service was largest. */
    private List<Sample> watch(Arm arm, long startNs) {
        int looks = 4;
        List<Sample> samples = new ArrayList<>();
        for (int part = 0; part < SAMPLES; part++) {
            Sample fullest = new Sample(0, null, 0);
            for (int look = 1; look <= looks; look++) {
                CommandLoop.sleepUntil(
                        startNs + length.toNanos() * ((long) part * looks + look) / ((long) SAMPLES * looks));
                long serviceBytes = stage.slice.serviceMemoryBytes();
                if (serviceBytes > fullest.serviceBytes() + 8 * MIB) {
                    fullest = new Sample(
                            serviceBytes, arm == Arm.ULLAGE ? stage.loanBytes() : null, stage.slice.batchMemoryBytes());
                }
            }
            samples.add(fullest);
        }
        return samples;
    }

    private Service.@Nullable Latency awaitService() {
        try {
            service.server.answer();
            return service.awaitLatency();
        } catch (LoadProcess.Ended killed) {
            service.server.close();
            service.client.close();
            return null;
        }
    }
}
