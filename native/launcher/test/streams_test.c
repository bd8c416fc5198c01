#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "streams.h"

static struct streams streams;

/* Runs one attempt as the launcher does, and returns the descriptor that bars a retry. */
static int attempt(const char *script) {
    struct pollfd awaited[MAX_STREAMS];
    streams_open(&streams, false);
    pid_t child = fork();
    if (child == 0) {
        streams_install(&streams);
        execl("/bin/sh", "sh", "-c", script, NULL);
        _exit(127);
    }
    streams_hand_over(&streams);
    int status;
    while (waitpid(child, &status, WNOHANG) == 0) {
        streams_awaited(&streams, awaited);
        if (poll(awaited, streams.count, 5) > 0) {
            streams_step(&streams, awaited);
        }
    }
    CHECK_EQUAL(0, status);
    int barred = streams_rewind(&streams);
    streams_close(&streams);
    return barred;
}

static void put_at(int descriptor, int opened) {
    CHECK_EQUAL(descriptor, dup2(opened, descriptor));
    close(opened);
}

static void reset(void) {
    put_at(STDIN_FILENO, open("/dev/null", O_RDONLY));
    put_at(STDOUT_FILENO, open("/dev/null", O_WRONLY));
    for (int descriptor = 3; descriptor < 256; descriptor++) {
        close(descriptor);
    }
}

static void file_at(int descriptor, int flags) {
    char path[] = "/tmp/streams-XXXXXX";
    int file = mkostemp(path, flags);
    unlink(path);
    CHECK_EQUAL(7, write(file, "before\n", 7));
    put_at(descriptor, file);
}

static void input_at(int descriptor, bool is_socket) {
    int ends[2];
    CHECK_EQUAL(0, is_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends));
    CHECK_EQUAL(8, write(ends[1], "one\ntwo\n", 8));
    close(ends[1]);
    put_at(descriptor, ends[0]);
}

static void only_files_to_read_make_a_retry_certain(void) {
    reset();
    file_at(STDIN_FILENO, 0);
    CHECK_EQUAL(true, streams_always_rewind(false));
    file_at(STDOUT_FILENO, O_APPEND);
    CHECK_EQUAL(false, streams_always_rewind(false));
    CHECK_EQUAL(true, streams_always_rewind(true));
    input_at(STDIN_FILENO, false);
    CHECK_EQUAL(false, streams_always_rewind(true));
}

static void input_bars_a_retry_only_once_it_is_read(void) {
    for (int is_socket = 0; is_socket < 2; is_socket++) {
        reset();
        input_at(STDIN_FILENO, is_socket);
        CHECK_EQUAL(-1, attempt("sleep 0.02"));
        CHECK_EQUAL(STDIN_FILENO, attempt("read line && [ $line = one ]"));
        CHECK_EQUAL(STDIN_FILENO, attempt("[ \"$(cat)\" = two ]"));
    }
    reset();
    input_at(9, false);
    CHECK_EQUAL(9, attempt("cat /dev/fd/9"));
    reset();
    file_at(STDIN_FILENO, 0);
    lseek(STDIN_FILENO, 2, SEEK_SET);
    CHECK_EQUAL(-1, attempt("[ \"$(cat)\" = fore ]"));
    CHECK_EQUAL(-1, attempt("[ \"$(cat)\" = fore ]"));
}

static void a_pipe_bars_a_retry_only_once_it_is_written(void) {
    int ends[2];
    char text[16] = "";
    reset();
    CHECK_EQUAL(0, pipe2(ends, O_CLOEXEC));
    put_at(STDOUT_FILENO, ends[1]);
    CHECK_EQUAL(-1, attempt("true"));
    CHECK_EQUAL(STDOUT_FILENO, attempt("echo out"));
    CHECK_EQUAL(4, read(ends[0], text, sizeof text));
}

static void only_a_file_that_is_the_jobs_alone_is_cut(void) {
    reset();
    file_at(STDOUT_FILENO, 0);
    CHECK_EQUAL(-1, attempt("[ -f /dev/stdout ] && echo half"));
    CHECK_EQUAL(7, lseek(STDOUT_FILENO, 0, SEEK_END));
    pid_t sibling = fork();
    if (sibling == 0) {
        _exit((int)sleep(20));
    }
    CHECK_EQUAL(-1, attempt("true"));
    CHECK_EQUAL(STDOUT_FILENO, attempt("seq 100000"));
    CHECK_EQUAL(7 + 588895, lseek(STDOUT_FILENO, 0, SEEK_END));
    kill(sibling, SIGKILL);
    waitpid(sibling, NULL, 0);
    file_at(STDOUT_FILENO, O_APPEND);
    CHECK_EQUAL(STDOUT_FILENO, attempt("echo half"));
    CHECK_EQUAL(12, lseek(STDOUT_FILENO, 0, SEEK_END));
}

int main(void) {
    only_files_to_read_make_a_retry_certain();
    input_bars_a_retry_only_once_it_is_read();
    a_pipe_bars_a_retry_only_once_it_is_written();
    only_a_file_that_is_the_jobs_alone_is_cut();
}
