#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "formats.h"

static bool is_due(const struct ullage_sweep *sweep, const struct ullage_file *file) {
    bool expensive_is_due = sweep->with_expensive && !(file->flags & ULLAGE_FILE_REST);
    return file->path != NULL && (expensive_is_due || !(file->flags & ULLAGE_FILE_EXPENSIVE));
}

/* Feeds the file to its parser line by line, through a buffer that may be smaller than the file. Returns an errno. */
static int read_lines(const struct ullage_sweep *sweep, const struct ullage_file *file) {
    char *const buffer = sweep->scratch;
    const size_t size = (size_t)sweep->scratch_size;
    size_t carried = 0;    /* The start of a line whose end is still to come. */
    bool overlong = false; /* The current line began in a buffer that had to be dropped. */
    for (off_t offset = 0;;) {
        size_t wanted = size - carried;
        ssize_t got = pread(file->fd, buffer + carried, wanted, offset);
        if (got < 0) {
            if (errno == EINTR) {
                continue;
            }
            return errno;
        }
        offset += got;
        const char *line = buffer;
        const char *const end = buffer + carried + got;
        for (const char *newline; (newline = memchr(line, '\n', (size_t)(end - line))) != NULL; line = newline + 1) {
            if (!overlong && !parse_line(sweep, file, line, newline)) {
                return 0;
            }
            overlong = false;
        }
        /* Taking a short read for the end saves the second system call, which would find nothing. */
        if (got == 0 || ((size_t)got < wanted && !is_paged(file))) {
            if (line < end && !overlong) {
                parse_line(sweep, file, line, end);
            }
            return 0;
        }
        carried = (size_t)(end - line);
        if (carried == size) {
            carried = 0;
            overlong = true;
        }
        memmove(buffer, line, carried);
    }
}

static int read_file(const struct ullage_sweep *sweep, struct ullage_file *file) {
    if (file->fd < 0 && (file->fd = open(file->path, O_RDONLY | O_CLOEXEC)) < 0) {
        return errno;
    }
    int error = read_lines(sweep, file);
    if (error != 0) {
        forget_fields(sweep, file);
    }
    /* A removed cgroup reads ENODEV for ever; a later one of the same name needs a new descriptor. */
    if (error != 0 || !(file->flags & ULLAGE_FILE_HOLD)) {
        ullage_close_file(file);
    }
    return error;
}

int32_t ullage_sweep(const struct ullage_sweep *sweep) {
    struct ullage_file *const end = sweep->files + sweep->file_count;
    /* All forgetting comes first: two files may feed one field, as cpu.stat and cpuacct.usage do. */
    for (const struct ullage_file *file = sweep->files; file < end; file++) {
        if (is_due(sweep, file)) {
            forget_fields(sweep, file);
        }
    }
    int32_t failures = 0;
    for (struct ullage_file *file = sweep->files; file < end; file++) {
        if (is_due(sweep, file)) {
            file->error = read_file(sweep, file);
            failures += file->error != 0;
        }
    }
    return failures;
}

void ullage_close_file(struct ullage_file *file) {
    if (file->fd >= 0) {
        close(file->fd);
        file->fd = -1;
    }
}
