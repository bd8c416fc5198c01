// memory_load SECONDS [ORDER...]: holds memory of each kind that the kernel knows, for tests and benchmarks.
//
// It says "ready", and then takes its orders from its arguments and from its input, a line each. It answers each with
// a line. It ends with its input, after SECONDS at the latest, and with status 1 if an order fails.
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define MAX_MIB 1024
#define PAGE_WORDS (4096 / sizeof(uint64_t))
#define BLOCK_BYTES 8192

static uint64_t *heap;
static size_t heap_mib;
static uint64_t *shared;
static size_t shared_mib;
static char buffer[MIB];
static char answer[32];
static char sigterm_note[PATH_MAX];

static void require(bool succeeded, const char *what) {
    if (!succeeded) {
        err(1, "%s", what);
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void sleep_until(double deadline) {
    for (double left; (left = deadline - now()) > 0;) {
        usleep((useconds_t)(1e6 * (left < 0.5 ? left : 0.5)));
    }
}

static void *map(size_t mib, int flags) {
    void *memory = mmap(NULL, mib * MIB, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(memory != MAP_FAILED, "mmap");
    madvise(memory, mib * MIB, MADV_NOHUGEPAGE); // So that it grows as evenly on any kernel.
    return memory;
}

static uint64_t mark(size_t word) {
    return (word + 1) * 0x9e3779b97f4a7c15;
}

static void touch(uint64_t *memory, size_t from_mib, size_t to_mib) {
    for (size_t word = from_mib * MIB / 8; word < to_mib * MIB / 8; word += PAGE_WORDS) {
        memory[word] = mark(word);
    }
}

static void grow_heap(size_t mib, const char *mib_per_second) {
    if (heap_mib + mib > MAX_MIB) {
        errx(1, "the heap may not pass %d MiB", MAX_MIB);
    }
    double pace = atof(mib_per_second);
    for (; mib > 0; mib--, heap_mib++) {
        double began = now();
        touch(heap, heap_mib, heap_mib + 1);
        if (pace > 0) {
            sleep_until(began + 1 / pace); // It does not catch up after a stall, which would be a burst.
        }
    }
}

static void free_heap(size_t unused, const char *no_text) {
    require(madvise(heap, heap_mib * MIB, MADV_DONTNEED) == 0, "madvise");
    heap_mib = 0;
}

static void verify_heap(size_t unused, const char *no_text) {
    for (size_t word = 0; word < heap_mib * MIB / 8; word += PAGE_WORDS) {
        if (heap[word] != mark(word)) {
            errx(1, "the heap is damaged at byte %zu", 8 * word);
        }
    }
    snprintf(answer, sizeof answer, "intact %zu", heap_mib);
}

static void map_shared(size_t mib, const char *no_text) {
    shared = map(mib, MAP_SHARED);
    shared_mib = mib;
    touch(shared, 0, mib);
}

static void make_segment(size_t mib, const char *no_text) {
    int id = shmget(IPC_PRIVATE, mib * MIB, 0600);
    require(id >= 0, "shmget");
    void *memory = shmat(id, NULL, 0);
    require(memory != (void *)-1, "shmat");
    touch(memory, 0, mib);
    snprintf(answer, sizeof answer, "%d", id);
}

static void free_lazily(size_t mib, const char *no_text) {
    uint64_t *memory = map(mib, MAP_PRIVATE);
    for (size_t at = 0; at < mib; at++) {
        touch(memory, at, at + 1);
        require(madvise((char *)memory + at * MIB, MIB, MADV_FREE) == 0, "madvise");
    }
}

static int fill_file(size_t mib, const char *path) {
    int file = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
    require(file >= 0, path);
    for (; mib > 0; mib--) {
        require(write(file, buffer, MIB) == (ssize_t)MIB, path);
    }
    return file;
}

static void dirty_file(size_t mib, const char *path) {
    close(fill_file(mib, path));
}

static void write_file(size_t mib, const char *path) {
    int file = fill_file(mib, path);
    require(fsync(file) == 0 && close(file) == 0, path);
}

static void lock_file(size_t mib, const char *path) {
    int file = fill_file(mib, path);
    require(fsync(file) == 0, path);
    void *memory = mmap(NULL, mib * MIB, PROT_READ, MAP_SHARED, file, 0);
    require(memory != MAP_FAILED && mlock(memory, mib * MIB) == 0, "mlock");
}

// It reads as a database does: in blocks, out of order, and with no mapping.
static void reread_file(size_t passes, const char *path) {
    int file = open(path, O_RDONLY);
    require(file >= 0, path);
    size_t blocks = (size_t)lseek(file, 0, SEEK_END) / BLOCK_BYTES;
    for (; passes > 0; passes--) {
        for (size_t i = 0; i < blocks; i++) {
            size_t block = i * 1000003 % blocks; // A prime stride visits each block once.
            require(pread(file, buffer, BLOCK_BYTES, (off_t)(block * BLOCK_BYTES)) == BLOCK_BYTES, path);
        }
        sleep_until(now() + 0.2);
    }
    close(file);
}

static void stream_file(size_t passes, const char *path) {
    int file = open(path, O_RDONLY);
    require(file >= 0, path);
    for (; passes > 0; passes--) {
        for (off_t at = 0; pread(file, buffer, MIB, at) > 0;) {
            at += (off_t)MIB;
        }
    }
    close(file);
}

static size_t write_until_full(int descriptor, size_t at_most) {
    size_t bytes = 0;
    for (ssize_t wrote; bytes < at_most && (wrote = write(descriptor, buffer, 32768)) > 0;) {
        bytes += (size_t)wrote;
    }
    require(bytes > 0, "write");
    return bytes;
}

static void fill_pipes(size_t mib, const char *no_text) {
    int ends[2];
    for (size_t held = 0; held < mib * MIB; held += write_until_full(ends[1], mib * MIB - held)) {
        require(pipe2(ends, O_NONBLOCK) == 0 && fcntl(ends[1], F_SETPIPE_SZ, (int)MIB) > 0, "pipe");
    }
}

static void fill_sockets(size_t mib, const char *no_text) {
    int ends[2];
    for (size_t held = 0; held < mib * MIB; held += write_until_full(ends[1], mib * MIB - held)) {
        require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0, "socketpair");
    }
}

// The kernel remembers each name that was not found, in about 450 bytes of slab that it can take back.
static void make_dentries(size_t mib, const char *directory) {
    int parent = open(directory, O_DIRECTORY);
    require(parent >= 0, directory);
    for (size_t i = 0; i < mib * MIB / 450; i++) {
        char name[NAME_MAX];
        snprintf(name, sizeof name, "%0200zu", i);
        if (faccessat(parent, name, F_OK, 0) == 0) {
            errx(1, "%s exists", name);
        }
    }
}

static void fork_sleepers(size_t count, const char *no_text) {
    pid_t parent = getpid();
    for (; count > 0; count--) {
        pid_t child = fork();
        require(child >= 0, "fork");
        if (child > 0) {
            continue;
        }
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        close(STDOUT_FILENO);
        touch(shared, 0, shared_mib); // A child inherits the mapping, but none of its pages.
        while (getppid() == parent) {
            pause();
        }
        _exit(0);
    }
}

static void *spin(void *unused) {
    while (now() > 0) {
    }
    return NULL;
}

static void start_spinning(size_t threads, const char *no_text) {
    for (pthread_t thread; threads > 0; threads--) {
        require(pthread_create(&thread, NULL, spin, NULL) == 0, "thread");
    }
}

static void work(size_t seconds, const char *no_text) {
    for (clock_t end = clock() + (clock_t)seconds * CLOCKS_PER_SEC; clock() < end;) {
    }
}

static void leave_note(int signal) {
    close(open(sigterm_note, O_WRONLY | O_CREAT, 0600));
}

static void leave_note_and_exit(int signal) {
    leave_note(signal);
    _exit(128 + signal);
}

static void on_sigterm(void (*handler)(int), const char *path) {
    snprintf(sigterm_note, sizeof sigterm_note, "%s", path);
    signal(SIGTERM, handler);
}

static void ignore_sigterm(size_t unused, const char *no_text) {
    on_sigterm(SIG_IGN, "");
}
static void note_sigterm(size_t unused, const char *path) {
    on_sigterm(leave_note, path);
}
static void save_on_sigterm(size_t unused, const char *path) {
    on_sigterm(leave_note_and_exit, path);
}
static void rest(size_t seconds, const char *no_text) {
    sleep_until(now() + (double)seconds);
}
static void finish(size_t unused, const char *no_text) {
    exit(0);
}

static const struct {
    const char *name;
    void (*run)(size_t amount, const char *rest_of_line);
} ORDERS[] = {
    {"heap", grow_heap},         // heap MIB [MIB-PER-SECOND]
    {"free", free_heap},         // free
    {"verify", verify_heap},     // verify; answers "intact MIB"
    {"shared", map_shared},      // shared MIB
    {"sysv", make_segment},      // sysv MIB; answers with the id of a segment that outlives it
    {"lazyfree", free_lazily},   // lazyfree MIB
    {"write", write_file},       // write MIB PATH; on a tmpfs, that memory outlives it
    {"dirty", dirty_file},       // dirty MIB PATH; the same with no fsync
    {"lock", lock_file},         // lock MIB PATH
    {"reread", reread_file},     // reread PASSES PATH
    {"stream", stream_file},     // stream PASSES PATH
    {"pipes", fill_pipes},       // pipes MIB
    {"sockets", fill_sockets},   // sockets MIB
    {"dentries", make_dentries}, // dentries MIB DIRECTORY
    {"fork", fork_sleepers},     // fork CHILDREN
    {"spin", start_spinning},    // spin THREADS
    {"work", work},              // work CPU-SECONDS
    {"ignore", ignore_sigterm},  // ignore
    {"note", note_sigterm},      // note PATH; SIGTERM makes that file
    {"save", save_on_sigterm},   // save PATH; SIGTERM makes that file and ends it
    {"sleep", rest},             // sleep SECONDS
    {"exit", finish},            // exit; it does not answer
};

static void obey(char *line) {
    size_t name_length = strcspn(line, " ");
    char *rest_of_line;
    size_t amount = strtoul(line + name_length, &rest_of_line, 10);
    if (amount > MAX_MIB) {
        errx(1, "%s: no amount may pass %d", line, MAX_MIB);
    }
    for (size_t i = 0; i < sizeof ORDERS / sizeof *ORDERS; i++) {
        if (strlen(ORDERS[i].name) == name_length && strncmp(ORDERS[i].name, line, name_length) == 0) {
            strcpy(answer, "done");
            ORDERS[i].run(amount, rest_of_line + strspn(rest_of_line, " "));
            puts(answer);
            return;
        }
    }
    errx(1, "%s: no such order", line);
}

int main(int count, char **arguments) {
    if (count < 2 || atoi(arguments[1]) <= 0) {
        errx(2, "usage: memory_load SECONDS [ORDER...]");
    }
    signal(SIGALRM, SIG_DFL);
    alarm((unsigned)atoi(arguments[1]));
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    heap = map(MAX_MIB, MAP_PRIVATE);
    setlinebuf(stdout);
    puts("ready");
    for (int i = 2; i < count; i++) {
        obey(arguments[i]);
    }
    for (char line[PATH_MAX + 64]; fgets(line, sizeof line, stdin);) {
        line[strcspn(line, "\n")] = 0;
        obey(line);
    }
    return 0;
}
