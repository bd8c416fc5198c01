/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Times each request that protected work waits for, and counts it apart if batch used the disk meanwhile. The others
 * show what the service gets alone, at the same hour and under the same load.
 */
#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "disk_latency.h"
#include "kernel_types.h"
#include "maps.h"

#define MAX_DEPTH 16
#define MAX_BATCH_CGROUPS 4096
#define MAX_DISKS 256
/* The end of a request goes unseen if its cgroup has ceased to be batch by then. */
#define LONGEST_FLIGHT_NS 1000000000

char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* By the id that a cgroup has in the hierarchy of the I/O controller. */
MAP(batch_cgroups, BPF_MAP_TYPE_HASH, MAX_BATCH_CGROUPS, __u64, bool);
/* The loader adds each disk that is to be timed. */
MAP(disks, BPF_MAP_TYPE_HASH, MAX_DISKS, struct disk_number, struct disk);

/* NULL if the disk is not timed, or the request carries no data. */
static __always_inline struct disk *disk_of(struct request *request) {
    struct gendisk *device = request->q->disk;
    if (!device || !request->bio) {
        return NULL;
    }
    struct disk_number number = {device->major, device->first_minor};
    return bpf_map_lookup_elem(&disks, &number);
}

/* The request names its cgroup, since a worker of the kernel's issues what a cap has held back. */
static __always_inline bool is_batch(struct request *request) {
    struct cgroup *cgroup = BPF_CORE_READ(request, bio, bi_blkg, blkcg, css.cgroup);
    for (int depth = 0; depth < MAX_DEPTH && cgroup; depth++) {
        __u64 id = BPF_CORE_READ(cgroup, kn, id);
        if (bpf_map_lookup_elem(&batch_cgroups, &id)) {
            return true;
        }
        cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
    }
    return false;
}

/* Nobody waits for writeback in the background, and on cgroup v1 it may be batch's. */
static __always_inline bool is_awaited(struct request *request) {
    __u32 flags = request->cmd_flags;
    return (flags & REQ_OP_MASK) == REQ_OP_READ || flags & 1U << bpf_core_enum_value(enum req_flag_bits, __REQ_SYNC);
}

/* Batch counts as there for one more request's time, since those that it issued together end one by one. */
static __always_inline bool had_batch_since(const struct disk *disk, __u64 since_ns) {
    bool is_in_flight = disk->issued_ns > disk->completed_ns && disk->issued_ns + LONGEST_FLIGHT_NS > since_ns;
    return is_in_flight || disk->completed_ns + disk->took_ns > since_ns;
}

static __always_inline __u64 bucket_of(__u64 usec) {
    __u64 doublings = 0;
    for (; doublings < LATENCY_BUCKETS / 8 && usec >= 16; doublings++) {
        usec /= 2;
    }
    __u64 bucket = 8 * doublings + usec;
    barrier_var(bucket); /* The verifier must see the bound on the very register that is the index. */
    return bucket < LATENCY_BUCKETS ? bucket : LATENCY_BUCKETS - 1;
}

SEC("tp_btf/block_rq_issue")
int BPF_PROG(ullage_issue, struct request *request) {
    struct disk *disk = disk_of(request);
    if (disk && is_batch(request)) {
        disk->issued_ns = bpf_ktime_get_ns();
    }
    return 0;
}

SEC("tp_btf/block_rq_complete")
int BPF_PROG(ullage_complete, struct request *request) {
    struct disk *disk = disk_of(request);
    __u64 start_ns = request->start_time_ns;
    if (!disk || !start_ns) {
        return 0;
    }
    __u64 now_ns = bpf_ktime_get_ns();
    if (is_batch(request)) {
        disk->completed_ns = now_ns;
        disk->took_ns = now_ns - start_ns;
    } else if (is_awaited(request)) {
        __u64 *counts = had_batch_since(disk, start_ns) ? disk->latencies.beside_batch : disk->latencies.alone;
        __sync_fetch_and_add(&counts[bucket_of((now_ns - start_ns) / 1000)], 1);
    }
    return 0;
}
