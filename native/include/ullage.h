/* libullage: bulk work over buffers that the caller owns. It keeps no state and allocates nothing. */
#ifndef ULLAGE_H
#define ULLAGE_H

#include <stdint.h>

#define ULLAGE_API __attribute__((visibility("default")))

/* Every figure is a count or an amount, so one negative value can stand for "not known". */
#define ULLAGE_UNKNOWN INT64_C(-1)

/* The columns of a row. Field.java has the same order. */
enum ullage_field {
    ULLAGE_CPU_USAGE_USEC,
    ULLAGE_CPU_NICE_USEC,
    ULLAGE_CPU_WAIT_USEC,
    ULLAGE_CPU_PERIODS,
    ULLAGE_CPU_THROTTLED_PERIODS,
    ULLAGE_CPU_THROTTLED_USEC,
    ULLAGE_CPU_SOME_STALL_USEC,
    ULLAGE_CPU_FULL_STALL_USEC,
    ULLAGE_MEMORY_SOME_STALL_USEC,
    ULLAGE_MEMORY_FULL_STALL_USEC,
    ULLAGE_IO_SOME_STALL_USEC,
    ULLAGE_IO_FULL_STALL_USEC,
    ULLAGE_MEMORY_USAGE_BYTES,
    ULLAGE_MEMORY_TOTAL_BYTES,
    ULLAGE_MEMORY_AVAILABLE_BYTES,
    ULLAGE_MEMORY_ANON_BYTES,
    ULLAGE_MEMORY_SHMEM_BYTES,
    ULLAGE_MEMORY_FILE_BYTES,
    ULLAGE_MEMORY_MAPPED_BYTES,
    ULLAGE_MEMORY_DIRTY_BYTES,
    ULLAGE_MEMORY_ACTIVE_FILE_BYTES,
    ULLAGE_MEMORY_INACTIVE_FILE_BYTES,
    ULLAGE_MEMORY_RECLAIMABLE_SLAB_BYTES,
    ULLAGE_MEMORY_REFAULTS,
    ULLAGE_MEMORY_HIGH_EVENTS,
    ULLAGE_MEMORY_MAX_EVENTS,
    ULLAGE_MEMORY_OOM_EVENTS,
    ULLAGE_MEMORY_OOM_KILLS,
    ULLAGE_MEMORY_ACTIVE_ANON_BYTES,
    ULLAGE_MEMORY_INACTIVE_ANON_BYTES,
    ULLAGE_MEMORY_UNEVICTABLE_BYTES,
    ULLAGE_MEMORY_WRITEBACK_BYTES,
    ULLAGE_MEMORY_KERNEL_BYTES,
    ULLAGE_MEMORY_SOCKET_BYTES,
    ULLAGE_MEMORY_HUGE_PAGE_BYTES,
    ULLAGE_MEMORY_FREE_BYTES,
    ULLAGE_MEMORY_SWAP_BYTES,
    ULLAGE_MEMORY_SWAP_CACHED_BYTES,
    ULLAGE_MEMORY_SWAP_TOTAL_BYTES,
    ULLAGE_MEMORY_SWAP_FREE_BYTES,
    ULLAGE_MEMORY_ARC_BYTES,
    ULLAGE_MEMORY_ARC_MIN_BYTES,
    ULLAGE_MEMORY_ARC_FREQUENT_BYTES,
    ULLAGE_FIELD_COUNT
};

/* The kinds of file. FileFormat.java has the same order. */
enum ullage_format {
    ULLAGE_CPU_STAT,
    ULLAGE_CPUACCT_USAGE,
    ULLAGE_CPU_PRESSURE,
    ULLAGE_MEMORY_PRESSURE,
    ULLAGE_IO_PRESSURE,
    ULLAGE_MEMORY_USAGE,
    ULLAGE_MEMORY_STAT,
    ULLAGE_MEMORY_EVENTS,
    ULLAGE_MEMORY_FAILCNT,
    ULLAGE_MEMORY_OOM_CONTROL,
    ULLAGE_PROC_STAT,
    ULLAGE_PROC_MEMINFO,
    ULLAGE_PROC_VMSTAT,
    ULLAGE_PID_STAT,
    ULLAGE_PID_STATM,
    ULLAGE_PID_SCHEDSTAT,
    ULLAGE_MEMORY_KERNEL,
    ULLAGE_MEMORY_TCP,
    ULLAGE_MEMORY_SWAP,
    ULLAGE_ZFS_ARCSTATS,
    ULLAGE_FORMAT_COUNT
};

enum ullage_file_flag {
    ULLAGE_FILE_HOLD = 1, /* Keep the descriptor between sweeps. */
    ULLAGE_FILE_EXPENSIVE = 2, /* Read only when the sweep asks for expensive files. */
    ULLAGE_FILE_REST = 4, /* If expensive, not even then. */
};

struct ullage_file {
    const char *path; /* NULL marks a free slot. */
    int32_t fd;       /* -1 while closed. */
    int32_t row;
    int32_t error; /* The errno of the last read, or 0. */
    uint16_t format;
    uint16_t flags;
};

struct ullage_cpu_time {
    int64_t busy_usec;
    int64_t nice_usec; /* The part of busy_usec that tasks with a positive nice value spent in user mode. */
};

struct ullage_sweep {
    struct ullage_file *files;
    int64_t *rows;                /* ULLAGE_FIELD_COUNT values a row. */
    struct ullage_cpu_time *cpus; /* By CPU id; filled from ULLAGE_PROC_STAT. */
    char *scratch;                /* A line longer than this is skipped. */
    int32_t file_count;
    int32_t cpu_count;
    int32_t scratch_size;
    int32_t with_expensive;
};

/*
 * Reads and parses every file, opening those that are closed. A file that fails is closed and its fields become
 * unknown; the next sweep tries its path again. Returns the number of failures.
 */
ULLAGE_API int32_t ullage_sweep(const struct ullage_sweep *sweep);
ULLAGE_API void ullage_close_file(struct ullage_file *file);

/*
 * Summarises the `length` entries before slot `head` of a ring of `depth` entries with `series` values each.
 * `out` gets three arrays of `series` values: the sums, the counts of known values, and the counts above `thresholds`.
 */
ULLAGE_API void ullage_ring_summarise(const int64_t *ring, int32_t depth, int32_t series, int32_t head, int32_t length,
                                      const int64_t *thresholds, int64_t *out);

/* Sets are bit masks of `words` words, stored end to end. counts[i] becomes the size of sets[i] AND mask. */
ULLAGE_API void ullage_sets_overlap(const uint64_t *sets, int32_t count, int32_t words, const uint64_t *mask,
                                    int32_t *counts);
/* `out` becomes the union of the `count` sets whose indexes are in `chosen`. */
ULLAGE_API void ullage_sets_union(const uint64_t *sets, int32_t words, const int32_t *chosen, int32_t count,
                                  uint64_t *out);
/* The instructions that the set kernels use on this CPU: "avx2", "popcnt", "neon" or "portable". */
ULLAGE_API const char *ullage_instructions(void);

/*
 * Signals `pid` only if it is still the process that started at `start_ticks`. With `reap`, then frees a killed
 * process's memory on the caller's CPU time, where the kernel can (5.15). Returns 0 or an errno; ESRCH when the process has gone.
 */
ULLAGE_API int32_t ullage_signal(int32_t pid, int64_t start_ticks, int32_t signal_number, int32_t reap);
/* The nanoseconds for which all of a process's threads have run, or -1. It opens no file, and needs no privilege. */
ULLAGE_API int64_t ullage_cpu_time(int32_t pid);
/* ioprio_get(2) and ioprio_set(2) for one thread, which libc does not wrap. A failure is a negated errno. */
ULLAGE_API int32_t ullage_io_priority(int32_t tid);
ULLAGE_API int32_t ullage_set_io_priority(int32_t tid, int32_t priority);

/*
 * Moves a thread, or with 0 the caller, from SCHED_OTHER to SCHED_BATCH at the same nice value. From Linux 6.12 it also
 * gets this time slice. Returns its id, or 0 if it has another policy or cannot be changed.
 */
ULLAGE_API int32_t ullage_set_batch_policy(int32_t tid, int64_t slice_ns);
/* What is free is what a user other than root may take. */
struct ullage_space {
    int64_t device, total_bytes, free_bytes, total_inodes, free_inodes;
};
/* Reads the filesystem at `path`. Returns 0, or -1 if it cannot. */
ULLAGE_API int32_t ullage_free_space(const char *path, struct ullage_space *out);

/* `bytes` is the space that it takes, which for a sparse file is less than its size. */
struct ullage_written_file {
    int64_t device, inode, bytes;
};
/* Lists up to `capacity` regular files that a process has open for writing, and returns how many. */
ULLAGE_API int32_t ullage_written_files(int32_t pid, struct ullage_written_file *out, int32_t capacity);

#endif
