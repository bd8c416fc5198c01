package io.ullage.agent.guard;

import com.google.common.collect.Maps;
import io.ullage.agent.conductor.Snapshot;
import io.ullage.agent.state.EventLog;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.agent.threads.ThreadedRuntime;
import io.ullage.core.lending.DiskLending;
import io.ullage.core.lending.DiskRate;
import io.ullage.core.nodesample.PeriodGate;
import io.ullage.core.settings.DiskSettings;
import io.ullage.core.workload.Event;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.disk.BlockIo;
import io.ullage.linux.disk.Disk;
import io.ullage.linux.disk.Disks;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Caps batch on the disks where protected work stalls. It has a thread of its own, since a write to the I/O controller
 * can wait for the disk.
 */
public final class DiskGuard implements AutoCloseable {
    private static final long BUSY_PERIOD_NS = TimeUnit.MILLISECONDS.toNanos(40);
    private static final long QUIET_PERIOD_NS = TimeUnit.MILLISECONDS.toNanos(200);
    private static final long SURVEY_NS = TimeUnit.SECONDS.toNanos(30);
    private static final long TELLING_MS = 60_000;

    private static final class Watch {
        final PeriodGate telling = new PeriodGate();
        DiskLending.Loan loan = DiskLending.Loan.opening(System.nanoTime());
        DiskRate fixed = DiskRate.UNLIMITED;
        DiskRate cap = DiskRate.UNLIMITED;
        List<Cgroup> capped = List.of();
        boolean told;
    }

    private final Backend backend;
    private final Supplier<Snapshot> snapshots;
    private final Supplier<Map<String, Cgroup>> protectedSet;
    private final EventLog events;
    private final DiskSampler readings = new DiskSampler();
    private final Map<Disk, Watch> watches = new LinkedHashMap<>();
    private final DutyCycle thread;
    private @Nullable DiskSettings surveyedUnder;
    private long surveyedNs;
    private boolean busy;
    private volatile Map<Disk, DiskRate> caps = Map.of();

    public DiskGuard(Backend backend, Supplier<Snapshot> snapshots, Guard guard, EventLog events) {
        this.backend = backend;
        this.snapshots = snapshots;
        this.events = events;
        protectedSet = guard::protectedCgroups;
        thread = ThreadedRuntime.INSTANCE.dutyCycle("disk-guard", this::step, events::addFailure);
    }

    public void start() {
        thread.start();
    }

    /** The caps that are in force. */
    public Map<Disk, DiskRate> caps() {
        return caps;
    }

    /** The lowest of them, in bytes a second. */
    public long tightestCap() {
        return caps.values().stream().mapToLong(DiskRate::bytes).min().orElse(Long.MAX_VALUE);
    }

    private long step(long nowNs) {
        Snapshot snapshot = snapshots.get();
        DiskSettings settings = snapshot.settings().disk();
        List<Cgroup> batch = backend.levels().batchCgroups();
        if (!settings.equals(surveyedUnder) || nowNs - surveyedNs > SURVEY_NS) {
            surveyedUnder = settings;
            surveyedNs = nowNs;
            survey(settings);
        }
        boolean capped = watches.values().stream().anyMatch(watch -> watch.loan.isCapped());
        busy = settings.guard()
                && snapshot.hasBatch()
                && (busy || readings.anyoneHasWaited())
                && (readings.readBatch(batch, nowNs) || capped);
        if (busy) {
            readings.readNeighbours(protectedSet.get(), nowNs);
        }
        var lending = new DiskLending(settings.stallPercent() * 10L, settings.busyPercent() / 100.0);
        watches.forEach((disk, watch) -> {
            DiskLending.Reading reading = readings.of(disk);
            watch.loan = busy ? lending.next(watch.loan, reading, nowNs) : DiskLending.Loan.opening(nowNs);
            enforce(disk, watch, watch.fixed.atMost(snapshot.paused() ? DiskLending.FLOOR : watch.loan.cap()), batch);
            tell(disk, watch, reading, nowNs);
        });
        return nowNs + (busy ? BUSY_PERIOD_NS : QUIET_PERIOD_NS);
    }

    /** Disks come and go. Every cap is written again, in case something else has changed it. */
    private void survey(DiskSettings settings) {
        Map<Disk, DiskRate> fixed = new HashMap<>();
        Disks.OF_THIS_MACHINE.all().forEach(disk -> fixed.put(disk, DiskRate.UNLIMITED));
        settings.caps()
                .forEach((path, cap) -> events.attempt(() -> Disks.OF_THIS_MACHINE
                        .behind(Path.of(path))
                        .forEach(disk -> fixed.merge(disk, cap, DiskRate::atMost))));
        watches.keySet().retainAll(fixed.keySet());
        fixed.forEach((disk, cap) -> {
            Watch watch = watches.computeIfAbsent(disk, unused -> new Watch());
            watch.fixed = cap;
            watch.capped = watch.cap.equals(DiskRate.UNLIMITED) ? watch.capped : List.of();
        });
    }

    private void enforce(Disk disk, Watch watch, DiskRate cap, List<Cgroup> batch) {
        if (!cap.equals(watch.cap) || !batch.equals(watch.capped)) {
            watch.cap = cap;
            watch.capped = batch;
            batch.forEach(cgroup -> events.attempt(() -> new BlockIo(cgroup).cap(disk, cap.times(1.0 / batch.size()))));
            caps = Map.copyOf(Maps.filterValues(
                    Maps.transformValues(watches, each -> each.cap), each -> !each.equals(DiskRate.UNLIMITED)));
        }
    }

    private void tell(Disk disk, Watch watch, DiskLending.Reading reading, long nowNs) {
        if (watch.loan.isCapped()
                && !watch.told
                && reading.protectedUsesIt()
                && watch.telling.isDue(TimeUnit.NANOSECONDS.toMillis(nowNs), TELLING_MS)) {
            watch.told = true;
            events.add(
                    Event.Kind.SQUEEZED,
                    null,
                    "batch may have %s on %s: %s waited for I/O %d%% of the time"
                            .formatted(
                                    watch.cap.describe(), disk.name(), reading.source(), reading.stallPermille() / 10));
        } else if (!watch.loan.isCapped() && watch.told) {
            watch.told = false;
            events.add(Event.Kind.RELAXED, null, "batch has its share of " + disk.name() + " back");
        }
    }

    /** Leaves the fixed caps, and a pause. */
    @Override
    public void close() {
        thread.close();
        readings.close();
        if (!snapshots.get().paused()) {
            watches.forEach((disk, watch) ->
                    enforce(disk, watch, watch.fixed, backend.levels().batchCgroups()));
        }
    }
}
