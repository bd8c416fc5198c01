/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the BPF program for disks and its loader share. */
#ifndef DISK_LATENCY_H
#define DISK_LATENCY_H

#include <linux/types.h>

/* Microseconds, with 8 buckets to each doubling, up to 8 s. DiskLatencies.java has the same layout. */
#define LATENCY_BUCKETS 168

/* Counts of the requests that protected work has waited for. */
struct latencies {
    __u64 alone[LATENCY_BUCKETS];
    __u64 beside_batch[LATENCY_BUCKETS];
};

struct disk_number {
    __s32 major;
    __s32 minor;
};

struct disk {
    struct latencies latencies;
    /* Of batch's latest requests. */
    __u64 issued_ns;
    __u64 completed_ns;
    __u64 took_ns;
};

#endif
