#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"
#include "ullage.h"

/* Returns the space that the file takes, or -1 if it is not listed. */
static int64_t listed_bytes(const struct stat *file) {
    struct ullage_written_file files[16];
    for (int32_t i = ullage_written_files(getpid(), files, 16); i-- > 0;) {
        if (files[i].inode == (int64_t)file->st_ino && files[i].device == (int64_t)file->st_dev) {
            return files[i].bytes;
        }
    }
    return -1;
}

int main(void) {
    static const char block[1 << 16] = {1};
    char path[] = "/dev/shm/ullage-test-XXXXXX";
    int writer = mkstemp(path);
    int reader = open(path, O_RDONLY);
    unlink(path);
    struct stat file;
    CHECK_EQUAL(0, fstat(reader, &file));
    CHECK_EQUAL(0, ftruncate(writer, 1 << 30));
    CHECK_EQUAL(0, listed_bytes(&file));
    CHECK_EQUAL(sizeof block, write(writer, block, sizeof block));
    CHECK_EQUAL(1, listed_bytes(&file) >= (int64_t)sizeof block);
    CHECK_EQUAL(0, ullage_written_files(getpid(), NULL, 0));
    close(writer);
    CHECK_EQUAL(-1, listed_bytes(&file));

    struct ullage_space space;
    CHECK_EQUAL(0, ullage_free_space("/dev/shm", &space));
    CHECK_EQUAL(file.st_dev, space.device);
    CHECK_EQUAL(1, space.free_bytes < space.total_bytes);
    CHECK_EQUAL(-1, ullage_free_space("/dev/shm/ullage-test-absent", &space));
    return 0;
}
