/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the BPF program and its loader share. */
#ifndef RUN_QUEUE_H
#define RUN_QUEUE_H

#include <linux/types.h>

/* A watched cgroup is marked with the slot of its counters. RunQueueProbe.java has the same numbers. */
#define SLOT_COUNT 1024
#define SLOT_OF_SUM 0
#define MARK_NONE 0
#define MARK_BATCH (-1)

struct waits {
    __u64 behind_batch_ns;
    __u64 other_ns;
};

struct alarm {
    __u64 slot;
    __u64 behind_batch_ns;
};

/* The program's only global, which the loader maps. */
struct control {
    __u64 alarm_threshold_ns; /* 0 while nobody asks. */
    __u64 next_alarm_ns;
    __u32 generation; /* Grows with each change to the marks. */
    __s32 agent_pid;
};

#endif
