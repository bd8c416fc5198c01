package io.ullage.linux.sampling;

import com.sun.jna.Native;
import com.sun.jna.Pointer;
import io.ullage.core.sampling.OffHeap;
import io.ullage.ffi.LibC;
import io.ullage.ffi.LibUllage;
import io.ullage.linux.kernel.PathBytes;
import java.nio.file.Path;
import java.util.BitSet;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * A growing array of {@code struct ullage_file}.
 *
 * <pre>
 * 0          8      12      16      20       22      24
 * | path     | fd   | row   | error | format | flags |
 * </pre>
 */
final class FileSlots {
    private static final int PATH = 0;
    private static final int FD = 8;
    private static final int ROW = 12;
    private static final int ERROR = 16;
    private static final int FORMAT = 20;
    private static final int FLAGS = 22;
    private static final int SIZE = 24;
    private static final int HOLD = 1;
    private static final int EXPENSIVE = 2;
    private static final int REST = 4;

    private final BitSet used = new BitSet();
    private UnsafeBuffer slots = OffHeap.allocate(16 * SIZE);
    private UnsafeBuffer gathered = OffHeap.allocate(16 * SIZE);
    private int descriptorsLeft;

    /** @param descriptors how many it may hold. Further files are opened and closed in each sweep */
    FileSlots(int descriptors) {
        descriptorsLeft = descriptors;
    }

    int add(Path file, int row) {
        FileFormat format = FileFormat.of(file);
        int slot = used.nextClearBit(0);
        int at = slot * SIZE;
        if (at == slots.capacity()) {
            slots = OffHeap.doubled(slots);
        }
        byte[] path = PathBytes.terminated(file);
        long address = Native.malloc(path.length);
        if (address == 0) {
            throw new OutOfMemoryError("no native memory for " + file);
        }
        new Pointer(address).write(0, path, 0, path.length);
        boolean hold = descriptorsLeft > 0;
        descriptorsLeft -= hold ? 1 : 0;
        slots.putLong(at + PATH, address);
        slots.putInt(at + FD, -1);
        slots.putInt(at + ROW, row);
        slots.putInt(at + ERROR, 0);
        slots.putShort(at + FORMAT, format.code());
        slots.putShort(at + FLAGS, (short) ((hold ? HOLD : 0) | (format.isExpensive() ? EXPENSIVE : 0)));
        used.set(slot);
        return slot;
    }

    void remove(int slot) {
        int at = slot * SIZE;
        descriptorsLeft += letGo(slot) ? 1 : 0;
        Native.free(slots.getLong(at + PATH));
        slots.putLong(at + PATH, 0);
        used.clear(slot);
    }

    /** Returns the slot that gives a cgroup's CPU time, or -1. */
    int cpuTimeAmong(int[] row) {
        int found = -1;
        for (int slot : row) {
            FileFormat format = formatOf(slot);
            // The cpu.stat of v1 has no usage.
            found = format == FileFormat.CPUACCT_USAGE || (format == FileFormat.CPU_STAT && found < 0) ? slot : found;
        }
        return found;
    }

    /** Has sweeps leave out all of these slots but that one, or none of them. */
    void rest(int[] row, boolean resting) {
        int kept = cpuTimeAmong(row);
        for (int slot : row) {
            int at = slot * SIZE + FLAGS;
            int usual = formatOf(slot).isExpensive() ? EXPENSIVE : 0;
            slots.putShort(
                    at, (short) ((slots.getShort(at) & HOLD) | (resting && slot != kept ? EXPENSIVE | REST : usual)));
        }
    }

    private FileFormat formatOf(int slot) {
        return FileFormat.of(slots.getShort(slot * SIZE + FORMAT));
    }

    /** Copies some slots to an array of their own, in which none rests, and returns its address. */
    long gather(int[] row) {
        while (gathered.capacity() < row.length * SIZE) {
            gathered = OffHeap.doubled(gathered);
        }
        for (int i = 0; i < row.length; i++) {
            gathered.putBytes(i * SIZE, slots, row[i] * SIZE, SIZE);
            gathered.putShort(i * SIZE + FLAGS, (short) (gathered.getShort(i * SIZE + FLAGS) & HOLD));
        }
        return gathered.addressOffset();
    }

    /** Takes back what a sweep of that array has found. */
    void scatter(int[] row) {
        for (int i = 0; i < row.length; i++) {
            slots.putInt(row[i] * SIZE + FD, gathered.getInt(i * SIZE + FD));
            slots.putInt(row[i] * SIZE + ERROR, gathered.getInt(i * SIZE + ERROR));
        }
    }

    /** If the process has run out of descriptors, stops holding half of them, for the sweep and the rest to use. */
    void yieldIfExhausted() {
        boolean exhausted = false;
        for (int slot = used.nextSetBit(0); slot >= 0 && !exhausted; slot = used.nextSetBit(slot + 1)) {
            int error = slots.getInt(slot * SIZE + ERROR);
            exhausted = error == LibC.EMFILE || error == LibC.ENFILE;
        }
        if (exhausted) {
            descriptorsLeft = 0;
            int[] open = used.stream()
                    .filter(slot -> slots.getInt(slot * SIZE + FD) >= 0)
                    .toArray();
            int firstToGo = open.length == 0 ? 0 : open[open.length / 2];
            used.stream().filter(slot -> slot >= firstToGo).forEach(this::letGo);
        }
    }

    private boolean letGo(int slot) {
        int at = slot * SIZE;
        LibUllage.closeFile(slots.addressOffset() + at);
        short flags = slots.getShort(at + FLAGS);
        slots.putShort(at + FLAGS, (short) (flags & ~HOLD));
        return (flags & HOLD) != 0;
    }

    /** The errno of the slot's last read, or 0. */
    int errorOf(int slot) {
        return slots.getInt(slot * SIZE + ERROR);
    }

    long address() {
        return slots.addressOffset();
    }

    /** One more than the last slot in use. */
    int bound() {
        return used.length();
    }

    int size() {
        return used.cardinality();
    }
}
