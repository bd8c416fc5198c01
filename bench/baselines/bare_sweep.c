/*
 * The floor for a sweep: one pread of each held descriptor, and no parsing.
 * Opens the files listed in argv[1]; then, for each line of input, sweeps and prints the thread's CPU nanoseconds.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { MAX_FILES = 16384 };

static long long cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(int argc, char **argv) {
    static int fds[MAX_FILES];
    static char buffer[8192];
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});

    FILE *list = argc == 2 ? fopen(argv[1], "r") : NULL;
    if (list == NULL) {
        fputs("usage: bare_sweep FILE-OF-PATHS\n", stderr);
        return 2;
    }
    int count = 0;
    for (char path[PATH_MAX]; count < MAX_FILES && fgets(path, sizeof path, list) != NULL; count++) {
        path[strcspn(path, "\n")] = '\0';
        if ((fds[count] = open(path, O_RDONLY)) < 0) {
            perror(path);
            return 1;
        }
    }
    while (getchar() != EOF) {
        long long start = cpu_ns();
        for (int i = 0; i < count; i++) {
            if (pread(fds[i], buffer, sizeof buffer, 0) <= 0) {
                perror("pread");
                return 1;
            }
        }
        printf("%lld\n", cpu_ns() - start);
        fflush(stdout);
    }
    return 0;
}
