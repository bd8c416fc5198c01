#include "probe.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "program.h"

#define TRACEPOINT_COUNT 3

EMBED_PROGRAM(run_queue, PROGRAM_FILE);

struct ullage_probe {
    struct bpf_object *object;
    struct bpf_link *links[TRACEPOINT_COUNT];
    struct ring_buffer *alarms;
    volatile struct control *control;
    struct alarm latest_alarm;
    int marks_fd;
    int waits_fd;
    int wake_fd;
    int cpu_count;
    struct waits waits_by_cpu[];
};

static int take_alarm(void *context, void *alarm, size_t size) {
    (void)size;
    ((struct ullage_probe *)context)->latest_alarm = *(struct alarm *)alarm;
    return 0;
}

static int load(struct ullage_probe *probe) {
    probe->object = program_open(run_queue_start, run_queue_end);
    if (!probe->object) {
        return -errno;
    }
    struct bpf_map *clocks = bpf_object__find_map_by_name(probe->object, "batch_clocks");
    int error = bpf_map__set_max_entries(clocks, (uint32_t)probe->cpu_count);
    return error ? error : bpf_object__load(probe->object);
}

static int open_maps(struct ullage_probe *probe) {
    probe->marks_fd = bpf_object__find_map_fd_by_name(probe->object, "marks");
    probe->waits_fd = bpf_object__find_map_fd_by_name(probe->object, "waits");
    void *control = mmap(NULL, sizeof(struct control), PROT_READ | PROT_WRITE, MAP_SHARED,
                         bpf_object__find_map_fd_by_name(probe->object, ".bss"), 0);
    if (control == MAP_FAILED) {
        return -errno;
    }
    probe->control = control;
    probe->control->agent_pid = getpid();
    probe->alarms = ring_buffer__new(bpf_object__find_map_fd_by_name(probe->object, "alarms"), take_alarm, probe, NULL);
    return probe->alarms ? 0 : -errno;
}

int32_t ullage_probe_attach(struct ullage_probe **attached) {
    int cpu_count = libbpf_num_possible_cpus();
    if (cpu_count < 0) {
        return cpu_count;
    }
    struct ullage_probe *probe = calloc(1, sizeof *probe + (size_t)cpu_count * sizeof(struct waits));
    if (!probe) {
        return -ENOMEM;
    }
    probe->cpu_count = cpu_count;
    probe->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int error = probe->wake_fd < 0 ? -errno : load(probe);
    error = error ? error : open_maps(probe);
    error = error ? error : program_attach(probe->object, probe->links, TRACEPOINT_COUNT);
    if (error) {
        ullage_probe_detach(probe);
        return error;
    }
    *attached = probe;
    return 0;
}

void ullage_probe_detach(struct ullage_probe *probe) {
    ring_buffer__free(probe->alarms);
    if (probe->control) {
        munmap((void *)probe->control, sizeof(struct control));
    }
    program_close(probe->object, probe->links, TRACEPOINT_COUNT);
    if (probe->wake_fd >= 0) {
        close(probe->wake_fd);
    }
    free(probe);
}

int32_t ullage_probe_mark(struct ullage_probe *probe, uint64_t cgroup_id, int32_t mark) {
    int error = mark == MARK_NONE ? bpf_map_delete_elem(probe->marks_fd, &cgroup_id)
                                  : bpf_map_update_elem(probe->marks_fd, &cgroup_id, &mark, BPF_ANY);
    __atomic_fetch_add(&probe->control->generation, 1, __ATOMIC_RELEASE);
    return error;
}

int32_t ullage_probe_read(struct ullage_probe *probe, uint32_t slot, struct waits *total) {
    int error = bpf_map_lookup_elem(probe->waits_fd, &slot, probe->waits_by_cpu);
    *total = (struct waits){0, 0};
    for (int cpu = 0; !error && cpu < probe->cpu_count; cpu++) {
        total->behind_batch_ns += probe->waits_by_cpu[cpu].behind_batch_ns;
        total->other_ns += probe->waits_by_cpu[cpu].other_ns;
    }
    return error;
}

int32_t ullage_probe_await(struct ullage_probe *probe, uint64_t threshold_ns, int32_t timeout_ms, struct alarm *alarm) {
    ring_buffer__consume(probe->alarms); /* One may have come just as the last call ended. */
    struct pollfd sources[] = {{ring_buffer__epoll_fd(probe->alarms), POLLIN, 0}, {probe->wake_fd, POLLIN, 0}};
    probe->control->alarm_threshold_ns = threshold_ns;
    int error = poll(sources, 2, timeout_ms) < 0 && errno != EINTR ? -errno : 0;
    probe->control->alarm_threshold_ns = 0;
    if (sources[1].revents) {
        eventfd_t wakes;
        eventfd_read(probe->wake_fd, &wakes);
    }
    if (ring_buffer__consume(probe->alarms) <= 0) {
        return error;
    }
    *alarm = probe->latest_alarm;
    return 1;
}

void ullage_probe_wake(struct ullage_probe *probe) {
    eventfd_write(probe->wake_fd, 1);
}
