package io.ullage.linux.sampling;

import static java.util.Objects.requireNonNull;

import io.ullage.core.sampling.Field;
import io.ullage.core.sampling.OffHeap;
import io.ullage.ffi.LibC;
import io.ullage.ffi.LibUllage;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessPriorities;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.function.IntPredicate;
import org.agrona.collections.Int2ObjectHashMap;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * A table of samples: a row for each cgroup or process, and a column for each {@link Field}. A sweep fills it in one
 * native call and allocates nothing. It keeps the sweep before as well, for rates. For one thread.
 */
public final class Sampler implements AutoCloseable {
    private static final int ROW_BYTES = Field.ALL.size() * Long.BYTES;
    private static final int CPU_BYTES = 2 * Long.BYTES;

    // struct ullage_sweep
    private static final int FILES = 0;
    private static final int ROWS = 8;
    private static final int CPUS = 16;
    private static final int SCRATCH = 24;
    private static final int FILE_COUNT = 32;
    private static final int CPU_COUNT = 36;
    private static final int SCRATCH_SIZE = 40;
    private static final int WITH_EXPENSIVE = 44;

    private final UnsafeBuffer request = OffHeap.allocate(48);
    private final UnsafeBuffer scratch = OffHeap.allocate(8192);
    private final UnsafeBuffer cpus;
    private final UnsafeBuffer earlierCpus;
    private final FileSlots files;
    private final Int2ObjectHashMap<int[]> slotsByRow = new Int2ObjectHashMap<>();
    private final BitSet usedRows = new BitSet();
    private UnsafeBuffer rows = OffHeap.allocate(4 * ROW_BYTES);
    private UnsafeBuffer earlierRows = OffHeap.allocate(4 * ROW_BYTES);
    private boolean hasUnreadFiles;

    /** @param descriptors how many it may hold open */
    public Sampler(int descriptors) {
        files = new FileSlots(descriptors);
        int cpuCount = ProcessPriorities.possibleCpus().bound();
        cpus = OffHeap.allocate(cpuCount * CPU_BYTES);
        earlierCpus = OffHeap.allocate(cpuCount * CPU_BYTES);
        cpus.setMemory(0, cpus.capacity(), (byte) Field.UNKNOWN);
        request.putLong(CPUS, cpus.addressOffset());
        request.putInt(CPU_COUNT, cpuCount);
        request.putLong(SCRATCH, scratch.addressOffset());
        request.putInt(SCRATCH_SIZE, scratch.capacity());
    }

    /**
     * A sampler that may hold all of the process's descriptors, but for a share left to sockets, the guard and the
     * watches for exits.
     */
    public static Sampler withSpareDescriptors() {
        int limit = Procfs.descriptorLimit();
        return new Sampler(limit - Math.min(1024, limit * 3 / 4) - limit / 16);
    }

    /** The fields that files of these names feed: those that libullage forgets when it cannot read them. */
    public static List<Field> fieldsOf(List<String> fileNames) {
        try (var sampler = new Sampler(0)) {
            int row = sampler.add(
                    fileNames.stream().map(Path.of("/dev/null")::resolve).toList());
            sampler.rows.setMemory(row * ROW_BYTES, ROW_BYTES, (byte) 0);
            sampler.sweep(true);
            return Field.ALL.stream()
                    .filter(field -> sampler.value(row, field) == Field.UNKNOWN)
                    .toList();
        }
    }

    /** Adds a row that these files feed, and returns its index. */
    public int add(List<Path> sources) {
        int row = usedRows.nextClearBit(0);
        if (row * ROW_BYTES == rows.capacity()) {
            rows = OffHeap.doubled(rows);
            earlierRows = OffHeap.doubled(earlierRows);
        }
        rows.setMemory(row * ROW_BYTES, ROW_BYTES, (byte) Field.UNKNOWN);
        earlierRows.setMemory(row * ROW_BYTES, ROW_BYTES, (byte) Field.UNKNOWN);

        slotsByRow.put(
                row, sources.stream().mapToInt(file -> files.add(file, row)).toArray());
        usedRows.set(row);
        hasUnreadFiles = true;
        return row;
    }

    public void remove(int row) {
        Arrays.stream(requireNonNull(slotsByRow.remove(row))).forEach(files::remove);
        usedRows.clear(row);
    }

    /**
     * Reads the files, and returns how many could not be read.
     *
     * @param withExpensive false to let expensive files keep their last values, unless a row is new
     */
    public int sweep(boolean withExpensive) {
        earlierRows.putBytes(0, rows, 0, usedRows.length() * ROW_BYTES);
        earlierCpus.putBytes(0, cpus, 0, cpus.capacity());
        int failures = read(files.address(), files.bound(), withExpensive || hasUnreadFiles);
        hasUnreadFiles = false;
        if (failures > 0) {
            files.yieldIfExhausted();
        }
        return failures;
    }

    private int read(long slotsAddress, int count, boolean withExpensive) {
        request.putLong(FILES, slotsAddress);
        request.putInt(FILE_COUNT, count);
        request.putLong(ROWS, rows.addressOffset());
        request.putInt(WITH_EXPENSIVE, withExpensive ? 1 : 0);
        return LibUllage.sweep(request.addressOffset());
    }

    boolean givesCpuTime(int row) {
        return files.cpuTimeAmong(slotsOf(row)) >= 0;
    }

    /** Has sweeps read only the CPU time of a cgroup's row, or all of it again. The rest keeps its last values. */
    void rest(int row, boolean resting) {
        files.rest(slotsOf(row), resting);
    }

    /** Reads every file of one row now, as a part of the last sweep. */
    void readWhole(int row) {
        int[] slots = slotsOf(row);
        read(files.gather(slots), slots.length, true);
        files.scatter(slots);
    }

    private int[] slotsOf(int row) {
        return requireNonNull(slotsByRow.get(row));
    }

    public long value(int row, Field field) {
        return rows.getLong(offset(row, field));
    }

    /** Whether a file of the row belonged to a cgroup or process that has gone. */
    boolean isGone(int row) {
        return hasError(row, KernelError::meansGone);
    }

    /** Whether a file of the row could not be opened for want of descriptors or memory. */
    boolean isUnreadable(int row) {
        return hasError(row, errno -> errno == LibC.EMFILE || errno == LibC.ENFILE || errno == LibC.ENOMEM);
    }

    private boolean hasError(int row, IntPredicate which) {
        for (int slot : slotsOf(row)) {
            if (which.test(files.errorOf(slot))) {
                return true;
            }
        }
        return false;
    }

    /** How much a counter grew between the last two sweeps. */
    public long growth(int row, Field field) {
        return Field.growth(earlierRows.getLong(offset(row, field)), value(row, field));
    }

    /** The time that one CPU was busy between the last two sweeps. Needs a row for {@link Procfs#CPU_TIMES}. */
    public long cpuBusyUsec(int cpu) {
        return cpuGrowth(cpu * CPU_BYTES);
    }

    /** The part of {@link #cpuBusyUsec} that went to user code with a positive nice value, as all batch has. */
    public long cpuNiceUsec(int cpu) {
        return cpuGrowth(cpu * CPU_BYTES + Long.BYTES);
    }

    private long cpuGrowth(int offset) {
        return offset < cpus.capacity()
                ? Field.growth(earlierCpus.getLong(offset), cpus.getLong(offset))
                : Field.UNKNOWN;
    }

    public int fileCount() {
        return files.size();
    }

    private static int offset(int row, Field field) {
        return row * ROW_BYTES + field.column() * Long.BYTES;
    }

    @Override
    public void close() {
        Arrays.stream(usedRows.stream().toArray()).forEach(this::remove);
    }
}
