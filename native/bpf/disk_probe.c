#include "disk_probe.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>

#include "program.h"

#define TRACEPOINT_COUNT 2

EMBED_PROGRAM(disk_latency, PROGRAM_FILE);

struct ullage_disk_probe {
    struct bpf_object *object;
    struct bpf_link *links[TRACEPOINT_COUNT];
    int batch_cgroups_fd;
    int disks_fd;
};

int32_t ullage_probe_attach_disks(struct ullage_disk_probe **attached) {
    struct ullage_disk_probe *probe = calloc(1, sizeof *probe);
    if (!probe) {
        return -ENOMEM;
    }
    probe->object = program_open(disk_latency_start, disk_latency_end);
    int error = probe->object ? bpf_object__load(probe->object) : -errno;
    error = error ? error : program_attach(probe->object, probe->links, TRACEPOINT_COUNT);
    if (error) {
        ullage_probe_detach_disks(probe);
        return error;
    }
    probe->batch_cgroups_fd = bpf_object__find_map_fd_by_name(probe->object, "batch_cgroups");
    probe->disks_fd = bpf_object__find_map_fd_by_name(probe->object, "disks");
    *attached = probe;
    return 0;
}

void ullage_probe_detach_disks(struct ullage_disk_probe *probe) {
    program_close(probe->object, probe->links, TRACEPOINT_COUNT);
    free(probe);
}

int32_t ullage_probe_mark_disk_user(struct ullage_disk_probe *probe, uint64_t cgroup_id, int32_t is_batch) {
    return is_batch ? bpf_map_update_elem(probe->batch_cgroups_fd, &cgroup_id, &(bool){true}, BPF_ANY)
                    : bpf_map_delete_elem(probe->batch_cgroups_fd, &cgroup_id);
}

int32_t ullage_probe_read_disk(struct ullage_disk_probe *probe, int32_t major, int32_t minor, struct latencies *total) {
    struct disk_number number = {major, minor};
    struct disk disk = {0};
    int error = bpf_map_lookup_elem(probe->disks_fd, &number, &disk);
    if (error == -ENOENT) {
        error = bpf_map_update_elem(probe->disks_fd, &number, &disk, BPF_NOEXIST);
    }
    *total = disk.latencies;
    return error;
}
