#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "formats.h"

static int64_t start_ticks(pid_t pid) {
    char text[1024];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    FILE *stat = fopen(text, "r");
    size_t length = fread(text, 1, sizeof text, stat);
    fclose(stat);
    return pid_stat_column(text, text + length, 22);
}

int main(void) {
    pid_t child = fork();
    if (child == 0) {
        sleep(10);
        _exit(0);
    }
    int64_t started = start_ticks(child);

    const int32_t idle_class = 3 << 13;
    CHECK_EQUAL(0, ullage_set_io_priority(child, idle_class));
    CHECK_EQUAL(idle_class, ullage_io_priority(child));

    CHECK_EQUAL(0, setpriority(PRIO_PROCESS, (id_t)child, 19));
    CHECK_EQUAL(child, ullage_set_batch_policy(child, 4000000));
    CHECK_EQUAL(SCHED_BATCH, sched_getscheduler(child));
    CHECK_EQUAL(19, getpriority(PRIO_PROCESS, (id_t)child));
    CHECK_EQUAL(0, sched_setscheduler(child, SCHED_IDLE, &(struct sched_param){0}));
    CHECK_EQUAL(0, ullage_set_batch_policy(child, 4000000)); /* A policy that the operator chose stays. */
    CHECK_EQUAL(SCHED_IDLE, sched_getscheduler(child));

    CHECK_EQUAL(1, ullage_cpu_time(getpid()) > 0);
    CHECK_EQUAL(1, ullage_cpu_time(child) >= 0);

    CHECK_EQUAL(EINVAL, ullage_signal(0, started, 0, 0));
    CHECK_EQUAL(ESRCH, ullage_signal(child, started + 1, SIGTERM, 0)); /* A later process with the same pid is spared. */
    CHECK_EQUAL(0, ullage_signal(child, started, SIGKILL, 1));
    int status;
    waitpid(child, &status, 0);
    CHECK_EQUAL(SIGKILL, WTERMSIG(status));
    CHECK_EQUAL(ESRCH, ullage_signal(child, started, SIGKILL, 1));
    CHECK_EQUAL(-1, ullage_cpu_time(child));
    return 0;
}
