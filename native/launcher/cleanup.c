#include "cleanup.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tmpdir.h"

/* The rest of the job may go on writing until the agent has ended it. */
#define TRIES 100
#define PAUSE_NS 100000000

/* A copy would keep the caller's pipes open and its locks held, and hide the launcher's death from the agent. */
static void close_descriptors(void) {
    DIR *listing = opendir("/proc/self/fd");
    if (!listing) {
        _exit(EXIT_FAILURE);
    }
    for (struct dirent *entry; (entry = readdir(listing));) {
        if (entry->d_name[0] != '.' && atoi(entry->d_name) != dirfd(listing)) {
            close(atoi(entry->d_name));
        }
    }
    closedir(listing);
}

static void await_death(pid_t launcher) {
    sigset_t hang_up;
    sigemptyset(&hang_up);
    sigaddset(&hang_up, SIGHUP);
    prctl(PR_SET_PDEATHSIG, SIGHUP);
    while (getppid() == launcher) {
        sigwaitinfo(&hang_up, NULL);
    }
}

pid_t cleanup_start(const char *tmpdir) {
    pid_t launcher = getpid(), cleanup = fork();
    if (cleanup != 0) {
        return cleanup;
    }
    /* It must outlive a kill of the launcher's whole group, or of everything with its name. */
    setsid();
    prctl(PR_SET_NAME, "tmpdir-cleanup");
    close_descriptors();
    await_death(launcher);
    for (int tried = 0; tried < TRIES && !tmpdir_remove(tmpdir); tried++) {
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
    }
    _exit(EXIT_SUCCESS);
}

void cleanup_cancel(pid_t cleanup) {
    if (cleanup > 0) {
        kill(cleanup, SIGKILL);
        waitpid(cleanup, NULL, 0);
    }
}
