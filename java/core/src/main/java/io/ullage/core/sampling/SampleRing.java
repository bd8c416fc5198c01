package io.ullage.core.sampling;

import io.ullage.ffi.LibUllage;
import java.util.Objects;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * The last few values of many series, off the heap. For one thread.
 *
 * <pre>
 * entry 0:  series 0 | series 1 | ...      One entry is one sweep, so libullage
 * entry 1:  series 0 | series 1 | ...      summarises all series in vector steps.
 * </pre>
 */
public final class SampleRing {
    private final int depth;
    private final int series;
    private final UnsafeBuffer entries;
    private final UnsafeBuffer thresholds;
    private final UnsafeBuffer summary;
    private int head;

    public SampleRing(int depth, int series) {
        this.depth = depth;
        this.series = series;
        entries = OffHeap.allocate(depth * series * Long.BYTES);
        thresholds = OffHeap.allocate(series * Long.BYTES);
        summary = OffHeap.allocate(3 * series * Long.BYTES);
        entries.setMemory(0, entries.capacity(), (byte) Field.UNKNOWN);
    }

    public int series() {
        return series;
    }

    /** A ring with the same history and room for more series. */
    public SampleRing widenedTo(int moreSeries) {
        var wider = new SampleRing(depth, moreSeries);
        for (int entry = 0; entry < depth; entry++) {
            wider.entries.putBytes(wider.offset(entry, 0), entries, offset(entry, 0), series * Long.BYTES);
        }
        wider.thresholds.putBytes(0, thresholds, 0, thresholds.capacity());
        wider.head = head;
        return wider;
    }

    /** Hands a series to a new owner, who starts with no history. */
    public void reset(int index, long threshold) {
        thresholds.putLong(index * Long.BYTES, threshold);
        for (int entry = 0; entry < depth; entry++) {
            entries.putLong(offset(entry, index), Field.UNKNOWN);
        }
    }

    /** Starts a new entry, with every value unknown, in place of the oldest. */
    public void advance() {
        head = (head + 1) % depth;
        entries.setMemory(offset(head, 0), series * Long.BYTES, (byte) Field.UNKNOWN);
    }

    public void put(int index, long value) {
        entries.putLong(offset(head, index), value);
    }

    /** Summarises the newest {@code length} entries, for {@link #mean} and {@link #countAbove}. */
    public void summarise(int length) {
        LibUllage.ringSummarise(
                entries.addressOffset(),
                depth,
                series,
                (head + 1) % depth,
                Math.min(length, depth),
                thresholds.addressOffset(),
                summary.addressOffset());
    }

    public long mean(int index) {
        long known = summarised(1, index);
        return known == 0 ? Field.UNKNOWN : summarised(0, index) / known;
    }

    public long countAbove(int index) {
        return summarised(1, index) == 0 ? Field.UNKNOWN : summarised(2, index);
    }

    private long summarised(int array, int index) {
        return summary.getLong((array * series + index) * Long.BYTES);
    }

    private int offset(int entry, int index) {
        return (entry * series + Objects.checkIndex(index, series)) * Long.BYTES;
    }
}
