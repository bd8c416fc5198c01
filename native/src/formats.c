#include "formats.h"

#include <string.h>
#include <unistd.h>

/* USER_HZ is 100 on x86-64 and arm64, whatever the kernel's own tick. */
#define USEC_PER_TICK 10000

enum unit { AS_IS, NANOSECONDS, KIBIBYTES, TICKS, PAGES };

enum shape {
    KEYED,    /* "key value" lines */
    PRESSURE, /* "key ... total=value" lines */
    MEMINFO,  /* "key value" lines, each after "Node N" in a NUMA node's file */
    KSTAT,    /* "key type value" lines */
    COLUMNS,  /* one line of numbers; the nth rule takes the nth */
    CPU_TIMES,
    PID_STAT,
    PID_STATM,
};

struct rule {
    const char *key;
    size_t key_length;
    enum ullage_field field;
    enum unit unit;
};

struct format {
    enum shape shape;
    const struct rule *rules;
    size_t rule_count;
};

/* clang-format off */
#define RULE(key, field, unit) {key, sizeof(key) - 1, ULLAGE_##field, unit}
#define RULES(...) (const struct rule[]){__VA_ARGS__}
#define FORMAT(shape, ...) {shape, RULES(__VA_ARGS__), sizeof(RULES(__VA_ARGS__)) / sizeof(struct rule)}

static const struct format FORMATS[ULLAGE_FORMAT_COUNT] = {
    [ULLAGE_CPU_STAT] = FORMAT(KEYED,
        RULE("nr_periods", CPU_PERIODS, AS_IS),
        RULE("nr_throttled", CPU_THROTTLED_PERIODS, AS_IS),
        RULE("throttled_usec", CPU_THROTTLED_USEC, AS_IS),
        RULE("throttled_time", CPU_THROTTLED_USEC, NANOSECONDS),
        RULE("usage_usec", CPU_USAGE_USEC, AS_IS)),
    [ULLAGE_CPUACCT_USAGE] = FORMAT(COLUMNS, RULE("", CPU_USAGE_USEC, NANOSECONDS)),
    [ULLAGE_CPU_PRESSURE] = FORMAT(PRESSURE,
        RULE("some", CPU_SOME_STALL_USEC, AS_IS),
        RULE("full", CPU_FULL_STALL_USEC, AS_IS)),
    [ULLAGE_MEMORY_PRESSURE] = FORMAT(PRESSURE,
        RULE("some", MEMORY_SOME_STALL_USEC, AS_IS),
        RULE("full", MEMORY_FULL_STALL_USEC, AS_IS)),
    [ULLAGE_IO_PRESSURE] = FORMAT(PRESSURE,
        RULE("some", IO_SOME_STALL_USEC, AS_IS),
        RULE("full", IO_FULL_STALL_USEC, AS_IS)),
    [ULLAGE_MEMORY_USAGE] = FORMAT(COLUMNS, RULE("", MEMORY_USAGE_BYTES, AS_IS)),
    /* v1 prints a cgroup's own figures, some under v2's names, and then its subtree's as total_*, which replace them. */
    [ULLAGE_MEMORY_STAT] = FORMAT(KEYED,
        RULE("anon", MEMORY_ANON_BYTES, AS_IS),
        RULE("file", MEMORY_FILE_BYTES, AS_IS),
        RULE("shmem", MEMORY_SHMEM_BYTES, AS_IS),
        RULE("file_mapped", MEMORY_MAPPED_BYTES, AS_IS),
        RULE("file_dirty", MEMORY_DIRTY_BYTES, AS_IS),
        RULE("active_file", MEMORY_ACTIVE_FILE_BYTES, AS_IS),
        RULE("inactive_file", MEMORY_INACTIVE_FILE_BYTES, AS_IS),
        RULE("slab_reclaimable", MEMORY_RECLAIMABLE_SLAB_BYTES, AS_IS),
        RULE("active_anon", MEMORY_ACTIVE_ANON_BYTES, AS_IS),
        RULE("inactive_anon", MEMORY_INACTIVE_ANON_BYTES, AS_IS),
        RULE("unevictable", MEMORY_UNEVICTABLE_BYTES, AS_IS),
        RULE("file_writeback", MEMORY_WRITEBACK_BYTES, AS_IS),
        RULE("kernel", MEMORY_KERNEL_BYTES, AS_IS), /* from Linux 5.18 */
        RULE("sock", MEMORY_SOCKET_BYTES, AS_IS),
        RULE("hugetlb", MEMORY_HUGE_PAGE_BYTES, AS_IS),
        RULE("swapcached", MEMORY_SWAP_CACHED_BYTES, AS_IS),
        RULE("workingset_refault", MEMORY_REFAULTS, AS_IS), /* before Linux 5.9 */
        RULE("workingset_refault_file", MEMORY_REFAULTS, AS_IS),
        RULE("total_rss", MEMORY_ANON_BYTES, AS_IS),
        RULE("total_cache", MEMORY_FILE_BYTES, AS_IS),
        RULE("total_shmem", MEMORY_SHMEM_BYTES, AS_IS),
        RULE("total_mapped_file", MEMORY_MAPPED_BYTES, AS_IS),
        RULE("total_dirty", MEMORY_DIRTY_BYTES, AS_IS),
        RULE("total_active_file", MEMORY_ACTIVE_FILE_BYTES, AS_IS),
        RULE("total_inactive_file", MEMORY_INACTIVE_FILE_BYTES, AS_IS),
        RULE("total_active_anon", MEMORY_ACTIVE_ANON_BYTES, AS_IS),
        RULE("total_inactive_anon", MEMORY_INACTIVE_ANON_BYTES, AS_IS),
        RULE("total_unevictable", MEMORY_UNEVICTABLE_BYTES, AS_IS),
        RULE("total_writeback", MEMORY_WRITEBACK_BYTES, AS_IS),
        RULE("total_swap", MEMORY_SWAP_BYTES, AS_IS),
        RULE("total_workingset_refault_file", MEMORY_REFAULTS, AS_IS)),
    [ULLAGE_MEMORY_EVENTS] = FORMAT(KEYED,
        RULE("high", MEMORY_HIGH_EVENTS, AS_IS),
        RULE("max", MEMORY_MAX_EVENTS, AS_IS),
        RULE("oom", MEMORY_OOM_EVENTS, AS_IS),
        RULE("oom_kill", MEMORY_OOM_KILLS, AS_IS)),
    [ULLAGE_MEMORY_FAILCNT] = FORMAT(COLUMNS, RULE("", MEMORY_MAX_EVENTS, AS_IS)),
    [ULLAGE_MEMORY_OOM_CONTROL] = FORMAT(KEYED, RULE("oom_kill", MEMORY_OOM_KILLS, AS_IS)),
    [ULLAGE_PROC_STAT] = FORMAT(CPU_TIMES, RULE("", CPU_USAGE_USEC, TICKS), RULE("", CPU_NICE_USEC, TICKS)),
    [ULLAGE_PROC_MEMINFO] = FORMAT(MEMINFO,
        RULE("MemFree:", MEMORY_FREE_BYTES, KIBIBYTES),
        RULE("Active(anon):", MEMORY_ACTIVE_ANON_BYTES, KIBIBYTES),
        RULE("Inactive(anon):", MEMORY_INACTIVE_ANON_BYTES, KIBIBYTES),
        RULE("Unevictable:", MEMORY_UNEVICTABLE_BYTES, KIBIBYTES),
        RULE("Writeback:", MEMORY_WRITEBACK_BYTES, KIBIBYTES),
        RULE("SReclaimable:", MEMORY_RECLAIMABLE_SLAB_BYTES, KIBIBYTES),
        RULE("Hugetlb:", MEMORY_HUGE_PAGE_BYTES, KIBIBYTES),
        RULE("SwapCached:", MEMORY_SWAP_CACHED_BYTES, KIBIBYTES),
        RULE("SwapTotal:", MEMORY_SWAP_TOTAL_BYTES, KIBIBYTES),
        RULE("SwapFree:", MEMORY_SWAP_FREE_BYTES, KIBIBYTES),
        RULE("MemTotal:", MEMORY_TOTAL_BYTES, KIBIBYTES),
        RULE("MemAvailable:", MEMORY_AVAILABLE_BYTES, KIBIBYTES),
        RULE("Active(file):", MEMORY_ACTIVE_FILE_BYTES, KIBIBYTES),
        RULE("Inactive(file):", MEMORY_INACTIVE_FILE_BYTES, KIBIBYTES),
        RULE("Dirty:", MEMORY_DIRTY_BYTES, KIBIBYTES),
        RULE("AnonPages:", MEMORY_ANON_BYTES, KIBIBYTES),
        RULE("Mapped:", MEMORY_MAPPED_BYTES, KIBIBYTES),
        RULE("Shmem:", MEMORY_SHMEM_BYTES, KIBIBYTES)),
    [ULLAGE_PROC_VMSTAT] = FORMAT(KEYED,
        RULE("workingset_refault", MEMORY_REFAULTS, AS_IS),
        RULE("workingset_refault_file", MEMORY_REFAULTS, AS_IS),
        RULE("oom_kill", MEMORY_OOM_KILLS, AS_IS)),
    [ULLAGE_PID_STAT] = FORMAT(PID_STAT, RULE("", CPU_USAGE_USEC, TICKS)),
    [ULLAGE_PID_STATM] = FORMAT(PID_STATM,
        RULE("", MEMORY_USAGE_BYTES, PAGES),
        RULE("", MEMORY_MAPPED_BYTES, PAGES),
        RULE("", MEMORY_ANON_BYTES, PAGES)),
    [ULLAGE_PID_SCHEDSTAT] = FORMAT(COLUMNS,
        RULE("", CPU_USAGE_USEC, NANOSECONDS),
        RULE("", CPU_WAIT_USEC, NANOSECONDS)),
    [ULLAGE_MEMORY_KERNEL] = FORMAT(COLUMNS, RULE("", MEMORY_KERNEL_BYTES, AS_IS)),
    [ULLAGE_MEMORY_TCP] = FORMAT(COLUMNS, RULE("", MEMORY_SOCKET_BYTES, AS_IS)),
    [ULLAGE_MEMORY_SWAP] = FORMAT(COLUMNS, RULE("", MEMORY_SWAP_BYTES, AS_IS)),
    [ULLAGE_ZFS_ARCSTATS] = FORMAT(KSTAT,
        RULE("size", MEMORY_ARC_BYTES, AS_IS),
        RULE("c_min", MEMORY_ARC_MIN_BYTES, AS_IS),
        RULE("mfu_size", MEMORY_ARC_FREQUENT_BYTES, AS_IS)),
};
/* clang-format on */

static int64_t *row_of(const struct ullage_sweep *sweep, const struct ullage_file *file) {
    return sweep->rows + (size_t)file->row * ULLAGE_FIELD_COUNT;
}

static int64_t times(int64_t value, int64_t factor) {
    int64_t product;
    return value < 0 || __builtin_mul_overflow(value, factor, &product) ? ULLAGE_UNKNOWN : product;
}

static int64_t plus(int64_t a, int64_t b) {
    int64_t sum;
    return a < 0 || b < 0 || __builtin_add_overflow(a, b, &sum) ? ULLAGE_UNKNOWN : sum;
}

static int64_t convert(int64_t value, enum unit unit) {
    switch (unit) {
    case NANOSECONDS:
        return value < 0 ? ULLAGE_UNKNOWN : value / 1000;
    case KIBIBYTES:
        return times(value, 1024);
    case TICKS:
        return times(value, USEC_PER_TICK);
    case PAGES:
        return times(value, getpagesize());
    default:
        return value;
    }
}

static void store(int64_t *row, const struct rule *rule, int64_t value) {
    row[rule->field] = convert(value, rule->unit);
}

/* Consumes one blank-separated word. It is unknown unless it is all digits and fits. */
static int64_t next_number(const char **cursor, const char *end) {
    const char *at = *cursor;
    while (at < end && *at == ' ') {
        at++;
    }
    int64_t value = at < end ? 0 : ULLAGE_UNKNOWN;
    for (; at < end && *at != ' '; at++) {
        value = plus(times(value, 10), *at >= '0' && *at <= '9' ? *at - '0' : ULLAGE_UNKNOWN);
    }
    *cursor = at;
    return value;
}

static void parse_keyed(const struct format *format, int64_t *row, const char *line, const char *end) {
    if (format->shape == MEMINFO && end - line > 5 && memcmp(line, "Node ", 5) == 0) {
        line += 5;
        next_number(&line, end);
        line += line < end;
    }
    const char *value = memchr(line, ' ', (size_t)(end - line));
    if (value == NULL) {
        return;
    }
    size_t length = (size_t)(value - line);
    for (const struct rule *rule = format->rules; rule < format->rules + format->rule_count; rule++) {
        if (rule->key_length == length && memcmp(rule->key, line, length) == 0) {
            if (format->shape == PRESSURE) {
                const char *equals = memrchr(line, '=', (size_t)(end - line));
                value = equals == NULL ? end : equals + 1;
            } else if (format->shape == KSTAT) {
                next_number(&value, end);
            }
            store(row, rule, next_number(&value, end));
            return;
        }
    }
}

static bool parse_cpu_times(const struct ullage_sweep *sweep, int64_t *row, const char *line, const char *end) {
    enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, COLUMN_COUNT };
    if (end - line < 4 || memcmp(line, "cpu", 3) != 0) {
        return false;
    }
    const char *at = line + 3;
    bool whole_machine = *at == ' ';
    int64_t cpu = whole_machine ? ULLAGE_UNKNOWN : next_number(&at, end);
    int64_t ticks[COLUMN_COUNT];
    for (int column = 0; column < COLUMN_COUNT; column++) {
        ticks[column] = next_number(&at, end);
    }
    int64_t busy = plus(plus(plus(ticks[USER], ticks[NICE]), ticks[SYSTEM]), plus(ticks[IRQ], ticks[SOFTIRQ]));
    struct ullage_cpu_time time = {convert(busy, TICKS), convert(ticks[NICE], TICKS)};
    if (whole_machine) {
        row[ULLAGE_CPU_USAGE_USEC] = time.busy_usec;
        row[ULLAGE_CPU_NICE_USEC] = time.nice_usec;
    } else if (cpu >= 0 && cpu < sweep->cpu_count) {
        sweep->cpus[cpu] = time;
    }
    return true;
}

int64_t pid_stat_column(const char *line, const char *end, int column) {
    /* Column 2 is the process's own choice of name, blanks and brackets included. */
    const char *at = memrchr(line, ')', (size_t)(end - line));
    if (at == NULL) {
        return ULLAGE_UNKNOWN;
    }
    at++;
    for (int skipped = 3; skipped < column; skipped++) {
        next_number(&at, end);
    }
    return next_number(&at, end);
}

static void parse_pid_statm(const struct format *format, int64_t *row, const char *line, const char *end) {
    next_number(&line, end); /* The virtual size. */
    int64_t resident = next_number(&line, end);
    int64_t shared = next_number(&line, end);
    store(row, &format->rules[0], resident);
    store(row, &format->rules[1], shared);
    store(row, &format->rules[2], shared < 0 || resident < shared ? ULLAGE_UNKNOWN : resident - shared);
}

bool parse_line(const struct ullage_sweep *sweep, const struct ullage_file *file, const char *line, const char *end) {
    enum { UTIME = 14, STIME = 15 };
    const struct format *format = &FORMATS[file->format];
    int64_t *row = row_of(sweep, file);
    switch (format->shape) {
    case KEYED:
    case PRESSURE:
    case MEMINFO:
    case KSTAT:
        parse_keyed(format, row, line, end);
        return true;
    case COLUMNS:
        for (size_t i = 0; i < format->rule_count; i++) {
            store(row, &format->rules[i], next_number(&line, end));
        }
        return false;
    case CPU_TIMES:
        return parse_cpu_times(sweep, row, line, end);
    case PID_STAT:
        /* A name may hold newlines. The last line has the real columns, and overwrites what came before. */
        store(row, format->rules, plus(pid_stat_column(line, end, UTIME), pid_stat_column(line, end, STIME)));
        return true;
    case PID_STATM:
        parse_pid_statm(format, row, line, end);
        return false;
    }
    return false;
}

void forget_fields(const struct ullage_sweep *sweep, const struct ullage_file *file) {
    const struct format *format = &FORMATS[file->format];
    int64_t *row = row_of(sweep, file);
    for (size_t i = 0; i < format->rule_count; i++) {
        row[format->rules[i].field] = ULLAGE_UNKNOWN;
    }
    for (int32_t cpu = 0; format->shape == CPU_TIMES && cpu < sweep->cpu_count; cpu++) {
        sweep->cpus[cpu] = (struct ullage_cpu_time){ULLAGE_UNKNOWN, ULLAGE_UNKNOWN};
    }
}

bool is_paged(const struct ullage_file *file) {
    return file->format == ULLAGE_PROC_VMSTAT || file->format == ULLAGE_ZFS_ARCSTATS;
}
