#include "relay.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent.h"

#define BUFFER_BYTES (64 << 10)

static void close_end(int *end) {
    if (*end >= 0) {
        close(*end);
    }
    *end = -1;
}

bool relay_open(struct relay *relay, int stream, bool is_input) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return false;
    }
    *relay = (struct relay){.is_input = is_input,
                            .stream = stream,
                            .job_end = above_standard_streams(ends[is_input ? 0 : 1]),
                            .own_end = above_standard_streams(ends[is_input ? 1 : 0]),
                            .buffer = malloc(BUFFER_BYTES)};
    /* A pipe of one page is writable only when it is empty, which shows that the job has read what was offered. */
    if (!relay->buffer || relay->job_end < 0 || fcntl(relay->own_end, F_SETFL, O_NONBLOCK) != 0 ||
        (is_input && fcntl(relay->own_end, F_SETPIPE_SZ, PIPE_BUF) < 0)) {
        relay_close(relay);
        return false;
    }
    return true;
}

void relay_hand_over(struct relay *relay) {
    if (!relay->is_input) { /* Through an input's end, relay_settle sees what is unread. */
        close_end(&relay->job_end);
    }
}

struct pollfd relay_awaited(const struct relay *relay) {
    if (relay->own_end < 0) {
        return (struct pollfd){.fd = -1};
    }
    if (relay->is_input) {
        return relay->is_full ? (struct pollfd){.fd = relay->own_end, .events = POLLOUT}
                              : (struct pollfd){.fd = relay->stream, .events = POLLIN};
    }
    return relay->start < relay->end ? (struct pollfd){.fd = relay->stream, .events = POLLOUT}
                                     : (struct pollfd){.fd = relay->own_end, .events = POLLIN};
}

static bool is_ready(struct pollfd awaited) {
    return poll(&awaited, 1, 0) > 0;
}

/* Returns the count, with a failure that will pass as zero. At the end of the stream it closes the pipe. */
static size_t counted(struct relay *relay, ssize_t count) {
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) {
        close_end(&relay->own_end);
    }
    return count < 0 ? 0 : (size_t)count;
}

static ssize_t offer(struct relay *relay) {
    ssize_t count = recv(relay->stream, relay->buffer, PIPE_BUF, MSG_PEEK | MSG_DONTWAIT);
    if (count < 0 && errno == ENOTSOCK) {
        return tee(relay->stream, relay->own_end, PIPE_BUF, SPLICE_F_NONBLOCK);
    }
    return count > 0 ? write(relay->own_end, relay->buffer, (size_t)count) : count;
}

static void take_offered(struct relay *relay, size_t count) {
    relay->passed_bytes += (int64_t)count;
    relay->offered_bytes = 0;
    /* Another reader of the stream may have taken them. */
    if (count > 0 && is_ready((struct pollfd){.fd = relay->stream, .events = POLLIN})) {
        counted(relay, read(relay->stream, relay->buffer, count));
    }
}

static void step_input(struct relay *relay) {
    if (relay->is_full) {
        relay->is_full = false;
        if (relay->offered_bytes > 0) {
            fcntl(relay->own_end, F_SETPIPE_SZ, BUFFER_BYTES);
            take_offered(relay, relay->offered_bytes);
        }
    } else if (relay->passed_bytes == 0) {
        relay->offered_bytes = counted(relay, offer(relay));
        relay->is_full = true;
    } else {
        ssize_t count = splice(relay->stream, NULL, relay->own_end, NULL, BUFFER_BYTES, SPLICE_F_NONBLOCK);
        relay->passed_bytes += (int64_t)counted(relay, count);
        relay->is_full = true;
    }
}

/* A write of this size neither blocks nor mixes with another job's, and ending it at a newline keeps lines whole. */
static size_t next_write_bytes(const struct relay *relay) {
    const char *start = relay->buffer + relay->start;
    if (relay->end - relay->start <= PIPE_BUF) {
        return relay->end - relay->start;
    }
    const char *newline = memrchr(start, '\n', PIPE_BUF);
    return newline ? (size_t)(newline - start) + 1 : PIPE_BUF;
}

static void step_output(struct relay *relay) {
    if (relay->start == relay->end) {
        relay->start = 0;
        relay->end = counted(relay, read(relay->own_end, relay->buffer, BUFFER_BYTES));
        relay->passed_bytes += (int64_t)relay->end;
        return;
    }
    ssize_t count = write(relay->stream, relay->buffer + relay->start, next_write_bytes(relay));
    if (count < 0 && errno != EAGAIN && errno != EINTR && errno != EPIPE) {
        relay->error = errno;
    }
    relay->start += counted(relay, count);
}

void relay_step(struct relay *relay) {
    if (relay->is_input) {
        step_input(relay);
    } else {
        step_output(relay);
    }
}

void relay_settle(struct relay *relay) {
    int unread = 0;
    if (relay->is_input) {
        if (relay->offered_bytes > 0 && ioctl(relay->job_end, FIONREAD, &unread) == 0) {
            take_offered(relay, relay->offered_bytes - (size_t)unread);
        }
        close_end(&relay->own_end);
        return;
    }
    /* A process that the job has left behind may write for ever, so only what is there now is waited for. */
    ioctl(relay->own_end, FIONREAD, &unread);
    for (int64_t last = relay->passed_bytes + unread; relay->own_end >= 0;) {
        struct pollfd awaited = relay_awaited(relay);
        if (relay->start == relay->end && relay->passed_bytes >= last) {
            if (poll(&awaited, 1, 0) > 0 && awaited.revents == POLLHUP) {
                close_end(&relay->own_end);
            }
            return;
        }
        poll(&awaited, 1, -1);
        step_output(relay);
    }
}

void relay_close(struct relay *relay) {
    close_end(&relay->own_end);
    close_end(&relay->job_end);
    free(relay->buffer);
    relay->buffer = NULL;
}
