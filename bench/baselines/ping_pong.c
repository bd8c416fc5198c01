/*
 * For each line on stdin, two processes pass a byte to and fro. On one CPU, each pass is a wake-up and a context switch.
 * Prints the CPU time of a pass, in nanoseconds.
 */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define PASSES 10000

static long long cpu_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(void) {
    int there[2], back[2];
    char byte = 0;
    if (pipe(there) || pipe(back)) {
        return 1;
    }
    pid_t child = fork();
    if (child == 0) {
        close(there[1]);
        while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1) {
        }
        return 0;
    }
    clockid_t child_clock;
    if (child < 0 || clock_getcpuclockid(child, &child_clock)) {
        return 1;
    }
    while (getchar() != EOF) {
        long long before = cpu_ns(CLOCK_PROCESS_CPUTIME_ID) + cpu_ns(child_clock);
        for (int i = 0; i < PASSES / 2; i++) {
            if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1) {
                return 1;
            }
        }
        printf("%lld\n", (cpu_ns(CLOCK_PROCESS_CPUTIME_ID) + cpu_ns(child_clock) - before) / PASSES);
        fflush(stdout);
    }
    return 0;
}
