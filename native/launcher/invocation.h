/* What the launcher itself has to know of its arguments. The agent reads the options, and judges them. */
#ifndef ULLAGE_INVOCATION_H
#define ULLAGE_INVOCATION_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define NEVER INT64_MAX
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

enum verb { VERB_OTHER, VERB_RUN, VERB_BATCH };

struct invocation {
    enum verb verb;
    char **options; /* All that comes before the command, the verb included. */
    int option_count;
    char **command; /* Ends with NULL, and may have nothing else. */
    const char *run_dir;
    bool help;
    bool detach;
    bool names_pid;
    int64_t started_ns;
    int64_t give_up_ns; /* When --wait or --deadline runs out. */
};

struct invocation invocation_read(int count, char **arguments, int64_t started_ns);

/* Returns -1 for anything that is not like 1.5s or 1h30m. */
int64_t duration_ns(const char *text);

/* Returns the time until the clock on the wall next shows HH:MM, or -1. */
int64_t until_time_of_day_ns(const char *text, time_t now);

/* This clock goes on while the machine is suspended. */
int64_t now_ns(void);

#endif
