#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "formats.h"

/* The same on every architecture, and missing from older headers. */
enum { PIDFD_SEND_SIGNAL = 424, PIDFD_OPEN = 434, PROCESS_MRELEASE = 448 };
enum { IOPRIO_WHO_PROCESS = 1 };

/* The first version of sched_attr, which libc declares only from 2.41. */
struct scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
};

/* Returns 0 if it is that process, ESRCH if that has gone, and another errno if there is no telling. */
static int check_start(int32_t pid, int64_t start_ticks) {
    enum { STARTTIME = 22 };
    char text[1024];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return errno == ENOENT ? ESRCH : errno;
    }
    ssize_t length = read(fd, text, sizeof text);
    int error = length < 0 ? errno : 0;
    close(fd);
    if (error != 0) {
        return error;
    }
    return pid_stat_column(text, text + length, STARTTIME) == start_ticks ? 0 : ESRCH;
}

int32_t ullage_signal(int32_t pid, int64_t start_ticks, int32_t signal_number, int32_t reap) {
    if (pid <= 0 || start_ticks < 0) {
        return EINVAL; /* kill(2) would take it for a process group. */
    }
    /* Open first and check second: the descriptor then names the process that was checked. */
    int pidfd = (int)syscall(PIDFD_OPEN, pid, 0);
    int error = check_start(pid, start_ticks);
    if (error == 0 && pidfd < 0) { /* Before Linux 5.3, or under a seccomp filter. */
        error = kill(pid, signal_number) == 0 ? 0 : errno;
    } else if (error == 0 && syscall(PIDFD_SEND_SIGNAL, pidfd, signal_number, NULL, 0) != 0) {
        error = errno;
    } else if (error == 0 && reap) {
        /* A task of the idle class may not run for seconds, and until it runs it keeps its memory. */
        syscall(PROCESS_MRELEASE, pidfd, 0);
    }
    if (pidfd >= 0) {
        close(pidfd);
    }
    return error;
}

int64_t ullage_cpu_time(int32_t pid) {
    /* clock_getcpuclockid(3) would make the same id, and spend a second system call on checking it. */
    enum { CPUCLOCK_SCHED = 2 };
    clockid_t clock = (clockid_t)(~(uint32_t)pid << 3 | CPUCLOCK_SCHED);
    struct timespec time;
    return clock_gettime(clock, &time) == 0 ? time.tv_sec * INT64_C(1000000000) + time.tv_nsec : -1;
}

int32_t ullage_io_priority(int32_t tid) {
    long priority = syscall(SYS_ioprio_get, IOPRIO_WHO_PROCESS, tid);
    return priority < 0 ? -errno : (int32_t)priority;
}

int32_t ullage_set_io_priority(int32_t tid, int32_t priority) {
    return syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, tid, priority) < 0 ? -errno : 0;
}

int32_t ullage_set_batch_policy(int32_t tid, int64_t slice_ns) {
    struct scheduling scheduling = {0};
    if (syscall(SYS_sched_getattr, tid, &scheduling, sizeof scheduling, 0) != 0 || scheduling.policy != SCHED_OTHER) {
        return 0;
    }
    scheduling.policy = SCHED_BATCH;
    scheduling.runtime = (uint64_t)slice_ns;
    if (syscall(SYS_sched_setattr, tid, &scheduling, 0) != 0) {
        return 0;
    }
    return tid == 0 ? (int32_t)syscall(SYS_gettid) : tid;
}
