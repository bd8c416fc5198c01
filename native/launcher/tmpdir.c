#include "tmpdir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each level holds a descriptor and a frame of the stack. */
#define MAX_DEPTH 512
#define PREFIX "/ullage-"

char *tmpdir_make(void) {
    const char *callers = getenv("TMPDIR");
    /* The job may change its directory, so the path must not be relative. */
    char *parent = realpath(callers && *callers ? callers : "/tmp", NULL), *path = NULL;
    if (parent && asprintf(&path, "%s" PREFIX "XXXXXX", parent) < 0) {
        path = NULL;
    }
    if (path && !mkdtemp(path)) {
        free(path);
        path = NULL;
    }
    free(parent);
    return path;
}

/* A bind mount has the device of its source, so the kernel is asked: it refuses to remove any mount point. */
static void remove_tree(int parent, const char *name, int depth) {
    if (unlinkat(parent, name, 0) == 0 || unlinkat(parent, name, AT_REMOVEDIR) == 0 || errno != ENOTEMPTY ||
        depth > MAX_DEPTH) {
        return;
    }
    int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC, directory = openat(parent, name, flags);
    if (directory < 0 && errno == EACCES && fchmodat(parent, name, S_IRWXU, AT_SYMLINK_NOFOLLOW) == 0) {
        directory = openat(parent, name, flags);
    }
    DIR *listing = directory < 0 ? NULL : fdopendir(directory);
    if (!listing) {
        return;
    }
    fchmod(directory, S_IRWXU); /* Go's module cache, for one, is read-only. */
    for (struct dirent *entry; (entry = readdir(listing));) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            remove_tree(directory, entry->d_name, depth + 1);
        }
    }
    closedir(listing);
    unlinkat(parent, name, AT_REMOVEDIR);
}

bool tmpdir_remove(const char *path) {
    remove_tree(AT_FDCWD, path, 0);
    return access(path, F_OK) != 0;
}

void tmpdir_leave_outer(void) {
    const char *path = getenv("TMPDIR"), *last = path ? strrchr(path, '/') : NULL;
    if (last && getenv("ULLAGE_ATTEMPT") && strncmp(last, PREFIX, strlen(PREFIX)) == 0) {
        char *parent = strndup(path, last == path ? 1 : (size_t)(last - path));
        setenv("TMPDIR", parent ? parent : "/tmp", 1);
        free(parent);
    }
}
