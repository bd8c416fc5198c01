package io.ullage.agent.sampling;

import com.google.common.collect.Maps;
import io.ullage.core.sampling.SampleRing;
import io.ullage.core.workload.Level;
import io.ullage.linux.sampling.Meter;
import io.ullage.linux.sampling.SampleFiles;
import io.ullage.linux.sampling.Sampler;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Keeps a row for each thing that is sampled. All but {@link #usages} is for the sampler's thread. */
final class UsageTable {
    /** @param level null for the machine */
    record Subject(String name, @Nullable Level level, SampleFiles sources, long bookedMbps, boolean enforced) {}

    private final Sampler sampler;
    private final SampleTable table;
    private final Map<String, MutableUsageRow> byName = new LinkedHashMap<>();
    private final Map<String, Meter> meters = Maps.transformValues(byName, MutableUsageRow::meter);
    private final BitSet slots = new BitSet();
    private MutableUsageRow[] inOrder = {};
    private SampleRing ring = new SampleRing(SamplingLoop.WINDOW, 64);
    private boolean hasNewFiles;
    private boolean mayRest;
    private @Nullable List<UsageRow> usages;

    UsageTable(Sampler sampler, SampleTable table) {
        this.sampler = sampler;
        this.table = table;
    }

    Map<String, MutableUsageRow> byName() {
        return byName;
    }

    Map<String, Meter> meters() {
        return meters;
    }

    /** One more than the last slot of the table that is in use. */
    int bound() {
        return slots.length();
    }

    /** Whether there is a file that has not been read yet. */
    boolean hasNewFiles() {
        return hasNewFiles;
    }

    synchronized List<UsageRow> usages() {
        if (usages == null) {
            usages = Arrays.stream(inOrder).map(MutableUsageRow::usage).toList();
        }
        return usages;
    }

    /** @param stallPermille above which a sweep counts as stalled */
    synchronized void follow(List<Subject> subjects, long stallPermille) {
        Set<MutableUsageRow> staying = new HashSet<>();
        for (Subject subject : subjects) {
            MutableUsageRow row = byName.computeIfAbsent(subject.name(), name -> add(name, stallPermille));
            row.level = subject.level();
            row.bookedMbps = subject.bookedMbps();
            row.enforced = subject.enforced();
            hasNewFiles |= row.watch(subject.sources());
            staying.add(row);
        }
        for (MutableUsageRow row : inOrder) {
            if (!staying.contains(row)) {
                row.meter().watch(SampleFiles.NONE);
                slots.clear(row.slot);
                table.remove(row.slot);
            }
        }
        byName.values().retainAll(staying);
        inOrder = byName.values().toArray(MutableUsageRow[]::new);
    }

    private MutableUsageRow add(String name, long stallPermille) {
        var row = new MutableUsageRow(slots.nextClearBit(0), name, new Meter(sampler));
        slots.set(row.slot);
        if (bound() * MutableUsageRow.SERIES > ring.series()) {
            ring = ring.widenedTo(2 * ring.series());
        }
        row.forgetHistory(ring, stallPermille);
        return row;
    }

    /**
     * Works out the rates of the sweep that has just been made, and puts them in the table.
     *
     * @param expensive whether it read the expensive files
     */
    synchronized void measure(long elapsedNs, boolean expensive) {
        hasNewFiles = false;
        usages = null;
        ring.advance();
        for (MutableUsageRow row : inOrder) {
            if (!row.rest.catchUp(elapsedNs)) {
                row.recordIn(ring);
                continue;
            }
            row.measure(ring, elapsedNs);
            long expensiveElapsedNs = row.rest.takeExpensiveSpanNs(expensive);
            if (expensiveElapsedNs > 0) {
                row.measureExpensive(expensiveElapsedNs);
            }
            row.rest.decide(elapsedNs, row.worstStallPermille(), row.memoryBytes, mayRest);
        }
        ring.summarise(SamplingLoop.WINDOW);
        for (MutableUsageRow row : inOrder) {
            row.takeSummary(ring);
            if (expensive || !row.rest.wasSkipped()) {
                table.put(row);
            }
        }
    }

    /** Says, before a sweep, whether rows may rest. */
    void allowRest(boolean allowed) {
        if (mayRest && !allowed) {
            meters.values().forEach(meter -> meter.rest(false));
        }
        mayRest = allowed;
    }
}
