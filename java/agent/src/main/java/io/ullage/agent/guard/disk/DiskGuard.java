package io.ullage.agent.guard.disk;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import io.ullage.agent.guard.Budget;
import io.ullage.agent.guard.GuardContext;
import io.ullage.agent.guard.Loans;
import io.ullage.agent.guard.ResourceGuard;
import io.ullage.agent.guard.Tick;
import io.ullage.core.lending.DiskCapSearch;
import io.ullage.core.lending.DiskLatencies;
import io.ullage.core.lending.DiskLending;
import io.ullage.core.quantity.DiskRate;
import io.ullage.core.sampling.PeriodGate;
import io.ullage.core.settings.DiskSettings;
import io.ullage.core.workload.Event;
import io.ullage.linux.disk.Disk;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Caps batch on the disks where protected work stalls. A write to the I/O controller can wait for the disk, so this
 * guard needs a thread of its own.
 */
public final class DiskGuard implements ResourceGuard<Map<Disk, DiskGuard.Reading>, Map<Disk, DiskGuard.State>> {
    private static final long BUSY_PERIOD_NS = TimeUnit.MILLISECONDS.toNanos(40);
    private static final long QUIET_PERIOD_NS = TimeUnit.MILLISECONDS.toNanos(200);
    private static final long LOG_PERIOD_MS = 60_000;

    /**
     * @param fixed the cap that the settings give
     * @param traffic null while nothing has waited for I/O, or batch does next to none
     * @param ended the requests of protected work since the last tick; null if they were not timed
     */
    public record Reading(DiskRate fixed, DiskLending.@Nullable Reading traffic, DiskLatencies.@Nullable Split ended) {}

    /**
     * @param search it outlasts a squeeze, so the next one starts from what was found
     * @param cap the lowest of the loan, the fixed cap and that of a pause
     */
    public record State(
            Reading reading,
            DiskLending.Loan loan,
            @Nullable DiskCapSearch search,
            DiskRate cap) {}

    /** Reads and caps the disks. The simulator brings its own. */
    public interface Io extends AutoCloseable {
        /** @param squeezed where batch is capped for a service's sake, which its own traffic then does not show */
        Map<Disk, Reading> read(Tick tick, Set<Disk> squeezed);

        /** Writes the caps that are not in force yet. */
        void cap(Tick tick, Map<Disk, DiskRate> caps);

        @Override
        default void close() {}
    }

    private final GuardContext context;
    private final Io io;
    private final Map<Disk, PeriodGate> logGates = new HashMap<>();
    private final Set<Disk> logged = new HashSet<>();
    private Map<Disk, Reading> decidedOn = Map.of();
    private long decidedNs;
    private boolean paused;
    private boolean hasTraffic;
    private Set<Disk> squeezed = Set.of();

    public DiskGuard(GuardContext context, Io io) {
        this.context = context;
        this.io = io;
    }

    @Override
    public Map<Disk, State> open(Tick tick) {
        return Map.of();
    }

    @Override
    public Map<Disk, Reading> read(Tick tick) {
        return io.read(tick, squeezed);
    }

    @Override
    public Map<Disk, State> decide(Map<Disk, State> states, @Nullable Map<Disk, Reading> readings, Tick tick) {
        // Most ticks find no traffic, and should cost next to nothing.
        if (!hasTraffic
                && decidedOn.equals(readings)
                && tick.budget().paused() == paused
                && tick.nowNs() - decidedNs < VERIFY_NS) {
            return states;
        }
        decidedOn = requireNonNull(readings);
        decidedNs = tick.nowNs();
        paused = tick.budget().paused();
        hasTraffic = readings.values().stream().anyMatch(reading -> reading.traffic() != null);
        Map<Disk, State> next = new HashMap<>();
        readings.forEach((disk, reading) -> next.put(disk, nextState(states.get(disk), reading, tick)));
        squeezed = Set.copyOf(
                Maps.filterValues(next, state -> state.loan().isCapped()).keySet());
        return next;
    }

    private static State nextState(@Nullable State before, Reading reading, Tick tick) {
        DiskSettings settings = tick.budget().disk();
        var policy = new DiskLending(settings.stallPercent() * 10L, settings.busyShare());
        DiskLending.Reading traffic = reading.traffic();
        DiskLending.Loan loan =
                before == null || traffic == null ? DiskLending.Loan.opening(tick.nowNs()) : before.loan();
        DiskCapSearch search = before == null || settings.busyPercent() != null ? null : before.search();
        if (traffic != null) {
            DiskLatencies.Split ended = reading.ended();
            if (ended != null) {
                search = policy.search(search, loan, traffic.batch(), ended, tick.elapsedNs());
            }
            DiskLending.Feedback feedback =
                    search == null ? null : new DiskLending.Feedback(search.cap(), ended == null ? 0 : ended.count());
            loan = policy.next(loan, traffic, feedback, tick.nowNs());
        }
        return new State(
                reading, loan, search, reading.fixed().atMost(tick.budget().paused() ? DiskLending.FLOOR : loan.cap()));
    }

    @Override
    public void apply(Map<Disk, State> before, Map<Disk, State> after, Tick tick) {
        if (decidedNs == tick.nowNs()) {
            io.cap(tick, Maps.transformValues(after, State::cap));
        }
    }

    @Override
    public void describe(Map<Disk, State> before, Map<Disk, State> after, Tick tick) {
        if (decidedNs != tick.nowNs()) {
            return;
        }
        logGates.keySet().retainAll(after.keySet());
        logged.retainAll(after.keySet());
        after.forEach((disk, state) -> {
            DiskLending.Reading traffic = state.reading().traffic();
            if (!state.loan().isCapped()) {
                if (logged.remove(disk)) {
                    context.log(Event.Kind.RELAXED, "batch has its share of " + disk.name() + " back");
                }
            } else if (!logged.contains(disk)
                    && traffic != null
                    && traffic.protectedUsesIt()
                    && logGates.computeIfAbsent(disk, unused -> new PeriodGate())
                            .isDue(TimeUnit.NANOSECONDS.toMillis(tick.nowNs()), LOG_PERIOD_MS)) {
                logged.add(disk);
                context.log(
                        Event.Kind.SQUEEZED,
                        "batch may have %s on %s: %s waited for I/O %d%% of the time"
                                .formatted(
                                        state.cap().describe(),
                                        disk.name(),
                                        traffic.source(),
                                        traffic.stallPermille() / 10));
            }
        });
    }

    @Override
    public Loans publish(Map<Disk, State> states, Loans all) {
        return all.withDiskCaps(states.entrySet().stream()
                .filter(entry -> !entry.getValue().cap().equals(DiskRate.UNLIMITED))
                .collect(Collectors.toUnmodifiableMap(
                        entry -> entry.getKey().name(),
                        entry -> entry.getValue().cap())));
    }

    @Override
    public long periodNs(Map<Disk, State> states, Budget budget) {
        if (hasTraffic) {
            return BUSY_PERIOD_NS;
        }
        return budget.batchRuns() || budget.paused() != paused ? QUIET_PERIOD_NS : RESTING_PERIOD_NS;
    }

    /** Batch keeps the fixed caps, and those of a pause. */
    @Override
    public Map<Disk, State> stop(Map<Disk, State> states, Tick tick) {
        try (io) {
            if (!tick.budget().paused()) {
                io.cap(
                        tick,
                        Maps.transformValues(states, state -> state.reading().fixed()));
            }
        }
        return states;
    }
}
