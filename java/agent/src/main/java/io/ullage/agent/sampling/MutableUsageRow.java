package io.ullage.agent.sampling;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.sampling.Field;
import io.ullage.core.sampling.SampleRing;
import io.ullage.core.workload.Level;
import io.ullage.linux.sampling.Meter;
import io.ullage.linux.sampling.SampleFiles;
import org.jspecify.annotations.Nullable;

/** The machine, a level or a workload, as of the last sweep. It is rewritten in place, so that it makes no garbage. */
public final class MutableUsageRow {
    static final int SERIES = 2;

    /** Boxed once, since it is the table's key. */
    final Integer slot;

    final byte[] name;

    @Nullable
    Level level;

    long millicores = Field.UNKNOWN;
    long meanMillicores = Field.UNKNOWN;
    long throttledPermille = Field.UNKNOWN;
    long cpuStallPermille = Field.UNKNOWN;
    long stalledSweeps = Field.UNKNOWN;
    long memoryBytes = Field.UNKNOWN;
    long neededBytes = Field.UNKNOWN;
    long freedBytes = Field.UNKNOWN;
    long memoryStallPermille = Field.UNKNOWN;
    long ioStallPermille = Field.UNKNOWN;
    long bookedMbps;
    boolean enforced;

    final RestSchedule rest;

    private final String label;
    private final Meter meter;
    private long accountedFigures = Long.MIN_VALUE;

    MutableUsageRow(int slot, String label, Meter meter) {
        this.slot = slot;
        this.label = label;
        this.meter = meter;
        rest = new RestSchedule(meter);
        name = label.getBytes(UTF_8);
    }

    public Meter meter() {
        return meter;
    }

    public UsageRow usage() {
        return new UsageRow(
                label,
                level,
                millicores,
                meanMillicores,
                throttledPermille,
                cpuStallPermille,
                stalledSweeps,
                memoryBytes,
                neededBytes,
                freedBytes,
                memoryStallPermille,
                ioStallPermille,
                bookedMbps,
                enforced);
    }

    /** Returns whether they are other sources than before. */
    boolean watch(SampleFiles sources) {
        boolean changed = meter.watch(sources);
        accountedFigures = changed ? Long.MIN_VALUE : accountedFigures;
        return changed;
    }

    void forgetHistory(SampleRing ring, long stallPermille) {
        ring.reset(cpuSeries(), Long.MAX_VALUE);
        ring.reset(stallSeries(), stallPermille);
    }

    void measure(SampleRing ring, long elapsedNs) {
        millicores = rate(Field.CPU_USAGE_USEC, elapsedNs);
        throttledPermille = rest.permille(Field.CPU_THROTTLED_USEC, elapsedNs, throttledPermille);
        cpuStallPermille = rest.permille(Field.CPU_SOME_STALL_USEC, elapsedNs, cpuStallPermille);
        long available = meter.value(Field.MEMORY_AVAILABLE_BYTES);
        memoryBytes = available == Field.UNKNOWN
                ? meter.value(Field.MEMORY_USAGE_BYTES)
                : meter.value(Field.MEMORY_TOTAL_BYTES) - available;
        takeAccount();
        // Of a crowd of processes only some are swept, and the account has the rest.
        memoryBytes = level == null ? memoryBytes : Math.max(memoryBytes, freedBytes);
        recordIn(ring);
    }

    long worstStallPermille() {
        return Math.max(Math.max(cpuStallPermille, throttledPermille), Math.max(memoryStallPermille, ioStallPermille));
    }

    void recordIn(SampleRing ring) {
        ring.put(cpuSeries(), millicores);
        ring.put(stallSeries(), cpuStallPermille);
    }

    /**
     * An account is an object, so one is made only when memory has moved. What has changed since the expensive files
     * were read is taken to be held, as most growth is.
     */
    private void takeAccount() {
        long figures = memoryBytes
                + meter.value(Field.MEMORY_ACTIVE_FILE_BYTES)
                + 2 * meter.value(Field.MEMORY_INACTIVE_FILE_BYTES)
                + 3 * meter.value(Field.MEMORY_MAPPED_BYTES);
        if (figures == accountedFigures) {
            return;
        }
        accountedFigures = figures;
        MemoryAccount account = meter.memory();
        neededBytes = account == null ? Field.UNKNOWN : account.sorted().needs();
        freedBytes = account == null || level == null
                ? Field.UNKNOWN
                : account.sorted().frees(0);
    }

    void measureExpensive(long elapsedNs) {
        memoryStallPermille = rate(Field.MEMORY_SOME_STALL_USEC, elapsedNs);
        ioStallPermille = rate(Field.IO_SOME_STALL_USEC, elapsedNs);
    }

    void takeSummary(SampleRing ring) {
        meanMillicores = ring.mean(cpuSeries());
        stalledSweeps = ring.countAbove(stallSeries());
    }

    private long rate(Field field, long elapsedNs) {
        return Field.perMille(meter.growth(field), elapsedNs);
    }

    private int cpuSeries() {
        return slot * SERIES;
    }

    private int stallSeries() {
        return slot * SERIES + 1;
    }
}
