/* queue_job MS MIB: takes that much memory, works until it has had that much CPU time, and prints when it began and
 * ended. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long long read_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(int count, char **arguments) {
    if (count < 3) {
        return EXIT_FAILURE;
    }
    long long began_ns = read_ns(CLOCK_MONOTONIC), work_ns = atoll(arguments[1]) * 1000000;
    size_t bytes = (size_t)atol(arguments[2]) << 20;
    volatile char *held = malloc(bytes + 1);
    for (size_t at = 0; held && at < bytes; at += 4096) {
        held[at] = 1;
    }
    while (held && read_ns(CLOCK_PROCESS_CPUTIME_ID) < work_ns) {
        for (int turn = 0; turn < 100000; turn++) {
            held[0]++;
        }
    }
    printf("%lld %lld\n", began_ns, read_ns(CLOCK_MONOTONIC));
    return held ? EXIT_SUCCESS : EXIT_FAILURE;
}
