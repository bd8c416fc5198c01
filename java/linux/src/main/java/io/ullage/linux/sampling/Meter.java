package io.ullage.linux.sampling;

import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.memory.MemoryCounters;
import io.ullage.core.sampling.Field;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Some rows of a sampler, read as their sum. A row that is unknown is left out; if all are, so is the sum. */
public final class Meter {
    private final Sampler sampler;
    private final Map<List<Path>, Integer> rowsBySource = new HashMap<>();
    private SampleFiles sources = SampleFiles.NONE;
    private int[] rows = {};
    private boolean resting;
    private @Nullable MemoryAccount restingMemory;

    public Meter(Sampler sampler) {
        this.sampler = sampler;
    }

    /** Measures these sources from now on. Rows that stay keep their history. Returns whether anything changed. */
    public boolean watch(SampleFiles wanted) {
        if (wanted.equals(sources)) {
            return false;
        }
        rest(false);
        sources = wanted;
        Set<List<Path>> staying = new HashSet<>(wanted.rows());
        rowsBySource.entrySet().removeIf(entry -> {
            boolean leaves = !staying.contains(entry.getKey());
            if (leaves) {
                sampler.remove(entry.getValue());
            }
            return leaves;
        });
        rows = staying.stream()
                .mapToInt(source -> rowsBySource.computeIfAbsent(source, sampler::add))
                .toArray();
        return true;
    }

    /** Whether it measures one cgroup, as it must to rest. */
    public boolean canRest() {
        return rows.length == 1 && sampler.givesCpuTime(rows[0]);
    }

    /** While it rests, sweeps read its CPU time alone, and its other figures stand still. New sources end a rest. */
    public void rest(boolean wanted) {
        if (wanted != resting && canRest()) {
            resting = wanted;
            restingMemory = null;
            sampler.rest(rows[0], wanted);
        }
    }

    public boolean isResting() {
        return resting;
    }

    /** Reads all its files now, as a part of the last sweep. */
    public void readWhole() {
        restingMemory = null;
        for (int row : rows) {
            sampler.readWhole(row);
        }
    }

    public boolean isEmpty() {
        return rows.length == 0;
    }

    public long value(Field field) {
        long sum = Field.UNKNOWN;
        for (int row : rows) {
            sum = Field.sum(sum, sampler.value(row, field));
        }
        return sum;
    }

    public long growth(Field field) {
        long sum = Field.UNKNOWN;
        for (int row : rows) {
            sum = Field.sum(sum, sampler.growth(row, field));
        }
        return sum;
    }

    /** Null if no row can be read, or if one that is still there cannot: too small a sum would mislead. */
    public @Nullable MemoryAccount memory() {
        if (resting && restingMemory == null) {
            restingMemory = sumMemory();
        }
        return resting ? restingMemory : sumMemory();
    }

    private @Nullable MemoryAccount sumMemory() {
        MemoryAccount sum = null;
        for (Map.Entry<List<Path>, Integer> source : rowsBySource.entrySet()) {
            int row = source.getValue();
            MemoryAccount rough = accountOf(row);
            if (sampler.isUnreadable(row) || (rough == null && !sampler.isGone(row))) {
                return null;
            }
            if (rough != null) {
                MemoryAccount account = sources.refinement().refine(source.getKey(), rough);
                sum = sum == null ? account : sum.plus(account);
            }
        }
        return sum;
    }

    /** Whether all that it measured has gone, if there was anything. */
    public boolean isGone() {
        for (int row : rows) {
            if (!sampler.isGone(row) || accountOf(row) != null) {
                return false;
            }
        }
        return true;
    }

    private @Nullable MemoryAccount accountOf(int row) {
        return MemoryCounters.accountOf(field -> sampler.value(row, field));
    }
}
