package io.ullage.core.topology;

import io.ullage.core.failure.Failure;
import java.math.BigInteger;
import java.util.BitSet;
import java.util.StringJoiner;
import java.util.function.BiConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An immutable set of CPU or NUMA node ids, printed as the kernel prints one: {@code 0-3,8}. */
public final class IdSet {
    public static final IdSet EMPTY = new IdSet(new BitSet());

    /** Eight times the kernel's largest NR_CPUS: it only keeps a mistyped range from taking the heap. */
    private static final int ID_LIMIT = 65_536;

    private static final Pattern RANGE = Pattern.compile("(\\d{1,9})(?:\\s*-\\s*(\\d{1,9}))?");

    private final BitSet bits;

    private IdSet(BitSet bits) {
        this.bits = bits;
    }

    public static IdSet of(int... ids) {
        var bits = new BitSet();
        for (int id : ids) {
            if (id < 0 || id >= ID_LIMIT) {
                throw Failure.badInput(id + " is not the id of a CPU or a NUMA node; give one below " + ID_LIMIT);
            }
            bits.set(id);
        }
        return new IdSet(bits);
    }

    public static IdSet of(IntStream ids) {
        return of(ids.toArray());
    }

    /** Every id from 0 up to, but without, this one. */
    public static IdSet below(int bound) {
        var bits = new BitSet(bound);
        bits.set(0, bound);
        return new IdSet(bits);
    }

    public static IdSet unionOf(Stream<IdSet> sets) {
        var bits = new BitSet();
        sets.forEach(set -> bits.or(set.bits));
        return new IdSet(bits);
    }

    public static IdSet ofWords(long[] words) {
        return new IdSet(BitSet.valueOf(words));
    }

    public static IdSet parse(String list) {
        if (list.isBlank()) {
            return EMPTY;
        }
        var bits = new BitSet();
        for (String part : list.split(",", ID_LIMIT)) {
            Matcher range = RANGE.matcher(part.strip());
            if (!range.matches()) {
                throw Failure.badInput("'" + list + "' is not a list of ids; write one like 0-3,8");
            }
            int first = Integer.parseInt(range.group(1));
            int last = range.group(2) == null ? first : Integer.parseInt(range.group(2));
            if (first > last || last >= ID_LIMIT) {
                throw Failure.badInput("the range '" + part + "' must rise, and end below " + ID_LIMIT);
            }
            bits.set(first, last + 1);
        }
        return new IdSet(bits);
    }

    /** Reads the kernel's other form: hexadecimal, in groups of 32 bits, the highest first. */
    public static IdSet parseMask(String mask) {
        var value = new BigInteger(mask.replace(",", ""), 16);
        return of(IntStream.range(0, value.bitLength()).filter(value::testBit).toArray());
    }

    public boolean contains(int id) {
        return bits.get(id);
    }

    public boolean containsAll(IdSet other) {
        for (int id = other.first(); id >= 0; id = other.next(id + 1)) {
            if (!contains(id)) {
                return false;
            }
        }
        return true;
    }

    public boolean intersects(IdSet other) {
        return bits.intersects(other.bits);
    }

    /** Whether it is the smaller number, with id {@code i} as bit {@code i}. */
    public boolean isLowerMaskThan(IdSet other) {
        return minus(other).bound() < other.minus(this).bound();
    }

    public boolean isEmpty() {
        return bits.isEmpty();
    }

    public int size() {
        return bits.cardinality();
    }

    /** The lowest id, or -1 if there is none. */
    public int first() {
        return next(0);
    }

    /** The lowest id that is at least {@code from}, or -1: iteration that allocates nothing. */
    public int next(int from) {
        return bits.nextSetBit(from);
    }

    /** One more than the highest id. */
    public int bound() {
        return bits.length();
    }

    public IntStream stream() {
        return bits.stream();
    }

    public int[] toArray() {
        int[] ids = new int[size()];
        for (int i = 0, id = first(); id >= 0; id = next(id + 1)) {
            ids[i++] = id;
        }
        return ids;
    }

    public long[] words() {
        return bits.toLongArray();
    }

    public IdSet union(IdSet other) {
        return combine(other, BitSet::or);
    }

    public IdSet intersect(IdSet other) {
        return combine(other, BitSet::and);
    }

    public IdSet minus(IdSet other) {
        return combine(other, BitSet::andNot);
    }

    private IdSet combine(IdSet other, BiConsumer<BitSet, BitSet> operation) {
        var result = (BitSet) bits.clone();
        operation.accept(result, other.bits);
        return new IdSet(result);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof IdSet that && bits.equals(that.bits);
    }

    @Override
    public int hashCode() {
        return bits.hashCode();
    }

    @Override
    public String toString() {
        var list = new StringJoiner(",");
        int first = first();
        while (first >= 0) {
            int last = bits.nextClearBit(first) - 1;
            list.add(first == last ? Integer.toString(first) : first + "-" + last);
            first = next(last + 1);
        }
        return list.toString();
    }
}
