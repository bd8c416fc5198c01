#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "ullage.h"

/* A file on a server that has died must not hold the caller up, so only what is cached is asked for. */
static int look_at(int directory, const char *path, int flags, struct statx *found) {
    return statx(directory, path, flags | AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT,
                 STATX_TYPE | STATX_MODE | STATX_INO | STATX_BLOCKS, found);
}

static int64_t device_of(const struct statx *file) {
    return (int64_t)makedev(file->stx_dev_major, file->stx_dev_minor);
}

int32_t ullage_free_space(const char *path, struct ullage_space *out) {
    struct statx top;
    struct statvfs space;
    if (look_at(AT_FDCWD, path, 0, &top) != 0 || statvfs(path, &space) != 0) {
        return -1;
    }
    *out = (struct ullage_space){
        .device = device_of(&top),
        .total_bytes = (int64_t)(space.f_blocks * space.f_frsize),
        .free_bytes = (int64_t)(space.f_bavail * space.f_frsize),
        .total_inodes = (int64_t)space.f_files,
        .free_inodes = (int64_t)space.f_favail,
    };
    return 0;
}

int32_t ullage_written_files(int32_t pid, struct ullage_written_file *out, int32_t capacity) {
    enum { MAX_DESCRIPTORS = 4096, BLOCK_BYTES = 512 };
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    DIR *descriptors = opendir(path);
    if (descriptors == NULL) {
        return 0;
    }
    int32_t count = 0;
    const struct dirent *entry;
    for (int seen = 0; seen < MAX_DESCRIPTORS && count < capacity && (entry = readdir(descriptors)) != NULL; seen++) {
        /* The link's own mode says how the file was opened. */
        struct statx link, file;
        if (look_at(dirfd(descriptors), entry->d_name, AT_SYMLINK_NOFOLLOW, &link) == 0 && (link.stx_mode & S_IWUSR) &&
            look_at(dirfd(descriptors), entry->d_name, 0, &file) == 0 && S_ISREG(file.stx_mode)) {
            out[count++] = (struct ullage_written_file){
                .device = device_of(&file),
                .inode = (int64_t)file.stx_ino,
                .bytes = (int64_t)file.stx_blocks * BLOCK_BYTES,
            };
        }
    }
    closedir(descriptors);
    return count;
}
