package io.ullage.core.memory;

import java.util.function.LongBinaryOperator;

/**
 * The memory of a cgroup, a process or the machine, in bytes. {@link MemoryCounters} makes one from the kernel's
 * figures.
 *
 * @param usage all that is charged to it
 * @param held what the kernel cannot take: anonymous, shared and locked pages, and unreclaimable kernel memory
 * @param unsorted how far {@code usage}, which is exact, is ahead of the statistics, which can lag. It may be negative
 * @param doubtful how much of {@code held} may prove smaller when the kernel is asked
 * @param shared the part of {@code held} that is tmpfs or SysV memory, and so may outlive its processes
 * @param swappable the part of {@code held} that could move to swap
 * @param swapped what is in swap alone
 * @param cache the page cache and lazily freed pages, of which the last three figures are overlapping parts
 * @param mapped a lower bound, since the kernel counts mapped shared and locked pages in the same figure
 * @param dirty what must be written before it can be dropped
 */
public record MemoryAccount(
        long usage,
        long held,
        long unsorted,
        long doubtful,
        long shared,
        long swappable,
        long swapped,
        long cache,
        long mapped,
        long active,
        long dirty) {
    public static final MemoryAccount NONE = new MemoryAccount(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);

    /** Plain anonymous memory. */
    public static MemoryAccount ofHeap(long bytes) {
        return new MemoryAccount(bytes, bytes, 0, 0, 0, bytes, 0, 0, 0, 0, 0);
    }

    /** Memory of which nothing is known yet but that it is in use. */
    public static MemoryAccount ofUnsorted(long bytes) {
        return new MemoryAccount(bytes, 0, bytes, 0, 0, 0, 0, 0, 0, 0, 0);
    }

    /** What it must have to run well. Being swapped out makes it no less. */
    public long needs() {
        return owned() + cacheInUse();
    }

    /** What it holds, in memory or in swap. */
    public long owned() {
        return held + swapped;
    }

    /** The cache that is mapped, or has been read more than once. */
    public long cacheInUse() {
        return Math.max(mapped, active);
    }

    /**
     * What ending it would free.
     *
     * @param releasedShared how much of its shared memory is known to go with its processes
     */
    public long frees(long releasedShared) {
        return Math.max(0, heldAtLeast() - Math.max(0, shared - releasedShared));
    }

    /** For the decision to kill. */
    public long heldAtLeast() {
        return Math.max(0, held + Math.min(0, unsorted));
    }

    /** For the decision to lend. */
    public long heldAtMost() {
        return Math.min(usage, held + Math.max(0, unsorted));
    }

    public MemoryAccount withHeld(long bytes) {
        return with(bytes, unsorted);
    }

    /** Takes what the statistics do not show yet for held memory. */
    public MemoryAccount sorted() {
        return with(Math.max(0, held + unsorted), 0);
    }

    MemoryAccount grownTo(long otherUsage, long heap, long otherUnsorted) {
        return new MemoryAccount(
                otherUsage,
                held + heap,
                otherUnsorted,
                doubtful,
                shared,
                swappable + heap,
                swapped,
                cache,
                mapped,
                active,
                dirty);
    }

    /** A sum that changes whenever memory.stat does. The doubtful part has a file of its own, which does not lag. */
    public long statistics() {
        return held - doubtful + 2 * cache + cacheInUse() + shared + swapped + dirty;
    }

    MemoryAccount doubtfulPart() {
        return new MemoryAccount(doubtful, doubtful, 0, doubtful, 0, 0, 0, 0, 0, 0, 0);
    }

    private MemoryAccount with(long otherHeld, long otherUnsorted) {
        return new MemoryAccount(
                usage, otherHeld, otherUnsorted, doubtful, shared, swappable, swapped, cache, mapped, active, dirty);
    }

    public MemoryAccount plus(MemoryAccount other) {
        return merge(other, Long::sum, unsorted + other.unsorted);
    }

    public MemoryAccount minus(MemoryAccount part) {
        return merge(part, (whole, less) -> Math.max(0, whole - less), unsorted - part.unsorted);
    }

    private MemoryAccount merge(MemoryAccount other, LongBinaryOperator merge, long mergedUnsorted) {
        return new MemoryAccount(
                merge.applyAsLong(usage, other.usage),
                merge.applyAsLong(held, other.held),
                mergedUnsorted,
                merge.applyAsLong(doubtful, other.doubtful),
                merge.applyAsLong(shared, other.shared),
                merge.applyAsLong(swappable, other.swappable),
                merge.applyAsLong(swapped, other.swapped),
                merge.applyAsLong(cache, other.cache),
                merge.applyAsLong(mapped, other.mapped),
                merge.applyAsLong(active, other.active),
                merge.applyAsLong(dirty, other.dirty));
    }

    /** A counter that has wrapped gives a figure beyond what there is. A charge may pass a limit by a little. */
    public boolean isPossibleWithin(long totalBytes, long swapBytes) {
        long bound = totalBytes + totalBytes / 4;
        return Math.max(Math.max(usage, held), Math.max(cache, shared)) <= bound
                && Math.abs(unsorted) <= bound
                && swapped <= swapBytes;
    }
}
