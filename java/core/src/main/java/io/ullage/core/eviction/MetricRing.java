package io.ullage.core.eviction;

import io.ullage.core.sampling.OffHeap;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * The last few samples of one figure, each with the bounds that held when it was taken. Off the heap.
 *
 * <pre>
 * slot:  value | lower | upper | time
 * </pre>
 */
final class MetricRing {
    private static final int LOWER = Long.BYTES;
    private static final int UPPER = 2 * Long.BYTES;
    private static final int TIME = 3 * Long.BYTES;
    private static final int SLOT_BYTES = 4 * Long.BYTES;

    private final UnsafeBuffer slots;
    private final int size;
    private long pushed;

    MetricRing(int size) {
        this.size = size;
        slots = OffHeap.allocate(size * SLOT_BYTES);
    }

    /** A second sample of the same moment is dropped. */
    void push(long value, long lower, long upper, long timeMs) {
        if (pushed > 0 && slots.getLong(offset(pushed - 1) + TIME) == timeMs) {
            return;
        }
        int slot = offset(pushed++);
        slots.putLong(slot, value);
        slots.putLong(slot + LOWER, lower);
        slots.putLong(slot + UPPER, upper);
        slots.putLong(slot + TIME, timeMs);
    }

    int aboveLower() {
        return above(LOWER);
    }

    int aboveUpper() {
        return above(UPPER);
    }

    private int above(int bound) {
        int count = 0;
        for (int slot = 0; slot < Math.min(pushed, size) * SLOT_BYTES; slot += SLOT_BYTES) {
            count += slots.getLong(slot + LOWER) > 0 && slots.getLong(slot) > slots.getLong(slot + bound) ? 1 : 0;
        }
        return count;
    }

    private int offset(long index) {
        return (int) (index % size) * SLOT_BYTES;
    }
}
