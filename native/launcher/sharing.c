#include "sharing.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define MAX_ANCESTORS 64

/* Returns the number after a label in a process's file, or -1. */
static int64_t read_number(pid_t pid, const char *name, const char *label) {
    char path[64], text[1024] = "";
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    const char *found = file >= 0 && read(file, text, sizeof text - 1) > 0 ? strstr(text, label) : NULL;
    if (file >= 0) {
        close(file);
    }
    return found ? strtoll(found + strlen(label), NULL, 10) : -1;
}

/* The list ends with a zero. */
static void list_ancestors(pid_t ancestors[MAX_ANCESTORS + 1]) {
    int count = 0;
    for (pid_t pid = getppid(); pid > 0 && count < MAX_ANCESTORS; pid = (pid_t)read_number(pid, "status", "\nPPid:")) {
        ancestors[count++] = pid;
    }
    ancestors[count] = 0;
}

static bool holds_as(pid_t pid, int descriptor, const struct stat *file) {
    char path[64];
    struct statx found;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, descriptor);
    /* Somebody else's file may be on a server that is down. */
    return statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_INO, &found) == 0 && found.stx_ino == file->st_ino &&
           makedev(found.stx_dev_major, found.stx_dev_minor) == file->st_dev;
}

static bool holds(pid_t pid, const struct stat *file) {
    char path[64];
    bool found = false;
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    DIR *descriptors = opendir(path);
    for (struct dirent *entry; descriptors && !found && (entry = readdir(descriptors));) {
        found = entry->d_name[0] != '.' && holds_as(pid, atoi(entry->d_name), file);
    }
    if (descriptors) {
        closedir(descriptors);
    }
    return found;
}

bool is_held_by_stranger(const struct stat *file) {
    pid_t ancestors[MAX_ANCESTORS + 1], self = getpid();
    list_ancestors(ancestors);
    DIR *processes = opendir("/proc");
    bool found = !processes;
    for (struct dirent *entry; !found && (entry = readdir(processes));) {
        pid_t pid = atoi(entry->d_name), *ancestor = ancestors;
        while (*ancestor && *ancestor != pid) {
            ancestor++;
        }
        found = pid > 0 && pid != self && !*ancestor &&
                (holds_as(pid, STDOUT_FILENO, file) || holds_as(pid, STDERR_FILENO, file));
    }
    if (processes) {
        closedir(processes);
    }
    return found;
}

bool is_handed_to_siblings(const struct stat *file) {
    char name[64];
    pid_t parent = getppid();
    snprintf(name, sizeof name, "task/%d/children", parent);
    /* Each pid there is followed by a space, so this reads the second. */
    return read_number(parent, name, " ") != 0 && holds(parent, file);
}

int64_t written_by_holding_ancestors(const struct stat *file) {
    pid_t ancestors[MAX_ANCESTORS + 1];
    int64_t total = 0;
    list_ancestors(ancestors);
    for (pid_t *pid = ancestors; *pid && total >= 0; pid++) {
        int64_t written = holds(*pid, file) ? read_number(*pid, "io", "wchar:") : 0;
        total = written < 0 ? -1 : total + written;
    }
    return total;
}
