package io.ullage.agent.sampling;

import io.ullage.agent.conductor.Snapshot;
import io.ullage.agent.state.EventSink;
import io.ullage.core.harm.HarmTracker;
import io.ullage.core.nodesample.ServiceSample;
import io.ullage.core.nodesample.ServiceTimes;
import io.ullage.core.nodesample.ServiceUsage;
import io.ullage.core.sampling.Field;
import io.ullage.core.sampling.PeriodGate;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.backend.LevelProbe;
import io.ullage.linux.bpf.RunQueueProbe;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.host.ServiceFinder;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Reads every protected workload, unit and container, and logs the harm that batch does them. It runs at the end of
 * some of the sampler's sweeps, so it needs no wake-up of its own.
 */
public final class ServiceMonitor implements AutoCloseable {
    private static final long PERIOD_MS = 5000;
    /** The second reading is the first with rates, so it comes early. */
    private static final long FIRST_PERIOD_MS = 1000;

    private static final long SEARCH_PERIOD_MS = 10_000;
    private static final long THOROUGH_PERIOD_MS = 60_000;

    /** @param totals by name, since each service was first seen */
    public record Reading(ServiceSample sample, Map<String, ServiceTimes> totals) {}

    private final InstantSource clock;
    private final LevelProbe levels;
    private final @Nullable RunQueueProbe probe;
    private final SampleTable table;
    private final EventSink events;
    private final ServiceSet services;
    private final HarmTracker harm = new HarmTracker();
    private final PeriodGate readings = new PeriodGate();
    private final PeriodGate searches = new PeriodGate();
    private final PeriodGate thoroughReadings = new PeriodGate();
    private @Nullable Snapshot followed;
    private @Nullable Long readMs;
    private boolean batchRan;
    private boolean closed;
    private volatile Reading latest = new Reading(ServiceSample.NONE, Map.of());

    /** @param probe null where the wait behind batch cannot be known */
    public ServiceMonitor(
            InstantSource clock,
            Backend backend,
            ServiceFinder finder,
            @Nullable RunQueueProbe probe,
            SampleTable table,
            EventSink events) {
        this.clock = clock;
        this.probe = probe;
        this.table = table;
        this.events = events;
        levels = backend.levels();
        services = new ServiceSet(finder, backend.workloads());
    }

    /** For any thread. */
    public Reading latest() {
        return latest;
    }

    /** A failure here costs the sampler's other listeners nothing. */
    public synchronized void take(SweepRates rates) {
        long nowMs = TimeUnit.NANOSECONDS.toMillis(rates.atNs());
        batchRan |= rates.snapshot().hasBatch();
        if (!closed && readings.isDue(nowMs, latest.sample().spanMs() == 0 ? FIRST_PERIOD_MS : PERIOD_MS)) {
            events.attempt(() -> read(rates, nowMs));
            batchRan = rates.snapshot().hasBatch();
        }
    }

    private void read(SweepRates rates, long nowMs) {
        boolean thorough = thoroughReadings.isDue(nowMs, THOROUGH_PERIOD_MS);
        follow(rates, searches.isDue(nowMs, SEARCH_PERIOD_MS), thorough);
        services.sweepUnits();
        List<ServiceUsage> usages = new ArrayList<>();
        Map<String, ServiceTimes> totals = new HashMap<>();
        for (ServiceMeter service : services.meters()) {
            usages.add(service.read(behindBatchNs(service.cgroup)));
            totals.put(service.name, service.total());
        }
        var sample = new ServiceSample(clock.millis(), readMs == null ? 0 : nowMs - readMs, usages, services.omitted());
        readMs = nowMs;
        latest = new Reading(sample, totals);
        table.put(sample);
        harm.next(sample, batchRan).forEach(events::add);
    }

    @SuppressWarnings("ReferenceEquality") // A snapshot is replaced only when it has changed.
    private void follow(SweepRates rates, boolean searchIsDue, boolean thorough) {
        boolean changed = rates.snapshot() != followed;
        if (changed || (thorough && services.omitted() > 0)) {
            services.followWorkloads(rates.snapshot().allocations(), rates.rows());
            followed = rates.snapshot();
        }
        if (changed || searchIsDue || thorough) {
            changed |= services.findUnits(thorough);
        }
        if (probe != null && (changed || thorough || hasRestarted())) {
            probe.watch(
                    "services",
                    services.meters().stream()
                            .map(service -> service.cgroup)
                            .filter(Objects::nonNull)
                            .toList(),
                    levels.batchCgroups());
        }
    }

    /**
     * A restart makes a service's cgroup anew, which the probe must be told. It shows as a CPU time that has become
     * unknown.
     */
    private boolean hasRestarted() {
        return latest.sample().services().stream()
                .anyMatch(service -> service.times().cpuMs() == Field.UNKNOWN);
    }

    private long behindBatchNs(@Nullable Cgroup cgroup) {
        return probe == null || cgroup == null
                ? Field.UNKNOWN
                : probe.waits(cgroup).map(RunQueueProbe.Waits::behindBatchNs).orElse(Field.UNKNOWN);
    }

    @Override
    public synchronized void close() {
        closed = true;
        harm.finish().forEach(events::add);
        services.close();
    }
}
