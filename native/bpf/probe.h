/*
 * libullage_probe: loads run_queue.bpf.c, and reads it. Nothing is pinned, so the kernel detaches the program when the
 * process ends. A failure is a negated errno.
 */
#ifndef ULLAGE_PROBE_H
#define ULLAGE_PROBE_H

#include "run_queue.h"
#include "ullage.h"

struct ullage_probe;

ULLAGE_API int32_t ullage_probe_attach(struct ullage_probe **attached);
/* No other call may be under way. */
ULLAGE_API void ullage_probe_detach(struct ullage_probe *probe);

/* Gives a v2 cgroup, and all below it, a slot, MARK_BATCH or MARK_NONE. For one thread at a time. */
ULLAGE_API int32_t ullage_probe_mark(struct ullage_probe *probe, uint64_t cgroup_id, int32_t mark);
/* The totals of a slot since the probe was attached. For one thread at a time. */
ULLAGE_API int32_t ullage_probe_read(struct ullage_probe *probe, uint32_t slot, struct waits *total);

/*
 * Blocks until a wait ends of which `threshold_ns` or more were behind batch, and returns 1. Returns 0 after the
 * timeout, a signal or ullage_probe_wake. For one thread at a time.
 */
ULLAGE_API int32_t ullage_probe_await(struct ullage_probe *probe, uint64_t threshold_ns, int32_t timeout_ms,
                                      struct alarm *alarm);
/* Ends the call to ullage_probe_await that is under way, or else the next one. */
ULLAGE_API void ullage_probe_wake(struct ullage_probe *probe);

#endif
