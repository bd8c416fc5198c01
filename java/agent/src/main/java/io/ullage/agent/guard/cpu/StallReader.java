package io.ullage.agent.guard.cpu;

import static java.util.Objects.requireNonNull;

import io.ullage.agent.guard.GuardContext;
import io.ullage.agent.guard.Tick;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.core.lending.CpuLending;
import io.ullage.core.lending.StallRuns;
import io.ullage.core.sampling.Field;
import io.ullage.core.settings.Settings;
import io.ullage.linux.bpf.RunQueueProbe;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.host.StallSourceScanner;
import io.ullage.linux.sampling.Meter;
import io.ullage.linux.sampling.SampleFiles;
import io.ullage.linux.sampling.Sampler;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Finds the protected work that waits for a CPU because of batch. The probe tells that exactly, and wakes the guard.
 * Without it PSI and the threads' counters are polled, which count every wait, and the waits of a service that its own
 * quota throttles are left out. For the guard's thread, but for {@link #watchWithProbe}.
 */
final class StallReader implements AutoCloseable {
    /** Waits behind batch are a stall if one is this long, or if they add up to it within {@link #SUMMED_NS}. */
    private static final Duration STALL = Duration.ofMillis(2);

    /** A wait this long begins such a sum. */
    private static final Duration SHORT_WAIT = Duration.ofNanos(500_000);

    private static final long SUMMED_NS = TimeUnit.MILLISECONDS.toNanos(9);

    private static final int LOOKS = 3;

    /** A service that waits all the time sets off the probe about this often. */
    private static final long ALARM_GAP_NS = TimeUnit.MILLISECONDS.toNanos(20);

    /** After a sum that came to nothing, short waits wake nobody for this long. */
    private static final Duration REST = Duration.ofMillis(100);

    /** Throttling shows in the counters only when its period ends, which is after 100 ms as a rule. */
    private static final long THROTTLING_LAG_NS = TimeUnit.MILLISECONDS.toNanos(150);

    private static final long THROTTLING_MEMORY_NS = TimeUnit.SECONDS.toNanos(2);

    /** One source whose counters are polled. */
    private final class Polled {
        final Meter waits = new Meter(sampler);
        final Meter throttling = new Meter(sampler);
        long throttledNs;
        long calmNs;
        long lastPermille;

        Polled(long nowNs) {
            throttledNs = nowNs - THROTTLING_MEMORY_NS;
            calmNs = nowNs;
        }

        long stallPermille(long threshold, Tick tick) {
            long stall = Field.perMille(
                    Field.sum(waits.growth(Field.CPU_SOME_STALL_USEC), waits.growth(Field.CPU_WAIT_USEC)),
                    tick.elapsedNs());
            throttledNs = throttling.growth(Field.CPU_THROTTLED_PERIODS) > 0 ? tick.nowNs() : throttledNs;
            // A tick holds only a few time slices, so a steady wait of a half reads as 60% and 40% in turn.
            boolean calm = stall < (lastPermille < threshold ? threshold : threshold * 2 / 3);
            lastPermille = stall;
            calmNs = calm ? tick.nowNs() : calmNs;
            boolean mayBeOwn = !throttling.isEmpty()
                    && (tick.nowNs() - throttledNs < THROTTLING_MEMORY_NS || tick.nowNs() - calmNs < THROTTLING_LAG_NS);
            return calm || mayBeOwn ? 0 : Math.min(1000, stall); // A wait is counted when it ends.
        }
    }

    private final Sampler sampler;
    private final @Nullable RunQueueProbe probe;
    private final DutyCycle listening;
    private final Map<String, Polled> polled = new HashMap<>();
    private final Queue<RunQueueProbe.Alarm> alarms = new ArrayBlockingQueue<>(16);
    private Map<String, StallSourceScanner.Source> sources = Map.of();
    private StallRuns runs = StallRuns.NONE;
    private volatile Runnable tickNow = () -> {};
    private volatile boolean closing;
    private boolean favoured;
    private boolean resting;

    StallReader(GuardContext context, Sampler sampler, @Nullable RunQueueProbe probe) {
        this.sampler = sampler;
        this.probe = probe;
        listening = context.runtime()
                .dutyCycle("probe-listener", nowNs -> listen(context, nowNs), context.failures()::addFailure);
    }

    void start(Runnable wakeGuard) {
        tickNow = wakeGuard;
        if (probe != null) {
            listening.start();
        }
    }

    private long listen(GuardContext context, long nowNs) {
        if (!favoured) {
            favoured = true;
            context.runtime().favourThisThread();
        }
        if (closing) {
            return nowNs;
        }
        RunQueueProbe source = requireNonNull(probe);
        Optional<RunQueueProbe.Alarm> alarm =
                resting ? source.await(STALL, REST) : source.await(SHORT_WAIT, Duration.ofHours(1));
        Optional<RunQueueProbe.Alarm> stall =
                alarm.map(first -> summed(source, first)).filter(StallReader::isStall);
        resting = alarm.isPresent() && stall.isEmpty();
        stall.filter(alarms::offer).ifPresent(queued -> tickNow.run());
        return nowNs;
    }

    private static boolean isStall(RunQueueProbe.Alarm alarm) {
        return alarm.behindBatchNs() >= STALL.toNanos();
    }

    private static RunQueueProbe.Alarm summed(RunQueueProbe source, RunQueueProbe.Alarm first) {
        Optional<RunQueueProbe.Waits> before = source.waits(first.cgroup());
        RunQueueProbe.Alarm sum = first;
        for (int look = 0; look < LOOKS && !isStall(sum); look++) {
            LockSupport.parkNanos(SUMMED_NS / LOOKS);
            long moreNs = source.waits(first.cgroup())
                    .flatMap(after -> before.map(after::minus))
                    .map(RunQueueProbe.Waits::behindBatchNs)
                    .orElse(0L);
            sum = new RunQueueProbe.Alarm(first.cgroup(), first.behindBatchNs() + moreNs);
        }
        return sum;
    }

    /** It may take a while, so it is for the scanner's thread. */
    void watchWithProbe(Collection<StallSourceScanner.Source> found, List<Cgroup> batch) {
        if (probe != null) {
            probe.watch(
                    "guard",
                    found.stream()
                            .map(StallSourceScanner.Source::cgroup)
                            .filter(Objects::nonNull)
                            .toList(),
                    batch);
        }
    }

    void watch(Map<String, StallSourceScanner.Source> wanted, long nowNs) {
        if (wanted.equals(sources)) {
            return;
        }
        sources = wanted;
        wanted.forEach((name, source) -> {
            if (probe == null || source.cgroup() == null) {
                polled.computeIfAbsent(name, unused -> new Polled(nowNs));
            }
        });
        polled.forEach((name, meters) -> {
            StallSourceScanner.Source source = wanted.get(name);
            meters.waits.watch(source == null ? SampleFiles.NONE : SampleFiles.row(List.of(source.file())));
            meters.throttling.watch(
                    source == null
                            ? SampleFiles.NONE
                            : new SampleFiles(
                                    source.throttling().stream().map(List::of).toList()));
        });
        polled.keySet().retainAll(wanted.keySet());
    }

    boolean polls() {
        return !polled.isEmpty();
    }

    /** Returns the worst first. */
    List<CpuLending.Stall> read(Tick tick) {
        Settings.GuardSettings settings = tick.budget().settings();
        List<CpuLending.Stall> found = new ArrayList<>(0);
        polled.forEach((name, source) -> {
            long stall = source.stallPermille(settings.stallPercent() * 10L, tick);
            if (stall > 0) {
                found.add(new CpuLending.Stall(name, stall));
            }
        });
        // The probe's other client may watch a cgroup that is nearer to the thread than any of these.
        for (RunQueueProbe.Alarm alarm = alarms.poll(); alarm != null; alarm = alarms.poll()) {
            Path directory = alarm.cgroup().directory(Controller.UNIFIED);
            long permille = Math.min(
                    1000, alarm.behindBatchNs() * 1000 / settings.interval().toNanos());
            sources.forEach((name, source) -> {
                if (source.cgroup() != null
                        && directory.startsWith(source.cgroup().directory(Controller.UNIFIED))) {
                    found.add(new CpuLending.Stall(name, permille));
                }
            });
        }
        if (found.isEmpty()) {
            return found;
        }
        runs = runs.withStall(
                tick.nowNs(), Math.max(ALARM_GAP_NS, settings.interval().toNanos()) * 3 / 2);
        found.sort(Comparator.comparingLong(stall -> -stall.permille()));
        return runs.callsForSqueeze() ? found : List.of();
    }

    @Override
    public void close() {
        closing = true;
        if (probe != null) {
            probe.wake();
        }
        listening.close();
    }
}
