#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "check.h"
#include "ullage.h"

static int64_t row[ULLAGE_FIELD_COUNT];
static struct ullage_cpu_time cpus[4];

static int32_t sweep_files(struct ullage_file *files, int32_t count, int32_t scratch_size, int32_t with_expensive) {
    char *scratch = malloc((size_t)scratch_size); /* On the heap and of the exact size, for ASan to guard. */
    struct ullage_sweep sweep = {files, row, cpus, scratch, count, 4, scratch_size, with_expensive};
    int32_t failures = ullage_sweep(&sweep);
    free(scratch);
    return failures;
}

static struct ullage_file file_of(enum ullage_format format, const char *text, size_t length) {
    int fd = memfd_create("sample", 0);
    CHECK_EQUAL(length, write(fd, text, length));
    return (struct ullage_file){"/nonexistent", fd, 0, 0, (uint16_t)format, ULLAGE_FILE_HOLD};
}

static void parse(enum ullage_format format, const char *text, int32_t scratch_size) {
    struct ullage_file file = file_of(format, text, strlen(text));
    CHECK_EQUAL(0, sweep_files(&file, 1, scratch_size, 1));
    ullage_close_file(&file);
}

static void parses_each_format(void) {
    const struct {
        enum ullage_format format;
        const char *text;
        enum ullage_field field;
        int64_t expected;
    } cases[] = {
        {ULLAGE_CPU_STAT, "usage_usec 12\nuser_usec 5\n", ULLAGE_CPU_USAGE_USEC, 12},
        {ULLAGE_CPU_STAT, "nr_periods 3\nthrottled_time 7000\n", ULLAGE_CPU_THROTTLED_USEC, 7},
        {ULLAGE_CPU_STAT, "nr_periods 3\n", ULLAGE_CPU_THROTTLED_USEC, ULLAGE_UNKNOWN},
        {ULLAGE_CPUACCT_USAGE, "5000", ULLAGE_CPU_USAGE_USEC, 5},
        {ULLAGE_IO_PRESSURE, "some avg10=1.50 total=8\nfull avg10=0.00 total=6\n", ULLAGE_IO_FULL_STALL_USEC, 6},
        {ULLAGE_CPU_PRESSURE, "some avg10=1.50 total=8\n", ULLAGE_CPU_FULL_STALL_USEC, ULLAGE_UNKNOWN},
        {ULLAGE_MEMORY_USAGE, "9223372036854775807\n", ULLAGE_MEMORY_USAGE_BYTES, INT64_MAX},
        {ULLAGE_MEMORY_USAGE, "9223372036854775808\n", ULLAGE_MEMORY_USAGE_BYTES, ULLAGE_UNKNOWN},
        {ULLAGE_MEMORY_USAGE, "max\n", ULLAGE_MEMORY_USAGE_BYTES, ULLAGE_UNKNOWN},
        {ULLAGE_MEMORY_USAGE, "", ULLAGE_MEMORY_USAGE_BYTES, ULLAGE_UNKNOWN},
        {ULLAGE_MEMORY_STAT, "anon_thp 1\nanon 2\n", ULLAGE_MEMORY_ANON_BYTES, 2},
        {ULLAGE_MEMORY_STAT, "active_file 1\ntotal_active_file 9\n", ULLAGE_MEMORY_ACTIVE_FILE_BYTES, 9},
        {ULLAGE_MEMORY_EVENTS, "oom 2\noom_kill 1\noom_group_kill 0\n", ULLAGE_MEMORY_OOM_KILLS, 1},
        {ULLAGE_MEMORY_OOM_CONTROL, "oom_kill_disable 0\noom_kill 4\n", ULLAGE_MEMORY_OOM_KILLS, 4},
        {ULLAGE_PROC_MEMINFO, "MemTotal:      2 kB\n", ULLAGE_MEMORY_TOTAL_BYTES, 2048},
        {ULLAGE_PID_STAT, "7 (a) 1\n) b) R 1 7 7 0 -1 0 0 0 0 0 3 4 0 0\n", ULLAGE_CPU_USAGE_USEC, 70000},
        {ULLAGE_PID_STATM, "100 30 10 1 0 5 0\n", ULLAGE_MEMORY_ANON_BYTES, 20 * getpagesize()},
        {ULLAGE_PID_SCHEDSTAT, "4000 9000 2\n", ULLAGE_CPU_WAIT_USEC, 9},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        parse(cases[i].format, cases[i].text, 4096);
        check_equal(cases[i].expected, row[cases[i].field], cases[i].text, __LINE__);
    }
}

static void reads_cpu_times_with_holes(void) {
    parse(ULLAGE_PROC_STAT, "cpu  9 2 1 50 7 1 1 3\ncpu0 4 2 0 9 0 0 0\ncpu2 5 0 1 9 7 1 1\ncpu9 1 1 1 1 1 1 1\n", 64);
    CHECK_EQUAL(140000, row[ULLAGE_CPU_USAGE_USEC]);
    CHECK_EQUAL(20000, cpus[0].nice_usec);
    CHECK_EQUAL(ULLAGE_UNKNOWN, cpus[1].busy_usec);
    CHECK_EQUAL(80000, cpus[2].busy_usec);
}

static void reads_files_longer_than_the_buffer(void) {
    for (int32_t size = 16; size < 100; size++) {
        parse(ULLAGE_MEMORY_STAT, "anon 1234567\na_line_that_is_too_long_to_hold_shmem 5\nfile 7654321\n", size);
        CHECK_EQUAL(1234567, row[ULLAGE_MEMORY_ANON_BYTES]);
        CHECK_EQUAL(ULLAGE_UNKNOWN, row[ULLAGE_MEMORY_SHMEM_BYTES]);
        CHECK_EQUAL(7654321, row[ULLAGE_MEMORY_FILE_BYTES]);
    }
}

static void keeps_expensive_values_between_their_sweeps(void) {
    struct ullage_file file = file_of(ULLAGE_MEMORY_USAGE, "1\n", 2);
    file.flags |= ULLAGE_FILE_EXPENSIVE;
    sweep_files(&file, 1, 64, 1);
    CHECK_EQUAL(1, pwrite(file.fd, "2", 1, 0));
    sweep_files(&file, 1, 64, 0);
    file.flags |= ULLAGE_FILE_REST;
    sweep_files(&file, 1, 64, 1);
    file.flags ^= ULLAGE_FILE_REST;
    CHECK_EQUAL(1, row[ULLAGE_MEMORY_USAGE_BYTES]);
    sweep_files(&file, 1, 64, 1);
    CHECK_EQUAL(2, row[ULLAGE_MEMORY_USAGE_BYTES]);
    ullage_close_file(&file);
}

static void recovers_from_running_out_of_descriptors(void) {
    struct ullage_file file = {"/proc/self/statm", -1, 0, 0, ULLAGE_PID_STATM, 0};
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max});
    CHECK_EQUAL(1, sweep_files(&file, 1, 256, 1));
    setrlimit(RLIMIT_NOFILE, &usual);
    CHECK_EQUAL(EMFILE, file.error);
    CHECK_EQUAL(ULLAGE_UNKNOWN, row[ULLAGE_MEMORY_USAGE_BYTES]);

    CHECK_EQUAL(0, sweep_files(&file, 1, 256, 1));
    CHECK_EQUAL(1, row[ULLAGE_MEMORY_USAGE_BYTES] > 0);
    CHECK_EQUAL(-1, file.fd);
}

static void survives_noise(void) {
    static const char *const pieces[] = {"cpu", " ", " ", "\n", "9", "999999999", "=", ")", "some", "anon", "-"};
    srand(1);
    for (int round = 0; round < 20000; round++) {
        char text[512] = "";
        for (int i = rand() % 50; i > 0; i--) {
            strcat(text, pieces[(size_t)rand() % (sizeof pieces / sizeof *pieces)]);
        }
        parse((enum ullage_format)(round % ULLAGE_FORMAT_COUNT), text, 1 + rand() % 80);
        for (int field = 0; field < ULLAGE_FIELD_COUNT; field++) {
            CHECK_EQUAL(1, row[field] >= ULLAGE_UNKNOWN);
        }
    }
}

int main(void) {
    parses_each_format();
    reads_cpu_times_with_holes();
    reads_files_longer_than_the_buffer();
    keeps_expensive_values_between_their_sweeps();
    recovers_from_running_out_of_descriptors();
    survives_noise();
    return 0;
}
