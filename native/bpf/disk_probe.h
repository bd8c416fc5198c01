/*
 * The part of libullage_probe that loads disk_latency.bpf.c, and reads it. It is for one thread at a time. A failure is
 * a negated errno.
 */
#ifndef ULLAGE_DISK_PROBE_H
#define ULLAGE_DISK_PROBE_H

#include "disk_latency.h"
#include "ullage.h"

struct ullage_disk_probe;

ULLAGE_API int32_t ullage_probe_attach_disks(struct ullage_disk_probe **attached);
ULLAGE_API void ullage_probe_detach_disks(struct ullage_disk_probe *probe);

/* Says whether a cgroup of the I/O controller's hierarchy is batch, with all below it. */
ULLAGE_API int32_t ullage_probe_mark_disk_user(struct ullage_disk_probe *probe, uint64_t cgroup_id, int32_t is_batch);
/* The totals since the first call for that disk. */
ULLAGE_API int32_t ullage_probe_read_disk(struct ullage_disk_probe *probe, int32_t major, int32_t minor,
                                          struct latencies *total);

#endif
