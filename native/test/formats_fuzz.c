/* libFuzzer's target. An input is a format, the size of the buffer, and then the file. */
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"
#include "ullage.h"

enum { CPU_COUNT = 4 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) {
        return 0;
    }
    int fd = memfd_create("input", 0);
    CHECK_EQUAL(size - 2, write(fd, data + 2, size - 2));
    int64_t row[ULLAGE_FIELD_COUNT] = {0};
    struct ullage_cpu_time cpus[CPU_COUNT] = {{0}};
    struct ullage_file file = {"/nonexistent", fd, 0, 0, (uint16_t)(data[0] % ULLAGE_FORMAT_COUNT), 0};
    struct ullage_sweep sweep = {&file, row, cpus, malloc(data[1] + 1U), 1, CPU_COUNT, data[1] + 1, 1};

    CHECK_EQUAL(0, ullage_sweep(&sweep));
    for (int field = 0; field < ULLAGE_FIELD_COUNT; field++) {
        CHECK_EQUAL(1, row[field] >= ULLAGE_UNKNOWN);
    }
    for (int cpu = 0; cpu < CPU_COUNT; cpu++) {
        CHECK_EQUAL(1, cpus[cpu].busy_usec >= ULLAGE_UNKNOWN && cpus[cpu].nice_usec >= ULLAGE_UNKNOWN);
    }
    free(sweep.scratch);
    return 0;
}
