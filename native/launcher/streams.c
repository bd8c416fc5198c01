#include "streams.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "agent.h"
#include "sharing.h"

/* Shells hand out none beyond this. */
#define HIGHEST_DESCRIPTOR 255
/* Of /dev/null, /dev/zero and /dev/urandom. */
#define MEMORY_DEVICES 1

static bool is_seekable(const struct stat *status) {
    return S_ISREG(status->st_mode) || S_ISBLK(status->st_mode);
}

/* Beyond the standard streams, a socket is a connection and not data, and make's pipe holds its tokens. */
static bool carries_data(int descriptor, int flags, const struct stat *status) {
    const char *make = getenv("MAKEFLAGS");
    if (S_ISCHR(status->st_mode)) {
        return major(status->st_rdev) != MEMORY_DEVICES && !isatty(descriptor) && descriptor < STDERR_FILENO;
    }
    if (is_seekable(status) || descriptor < STDERR_FILENO) {
        return !S_ISDIR(status->st_mode);
    }
    return S_ISFIFO(status->st_mode) && (flags & O_ACCMODE) != O_RDWR && !(make && strstr(make, "--jobserver"));
}

static int open_own_copy(const struct stream *stream, int flags) {
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", stream->descriptor);
    int copy = above_standard_streams(open(path, (flags & O_ACCMODE) | O_CLOEXEC));
    if (copy >= 0) {
        lseek(copy, stream->offset, SEEK_SET);
    }
    return copy;
}

/* Returns false if it cannot be followed. A file beyond the standard streams may be a lock, and so is never replaced.
 */
static bool follow(struct stream *stream, int flags) {
    bool is_standard = stream->descriptor < STDERR_FILENO;
    if (is_seekable(&stream->before) && stream->is_input) {
        stream->own_copy = is_standard ? open_own_copy(stream, flags) : -1;
        return true;
    }
    if (is_seekable(&stream->before) && !(is_standard && (flags & O_APPEND || is_handed_to_siblings(&stream->before) ||
                                                          is_held_by_stranger(&stream->before)))) {
        stream->ancestors_wrote = written_by_holding_ancestors(&stream->before);
        return true;
    }
    stream->is_relayed =
        !S_ISCHR(stream->before.st_mode) && relay_open(&stream->relay, stream->descriptor, stream->is_input);
    return stream->is_relayed;
}

/* Returns false if a retry need not care about the descriptor. */
static bool inspect(struct stream *stream, int descriptor, bool stdout_is_log) {
    *stream = (struct stream){.descriptor = descriptor, .own_copy = -1};
    if (descriptor == STDERR_FILENO || (descriptor == STDOUT_FILENO && stdout_is_log) ||
        fcntl(descriptor, F_GETFD) != 0 || fstat(descriptor, &stream->before) != 0) {
        return false;
    }
    int flags = fcntl(descriptor, F_GETFL);
    stream->is_input = descriptor == STDIN_FILENO || (flags & O_ACCMODE) == O_RDONLY;
    stream->offset = lseek(descriptor, 0, SEEK_CUR);
    return carries_data(descriptor, flags, &stream->before);
}

bool streams_always_rewind(bool stdout_is_log) {
    size_t count = 0;
    for (int descriptor = 0; descriptor <= HIGHEST_DESCRIPTOR; descriptor++) {
        struct stream stream;
        if (inspect(&stream, descriptor, stdout_is_log) &&
            (++count > MAX_STREAMS || !stream.is_input || !is_seekable(&stream.before))) {
            return false;
        }
    }
    return true;
}

void streams_open(struct streams *streams, bool stdout_is_log) {
    for (int descriptor = 0; descriptor <= HIGHEST_DESCRIPTOR; descriptor++) {
        struct stream stream;
        if (!inspect(&stream, descriptor, stdout_is_log)) {
            continue;
        }
        if (streams->count < MAX_STREAMS && follow(&stream, fcntl(descriptor, F_GETFL))) {
            streams->each[streams->count++] = stream;
        } else {
            streams->has_unfollowed = true;
            streams->unfollowed = descriptor;
        }
    }
}

void streams_install(const struct streams *streams) {
    for (const struct stream *stream = streams->each; stream < streams->each + streams->count; stream++) {
        int replacement = stream->is_relayed ? stream->relay.job_end : stream->own_copy;
        if (replacement >= 0) {
            dup2(replacement, stream->descriptor);
        }
    }
}

void streams_hand_over(struct streams *streams) {
    for (struct stream *stream = streams->each; stream < streams->each + streams->count; stream++) {
        if (stream->is_relayed) {
            relay_hand_over(&stream->relay);
        }
    }
}

void streams_awaited(const struct streams *streams, struct pollfd *awaited) {
    for (size_t at = 0; at < streams->count; at++) {
        awaited[at] =
            streams->each[at].is_relayed ? relay_awaited(&streams->each[at].relay) : (struct pollfd){.fd = -1};
    }
}

void streams_step(struct streams *streams, const struct pollfd *awaited) {
    for (size_t at = 0; at < streams->count; at++) {
        if (awaited[at].revents) {
            relay_step(&streams->each[at].relay);
        }
    }
}

int streams_settle(struct streams *streams) {
    int error = 0;
    for (struct stream *stream = streams->each; stream < streams->each + streams->count; stream++) {
        if (stream->is_relayed) {
            relay_settle(&stream->relay);
            error = error ? error : stream->relay.error;
        }
    }
    return error;
}

static bool is_used(const struct stream *stream) {
    struct stat now;
    if (stream->is_relayed) {
        return stream->relay.passed_bytes > 0;
    }
    return stream->own_copy < 0 &&
           (lseek(stream->descriptor, 0, SEEK_CUR) != stream->offset ||
            (!stream->is_input && (fstat(stream->descriptor, &now) != 0 || now.st_size != stream->before.st_size)));
}

/* Output is cut off only if all of it came after what was there, and nobody else has added to it or is about to. */
static bool can_rewind(const struct stream *stream) {
    struct stat now;
    if (stream->is_input) {
        return is_seekable(&stream->before);
    }
    if (!S_ISREG(stream->before.st_mode) || fcntl(stream->descriptor, F_GETFL) & O_APPEND ||
        stream->offset != stream->before.st_size || is_held_by_stranger(&stream->before) ||
        fstat(stream->descriptor, &now) != 0 || now.st_size < stream->offset) {
        return false;
    }
    return stream->is_relayed ? now.st_size - stream->offset == stream->relay.passed_bytes
                              : stream->ancestors_wrote >= 0 &&
                                    written_by_holding_ancestors(&stream->before) <= stream->ancestors_wrote;
}

static void forget(struct streams *streams) {
    for (struct stream *stream = streams->each; stream < streams->each + streams->count; stream++) {
        if (stream->is_relayed) {
            relay_close(&stream->relay);
        } else if (stream->own_copy >= 0) {
            close(stream->own_copy);
        }
    }
    streams->count = 0;
    streams->has_unfollowed = false;
}

int streams_rewind(struct streams *streams) {
    bool used[MAX_STREAMS];
    streams_settle(streams);
    for (size_t at = 0; at < streams->count; at++) {
        used[at] = is_used(&streams->each[at]);
        if (used[at] && !can_rewind(&streams->each[at])) {
            return streams->each[at].descriptor;
        }
    }
    if (streams->has_unfollowed) {
        return streams->unfollowed;
    }
    for (size_t at = 0; at < streams->count; at++) {
        const struct stream *stream = &streams->each[at];
        if (used[at] && ((!stream->is_input && ftruncate(stream->descriptor, stream->offset) != 0) ||
                         lseek(stream->descriptor, stream->offset, SEEK_SET) < 0)) {
            return stream->descriptor;
        }
    }
    forget(streams);
    return -1;
}

static bool is_relaying(const struct streams *streams, struct pollfd *awaited) {
    bool any = false;
    streams_awaited(streams, awaited);
    for (size_t at = 0; at < streams->count; at++) {
        any |= awaited[at].fd >= 0;
    }
    return any;
}

void streams_close(struct streams *streams) {
    struct pollfd awaited[MAX_STREAMS];
    streams_settle(streams);
    for (struct stream *stream = streams->each; stream < streams->each + streams->count; stream++) {
        off_t reached = stream->own_copy < 0 ? stream->offset : lseek(stream->own_copy, 0, SEEK_CUR);
        if (reached != stream->offset) {
            lseek(stream->descriptor, reached, SEEK_SET);
        }
    }
    if (is_relaying(streams, awaited) && fork() == 0) {
        while (is_relaying(streams, awaited) && poll(awaited, streams->count, -1) > 0) {
            streams_step(streams, awaited);
        }
        _exit(EXIT_SUCCESS);
    }
    forget(streams);
}
