package io.ullage.core.topology;

import io.ullage.core.sampling.OffHeap;
import io.ullage.ffi.LibUllage;
import java.util.List;
import java.util.Objects;
import org.agrona.concurrent.UnsafeBuffer;

/** Many sets side by side off the heap, so that one native call works on them all. Thread-safe. */
public final class IdSetTable {
    private final int count;
    private final int words;
    private final UnsafeBuffer sets;
    private final UnsafeBuffer oneSet;
    private final UnsafeBuffer oneIntPerSet;

    public IdSetTable(List<IdSet> members) {
        count = members.size();
        words = members.stream().mapToInt(IdSet::bound).max().orElse(0) / Long.SIZE + 1;
        sets = OffHeap.allocate(count * words * Long.BYTES);
        oneSet = OffHeap.allocate(words * Long.BYTES);
        oneIntPerSet = OffHeap.allocate(count * Integer.BYTES);
        for (int i = 0; i < count; i++) {
            put(members.get(i), sets, i * words);
        }
    }

    private void put(IdSet set, UnsafeBuffer buffer, int firstWord) {
        long[] bits = set.words();
        for (int word = 0; word < words; word++) {
            buffer.putLong((firstWord + word) * Long.BYTES, word < bits.length ? bits[word] : 0);
        }
    }

    /** For each member, how many ids it shares with {@code mask}. */
    public synchronized int[] overlaps(IdSet mask) {
        put(mask, oneSet, 0);
        LibUllage.setsOverlap(sets.addressOffset(), count, words, oneSet.addressOffset(), oneIntPerSet.addressOffset());
        int[] counts = new int[count];
        for (int i = 0; i < count; i++) {
            counts[i] = oneIntPerSet.getInt(i * Integer.BYTES);
        }
        return counts;
    }

    /** The union of the members whose indexes are the first {@code length} of {@code chosen}. */
    public synchronized IdSet union(int[] chosen, int length) {
        for (int i = 0; i < length; i++) {
            oneIntPerSet.putInt(i * Integer.BYTES, Objects.checkIndex(chosen[i], count));
        }
        LibUllage.setsUnion(sets.addressOffset(), words, oneIntPerSet.addressOffset(), length, oneSet.addressOffset());
        long[] bits = new long[words];
        for (int word = 0; word < words; word++) {
            bits[word] = oneSet.getLong(word * Long.BYTES);
        }
        return IdSet.ofWords(bits);
    }
}
