package io.ullage.core.memory;

import static io.ullage.core.sampling.Field.MEMORY_ACTIVE_ANON_BYTES;
import static io.ullage.core.sampling.Field.MEMORY_ACTIVE_FILE_BYTES;
import static io.ullage.core.sampling.Field.MEMORY_ANON_BYTES;
import static io.ullage.core.sampling.Field.MEMORY_ARC_BYTES;
import static io.ullage.core.sampling.Field.MEMORY_ARC_FREQUENT_BYTES;
import static io.ullage.core.sampling.Field.MEMORY_ARC_MIN_BYTES;
import static io.ullage.core.sampling.Field.MEMORY_AVAILABLE_BYTES;
import static io.ullage.core.sampling.Field.MEMORY_DIRTY_BYTES;
import static io.ullage.core.sampling.Field.MEMORY_FREE_BYTES;
import static io.ullage.core.sampling.Field.MEMORY_HUGE_PAGE_BYTES;
import static io.ullage.core.sampling.Field.MEMORY_INACTIVE_ANON_BYTES;
import static io.ullage.core.sampling.Field.MEMORY_INACTIVE_FILE_BYTES;
import static io.ullage.core.sampling.Field.MEMORY_KERNEL_BYTES;
import static io.ullage.core.sampling.Field.MEMORY_MAPPED_BYTES;
import static io.ullage.core.sampling.Field.MEMORY_RECLAIMABLE_SLAB_BYTES;
import static io.ullage.core.sampling.Field.MEMORY_SHMEM_BYTES;
import static io.ullage.core.sampling.Field.MEMORY_SOCKET_BYTES;
import static io.ullage.core.sampling.Field.MEMORY_SWAP_BYTES;
import static io.ullage.core.sampling.Field.MEMORY_SWAP_CACHED_BYTES;
import static io.ullage.core.sampling.Field.MEMORY_SWAP_FREE_BYTES;
import static io.ullage.core.sampling.Field.MEMORY_SWAP_TOTAL_BYTES;
import static io.ullage.core.sampling.Field.MEMORY_TOTAL_BYTES;
import static io.ullage.core.sampling.Field.MEMORY_UNEVICTABLE_BYTES;
import static io.ullage.core.sampling.Field.MEMORY_USAGE_BYTES;
import static io.ullage.core.sampling.Field.MEMORY_WRITEBACK_BYTES;

import io.ullage.core.sampling.Field;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Turns the kernel's counters into an account, whichever of its files they came from. */
public final class MemoryCounters {
    private final ToLongFunction<Field> sample;

    private MemoryCounters(ToLongFunction<Field> sample) {
        this.sample = sample;
    }

    /** Returns null if the sample lacks a figure that the account rests on. */
    public static @Nullable MemoryAccount accountOf(ToLongFunction<Field> sample) {
        var counters = new MemoryCounters(sample);
        if (counters.has(MEMORY_ACTIVE_FILE_BYTES) && counters.has(MEMORY_INACTIVE_FILE_BYTES)) {
            return counters.has(MEMORY_TOTAL_BYTES) ? counters.ofMeminfo() : counters.ofCgroup();
        }
        // Only a process's statm gives anonymous memory without saying how much is shared.
        return counters.has(MEMORY_ANON_BYTES) && !counters.has(MEMORY_SHMEM_BYTES) ? counters.ofStatm() : null;
    }

    /** The memory of a machine or a NUMA node that is not set aside as huge pages. */
    public static long ordinaryBytes(ToLongFunction<Field> meminfo) {
        var counters = new MemoryCounters(meminfo);
        return counters.of(MEMORY_TOTAL_BYTES) - counters.of(MEMORY_HUGE_PAGE_BYTES);
    }

    /** The pages of a machine that are on one of its lists, and its reclaimable slab. */
    public static long listedBytes(ToLongFunction<Field> meminfo) {
        var counters = new MemoryCounters(meminfo);
        return counters.anonymousLists()
                + counters.fileLists()
                + counters.of(MEMORY_UNEVICTABLE_BYTES)
                + counters.of(MEMORY_RECLAIMABLE_SLAB_BYTES);
    }

    /**
     * A process's own share of the pages that it maps, so that a sum over processes counts each page once.
     *
     * @param bytes looks up a key of {@code smaps_rollup}, or {@code VmPTE} of {@code status}
     */
    public static MemoryAccount ofProcess(ToLongFunction<String> bytes) {
        long anonymous = bytes.applyAsLong("Pss_Anon");
        long shared = bytes.applyAsLong("Pss_Shmem");
        long file = bytes.applyAsLong("Pss_File");
        long lockedFile = Math.min(file, bytes.applyAsLong("Locked"));
        long swappable = Math.max(0, anonymous - bytes.applyAsLong("LazyFree")) + shared;
        long held = swappable + lockedFile + bytes.applyAsLong("VmPTE");
        long mapped = file - lockedFile;
        // A fork or an madvise since the reading would have changed it, so all of it is in doubt.
        return new MemoryAccount(
                held + mapped, held, 0, held, shared, swappable, bytes.applyAsLong("SwapPss"), mapped, mapped, 0, 0);
    }

    /** An upper bound, which counts a page in each process that shares it after a fork. */
    private MemoryAccount ofStatm() {
        long anonymous = of(MEMORY_ANON_BYTES);
        return new MemoryAccount(anonymous, anonymous, 0, anonymous, 0, anonymous, 0, 0, 0, 0, 0);
    }

    /** The lists of pages are used, since {@code anon} and {@code rss} include lazily freed pages. */
    private @Nullable MemoryAccount ofCgroup() {
        if (!has(MEMORY_USAGE_BYTES) || !has(MEMORY_ACTIVE_ANON_BYTES) || !has(MEMORY_INACTIVE_ANON_BYTES)) {
            return null;
        }
        long usage = of(MEMORY_USAGE_BYTES) - of(MEMORY_HUGE_PAGE_BYTES);
        long pages = anonymousLists() + of(MEMORY_UNEVICTABLE_BYTES);
        long kernel = of(MEMORY_KERNEL_BYTES);
        if (!has(MEMORY_RECLAIMABLE_SLAB_BYTES)) {
            // Cgroup v1 has one figure for dentries, pipes and page tables, and counts TCP apart from its usage.
            long unsorted = usage - pages - kernel - fileLists();
            long sockets = of(MEMORY_SOCKET_BYTES);
            return account(usage + sockets, pages + kernel + sockets, unsorted, kernel, of(MEMORY_SWAP_BYTES), 0, 0);
        }
        long rest = usage - fileLists() - of(MEMORY_RECLAIMABLE_SLAB_BYTES);
        // Before Linux 5.18 no figure covers pipes, so they show only in what is left over.
        long held = has(MEMORY_KERNEL_BYTES)
                ? pages + Math.max(0, kernel - of(MEMORY_RECLAIMABLE_SLAB_BYTES)) + of(MEMORY_SOCKET_BYTES)
                : Math.max(pages, rest);
        return account(usage, held, rest - held, 0, of(MEMORY_SWAP_BYTES) - of(MEMORY_SWAP_CACHED_BYTES), 0, 0);
    }

    /** The kernel takes ZFS's cache for held memory, though all above its minimum can be given back. */
    private @Nullable MemoryAccount ofMeminfo() {
        if (!has(MEMORY_FREE_BYTES)) {
            return null;
        }
        long total = ordinaryBytes(sample);
        // A NUMA node's file has no MemAvailable.
        long available = has(MEMORY_AVAILABLE_BYTES)
                ? of(MEMORY_AVAILABLE_BYTES)
                : of(MEMORY_FREE_BYTES) + fileLists() + of(MEMORY_RECLAIMABLE_SLAB_BYTES);
        if (available > of(MEMORY_TOTAL_BYTES)) {
            return null;
        }
        long arc = Math.max(0, of(MEMORY_ARC_BYTES) - of(MEMORY_ARC_MIN_BYTES));
        long held = Math.max(0, total - available - arc);
        long swapped = of(MEMORY_SWAP_TOTAL_BYTES) - of(MEMORY_SWAP_FREE_BYTES) - of(MEMORY_SWAP_CACHED_BYTES);
        long frequent = Math.min(arc, of(MEMORY_ARC_FREQUENT_BYTES));
        return account(Math.max(held, total - of(MEMORY_FREE_BYTES)), held, 0, 0, swapped, arc, frequent);
    }

    private MemoryAccount account(
            long usage, long held, long unsorted, long doubtful, long swapped, long arc, long activeArc) {
        long mapped = of(MEMORY_MAPPED_BYTES) - of(MEMORY_SHMEM_BYTES) - of(MEMORY_UNEVICTABLE_BYTES);
        return new MemoryAccount(
                usage,
                held,
                unsorted,
                doubtful,
                of(MEMORY_SHMEM_BYTES),
                anonymousLists(),
                Math.max(0, swapped),
                fileLists() + arc,
                Math.max(0, Math.min(mapped, fileLists())),
                of(MEMORY_ACTIVE_FILE_BYTES) + activeArc,
                Math.min(fileLists(), of(MEMORY_DIRTY_BYTES) + of(MEMORY_WRITEBACK_BYTES)));
    }

    private long anonymousLists() {
        return of(MEMORY_ACTIVE_ANON_BYTES) + of(MEMORY_INACTIVE_ANON_BYTES);
    }

    private long fileLists() {
        return of(MEMORY_ACTIVE_FILE_BYTES) + of(MEMORY_INACTIVE_FILE_BYTES);
    }

    private boolean has(Field field) {
        return sample.applyAsLong(field) != Field.UNKNOWN;
    }

    /** A figure that this kernel lacks is zero. One that has wrapped is cut short, so that no sum overflows. */
    private long of(Field field) {
        return Math.max(0, Math.min(sample.applyAsLong(field), 1L << 56));
    }
}
