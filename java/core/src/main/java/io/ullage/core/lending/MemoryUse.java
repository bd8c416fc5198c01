package io.ullage.core.lending;

import io.ullage.core.sampling.Field;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * The memory of a cgroup, a process or the machine.
 *
 * @param pinned what reclaim cannot free: anonymous, shared and kernel memory
 * @param cache the page cache, of which {@code mapped} and {@code active} are overlapping parts
 */
public record MemoryUse(long pinned, long cache, long mapped, long active) {
    public static final MemoryUse NONE = new MemoryUse(0, 0, 0, 0);

    /** Reads a sample of any source, or returns null if it lacks the figures. */
    public static @Nullable MemoryUse of(ToLongFunction<Field> sample) {
        long anon = sample.applyAsLong(Field.MEMORY_ANON_BYTES);
        long active = sample.applyAsLong(Field.MEMORY_ACTIVE_FILE_BYTES);
        if (anon == Field.UNKNOWN) {
            return null;
        }
        if (active == Field.UNKNOWN) {
            return new MemoryUse(anon, 0, 0, 0); // Page cache is not accounted to processes.
        }
        long cache = active + sample.applyAsLong(Field.MEMORY_INACTIVE_FILE_BYTES);
        long mapped = Math.max(0, sample.applyAsLong(Field.MEMORY_MAPPED_BYTES));
        long pinned = anon + Math.max(0, sample.applyAsLong(Field.MEMORY_SHMEM_BYTES));
        long available = sample.applyAsLong(Field.MEMORY_AVAILABLE_BYTES);
        long slab = sample.applyAsLong(Field.MEMORY_RECLAIMABLE_SLAB_BYTES);
        if (available != Field.UNKNOWN) {
            pinned = sample.applyAsLong(Field.MEMORY_TOTAL_BYTES) - available;
        } else if (slab != Field.UNKNOWN) {
            // Only v2 tells the kernel memory that is pinned from the dentries and inodes that are cache.
            pinned = Math.max(pinned, sample.applyAsLong(Field.MEMORY_USAGE_BYTES) - cache - slab);
        }
        return new MemoryUse(pinned, cache, mapped, active);
    }

    public MemoryUse plus(MemoryUse other) {
        return new MemoryUse(pinned + other.pinned, cache + other.cache, mapped + other.mapped, active + other.active);
    }

    MemoryUse minus(MemoryUse part) {
        return new MemoryUse(
                Math.max(0, pinned - part.pinned),
                Math.max(0, cache - part.cache),
                Math.max(0, mapped - part.mapped),
                Math.max(0, active - part.active));
    }
}
