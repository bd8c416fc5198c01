package io.ullage.linux.sampling;

import io.ullage.core.lending.MemoryUse;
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
    private Sources sources = Sources.NONE;
    private int[] rows = {};

    public Meter(Sampler sampler) {
        this.sampler = sampler;
    }

    /** Measures these sources from now on. Rows that stay keep their history. Returns whether anything changed. */
    public boolean watch(Sources wanted) {
        if (wanted.equals(sources)) {
            return false;
        }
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

    public @Nullable MemoryUse memory() {
        MemoryUse sum = null;
        for (int row : rows) {
            MemoryUse use = MemoryUse.of(field -> sampler.value(row, field));
            if (use != null) {
                sum = sum == null ? use : sum.plus(use);
            }
        }
        return sum;
    }
}
