#include "detach.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent.h"
#include "tmpdir.h"

int detach_begin(void) {
    int ends[2];
    pid_t child = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (child < 0) {
        say("cannot detach: %s", strerror(errno));
        exit(EXIT_REFUSED);
    }
    close(ends[child == 0 ? 0 : 1]);
    if (child == 0) {
        setsid();
        tmpdir_leave_outer();
        return above_standard_streams(ends[1]);
    }
    char detached;
    int status;
    if (TEMP_FAILURE_RETRY(read(ends[0], &detached, 1)) == 1) {
        exit(EXIT_SUCCESS);
    }
    exit(waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_REFUSED);
}

/* A terminal goes with the login, and ssh waits until its pipes are closed. */
static bool outlasts_login(int stream) {
    struct stat status;
    return fstat(stream, &status) != 0 || !(isatty(stream) || S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

static int open_log(const char *program, char path[PATH_MAX]) {
    const char *slash = strrchr(program, '/');
    if (!state_directory(path)) {
        say("--detach has nowhere to put the output; set HOME, or redirect stdout and stderr to a file");
        exit(EXIT_REFUSED);
    }
    size_t length = strlen(path);
    snprintf(path + length, PATH_MAX - length, "/output/%.40s-%d.log", slash ? slash + 1 : program, getpid());
    for (char *end = strchr(path + 1, '/'); end; end = strchr(end + 1, '/')) {
        *end = '\0';
        mkdir(path, S_IRWXU);
        *end = '/';
    }
    int log = above_standard_streams(open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600));
    if (log < 0) {
        say("cannot write %s: %s; redirect stdout and stderr to a file", path, strerror(errno));
        exit(EXIT_REFUSED);
    }
    return log;
}

static void replace(int stream, int with) {
    if (dup2(with, stream) < 0) {
        say("cannot detach: %s", strerror(errno));
        exit(EXIT_REFUSED);
    }
}

bool detach_finish(int caller, const char *program) {
    char path[PATH_MAX];
    bool logs_output = !outlasts_login(STDOUT_FILENO), logs_errors = !outlasts_login(STDERR_FILENO);
    if (isatty(STDIN_FILENO)) {
        int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
        replace(STDIN_FILENO, nothing);
        close(nothing);
    }
    if (logs_output || logs_errors) {
        int log = open_log(program, path);
        say("detached as process %d; its %s to %s", getpid(), logs_output ? "output goes" : "errors go", path);
        if (logs_output) {
            replace(STDOUT_FILENO, log);
        }
        if (logs_errors) {
            replace(STDERR_FILENO, log);
        }
        close(log);
    } else {
        say("detached as process %d; its output goes where you sent it", getpid());
    }
    /* A caller who was interrupted meanwhile takes it that nothing was queued. */
    if (send(caller, "", 1, MSG_NOSIGNAL) != 1) {
        exit(EXIT_REFUSED);
    }
    close(caller);
    return logs_output;
}
