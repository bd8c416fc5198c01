package io.ullage.core.sampling;

import io.ullage.core.failure.Failure;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;

/** The columns of a sample, in the order of {@code enum ullage_field}. */
public enum Field {
    CPU_USAGE_USEC,
    CPU_NICE_USEC,
    CPU_WAIT_USEC,
    CPU_PERIODS,
    CPU_THROTTLED_PERIODS,
    CPU_THROTTLED_USEC,
    CPU_SOME_STALL_USEC,
    CPU_FULL_STALL_USEC,
    MEMORY_SOME_STALL_USEC,
    MEMORY_FULL_STALL_USEC,
    IO_SOME_STALL_USEC,
    IO_FULL_STALL_USEC,
    MEMORY_USAGE_BYTES,
    MEMORY_TOTAL_BYTES,
    MEMORY_AVAILABLE_BYTES,
    MEMORY_ANON_BYTES,
    MEMORY_SHMEM_BYTES,
    MEMORY_FILE_BYTES,
    MEMORY_MAPPED_BYTES,
    MEMORY_DIRTY_BYTES,
    MEMORY_ACTIVE_FILE_BYTES,
    MEMORY_INACTIVE_FILE_BYTES,
    MEMORY_RECLAIMABLE_SLAB_BYTES,
    MEMORY_REFAULTS,
    MEMORY_HIGH_EVENTS,
    MEMORY_MAX_EVENTS,
    MEMORY_OOM_EVENTS,
    MEMORY_OOM_KILLS,
    MEMORY_ACTIVE_ANON_BYTES,
    MEMORY_INACTIVE_ANON_BYTES,
    MEMORY_UNEVICTABLE_BYTES,
    MEMORY_WRITEBACK_BYTES,
    MEMORY_KERNEL_BYTES,
    MEMORY_SOCKET_BYTES,
    MEMORY_HUGE_PAGE_BYTES,
    MEMORY_FREE_BYTES,
    MEMORY_SWAP_BYTES,
    MEMORY_SWAP_CACHED_BYTES,
    MEMORY_SWAP_TOTAL_BYTES,
    MEMORY_SWAP_FREE_BYTES,
    MEMORY_ARC_BYTES,
    MEMORY_ARC_MIN_BYTES,
    MEMORY_ARC_FREQUENT_BYTES;

    /** Stands for a figure that could not be read. Unknown is not idle, so it is never zero. */
    public static final long UNKNOWN = -1;

    public static final List<Field> ALL = List.of(values());

    private final String label = Pattern.compile("_(.)")
            .matcher(name().toLowerCase(Locale.ROOT))
            .replaceAll(letter -> letter.group(1).toUpperCase(Locale.ROOT));

    /** The name in JSON and gRPC, such as {@code cpuUsageUsec}. */
    public String label() {
        return label;
    }

    /** The field's place in a row. */
    @SuppressWarnings("EnumOrdinal") // The order is libullage's, and a test holds the two together.
    public int column() {
        return ordinal();
    }

    public static Field labelled(String label) {
        return ALL.stream()
                .filter(field -> field.label.equals(label))
                .findFirst()
                .orElseThrow(() -> Failure.badInput("there is no field '%s'; choose from %s"
                        .formatted(label, ALL.stream().map(Field::label).toList())));
    }

    /** How much a counter grew. One that fell has restarted, and what it counted meanwhile is lost. */
    public static long growth(long before, long after) {
        return before == UNKNOWN || after < before ? UNKNOWN : after - before;
    }

    /** Microseconds in an interval, as thousandths of it: millicores for CPU time, permille for stall. */
    public static long perMille(long usec, long elapsedNs) {
        return usec == UNKNOWN || elapsedNs <= 0 ? UNKNOWN : Math.round(usec * 1e6 / (double) elapsedNs);
    }

    /** The sum of those that are known, or unknown if neither is. */
    public static long sum(long a, long b) {
        return a == UNKNOWN || b == UNKNOWN ? Math.max(a, b) : a + b;
    }
}
