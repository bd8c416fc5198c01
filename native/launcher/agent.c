#include "agent.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define SYSTEM_RUN_DIR "/run/ullage"
#define SOCKET_NAME "launch.sock"
/* The agent needs enough of a command to show it, and to tell what kind it is. */
#define COMMAND_BYTES 2048

static struct rlimit jobs_descriptor_limit;
static char last_run_dir[PATH_MAX];
static int last_error;

void say(const char *format, ...) {
    char line[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *at = line; *at; at++) {
        *at = (unsigned char)*at < ' ' || *at == 0x7f ? '?' : *at;
    }
    dprintf(STDERR_FILENO, "ullage: %s\n", line);
}

static bool join(char path[PATH_MAX], const char *directory, const char *name) {
    return directory && *directory && snprintf(path, PATH_MAX, "%s/%s", directory, name) < PATH_MAX;
}

void installed_path(const char *name, char path[PATH_MAX]) {
    char self[PATH_MAX] = "", lib[PATH_MAX] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) > 0) {
        *strrchr(self, '/') = '\0';
    }
    if (!join(lib, self, "../lib") || !join(path, lib, name)) {
        snprintf(path, PATH_MAX, "/proc/self/exe/../lib/%s", name);
    }
}

bool state_directory(char path[PATH_MAX]) {
    return join(path, getenv("XDG_STATE_HOME"), "ullage") || join(path, getenv("HOME"), ".local/state/ullage");
}

void lift_descriptor_limit(void) {
    getrlimit(RLIMIT_NOFILE, &jobs_descriptor_limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){jobs_descriptor_limit.rlim_max, jobs_descriptor_limit.rlim_max});
}

int above_standard_streams(int descriptor) {
    if (descriptor < 0 || descriptor > STDERR_FILENO) {
        return descriptor;
    }
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return moved;
}

static bool has_file(const char *directory, const char *name) {
    char path[PATH_MAX];
    return join(path, directory, name) && access(path, F_OK) == 0;
}

/* The user's own agent comes before the system's, as for the other commands. */
static void find_run_dir(const struct invocation *invocation, char directory[PATH_MAX]) {
    const char *given = invocation->run_dir ? invocation->run_dir : getenv("ULLAGE_RUN_DIR");
    char state[PATH_MAX];
    if (given && *given) {
        snprintf(directory, PATH_MAX, "%s", given);
        return;
    }
    bool has_own = geteuid() != 0 && (join(directory, getenv("XDG_RUNTIME_DIR"), "ullage") ||
                                      (state_directory(state) && join(directory, state, "run")));
    if (!has_own || (!has_file(directory, SOCKET_NAME) && has_file(SYSTEM_RUN_DIR, "batch.sock"))) {
        strcpy(directory, SYSTEM_RUN_DIR);
    }
}

int agent_connect(const struct invocation *invocation) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    find_run_dir(invocation, last_run_dir);
    if ((size_t)snprintf(address.sun_path, sizeof address.sun_path, "%s/" SOCKET_NAME, last_run_dir) >=
        sizeof address.sun_path) {
        say("%s is too long for the path of a socket; choose a shorter --run-dir", last_run_dir);
        exit(EXIT_REFUSED);
    }
    int connection = above_standard_streams(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    bool connected = connection >= 0 && connect(connection, (struct sockaddr *)&address, sizeof address) == 0;
    last_error = connected ? ECONNRESET : errno;
    if (!connected && connection >= 0) {
        close(connection);
    }
    return connected ? connection : -1;
}

void agent_say_why_absent(const char *lead) {
    if (last_error == EACCES) {
        say("%syou may not use the agent in %s; have root add you to the group that is its access.batchGroup, and log "
            "in "
            "again",
            lead, last_run_dir);
    } else if (last_error == ENOENT && has_file(last_run_dir, "ullage.sock")) {
        say("%sthe agent in %s has no " SOCKET_NAME ", and may be of an earlier release; restart it", lead,
            last_run_dir);
    } else if (last_error == ENOENT || last_error == ECONNREFUSED || last_error == ECONNRESET) {
        say("%sno agent answers in %s; start one with 'systemctl start ullage', or with 'ullage serve' as this user "
            "and "
            "with the same --run-dir",
            lead, last_run_dir);
    } else {
        say("%scannot reach the agent in %s: %s", lead, last_run_dir, strerror(last_error));
    }
}

/* A restart is noticed soon, and ten thousand launchers cost little during a long absence. */
int64_t agent_retry_ns(int64_t away_ns) {
    int64_t delay_ns = 20 * NS_PER_MS + away_ns / 4;
    return delay_ns < 2 * NS_PER_S ? delay_ns : 2 * NS_PER_S;
}

static void add_build(struct report *report) {
    char path[PATH_MAX], build[128] = "";
    installed_path("version", path);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file >= 0 && read(file, build, sizeof build - 1) > 0) {
        report_add_start(report, "build", build, strcspn(build, "\n"));
    }
    if (file >= 0) {
        close(file);
    }
}

/* The digest is FNV-1a, of all the words with their NULs. */
static void add_command(struct report *report, char **command) {
    uint64_t digest = UINT64_C(14695981039346656037);
    size_t room = COMMAND_BYTES;
    for (; *command; command++) {
        size_t size = strlen(*command) + 1, cost = size + sizeof "word";
        for (size_t at = 0; at < size; at++) {
            digest = (digest ^ (unsigned char)(*command)[at]) * UINT64_C(1099511628211);
        }
        if (room > 0) {
            report_add_start(report, "word", *command, room);
            room -= cost < room ? cost : room;
        }
    }
    report_add_number(report, "digest", (int64_t)digest);
}

void agent_begin_report(struct report *report, const struct invocation *invocation, const char *state) {
    int64_t now = now_ns();
    const char *outer = getenv("ULLAGE_WORKLOAD");
    report->length = 0;
    report->overflowed = false;
    report_add_number(report, "version", PROTOCOL_VERSION);
    report_add(report, "state", state);
    report_add_number(report, "nonce", invocation->started_ns);
    report_add_number(report, "ageNs", now - invocation->started_ns);
    if (invocation->give_up_ns != NEVER) {
        report_add_number(report, "leftNs", invocation->give_up_ns - now);
    }
    if (outer) {
        report_add_start(report, "outer", outer, 64);
    }
    add_build(report);
    add_command(report, invocation->command);
    for (int at = 0; at < invocation->option_count; at++) {
        report_add(report, "option", invocation->options[at]);
    }
    /* What the callers add must fit too. */
    if (report->overflowed || report->length > MAX_REPORT_BYTES - 1024) {
        say("the options before the command are too long; put -- before the command, and give fewer");
        exit(EXIT_REFUSED);
    }
}

bool agent_receive(struct order *order, int socket) {
    if (!order_receive(order, socket)) {
        return false;
    }
    for (const char *text = NULL; (text = order_next(order, "say", text));) {
        say("%s", text);
    }
    return true;
}

_Noreturn void agent_exec(const struct order *order, char **command) {
    for (const char *variable = NULL; (variable = order_next(order, "env", variable));) {
        putenv((char *)variable);
    }
    /* Linux does not enforce this limit, but sort and others size themselves by it. */
    struct rlimit resident;
    int64_t bytes = order_number(order, "rss", 0);
    if (bytes > 0 && getrlimit(RLIMIT_RSS, &resident) == 0 && (rlim_t)bytes < resident.rlim_cur) {
        resident.rlim_cur = (rlim_t)bytes;
        setrlimit(RLIMIT_RSS, &resident);
    }
    setrlimit(RLIMIT_NOFILE, &jobs_descriptor_limit);
    execvp(command[0], command);
    int error = errno;
    say("cannot run %s: %s", command[0], strerror(error));
    _exit(error == ENOENT ? 127 : 126);
}

int timeout_ms(int64_t until_ns) {
    if (until_ns == NEVER) {
        return -1;
    }
    int64_t left_ms = (until_ns - now_ns() + NS_PER_MS - 1) / NS_PER_MS;
    return left_ms < 0 ? 0 : left_ms > INT_MAX ? INT_MAX : (int)left_ms;
}
