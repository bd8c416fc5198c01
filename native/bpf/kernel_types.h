/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The few members of the kernel's types that the programs read. libbpf finds their offsets in the running kernel.
 * A suffix after three underscores marks another version of the same type.
 */
#ifndef KERNEL_TYPES_H
#define KERNEL_TYPES_H

#include <linux/types.h>

#define TASK_RUNNING 0
#define PF_KTHREAD 0x00200000
#define SCHED_IDLE 5
#define REQ_OP_MASK 0xff
#define REQ_OP_READ 0

enum req_flag_bits { __REQ_SYNC = 11 };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct kernfs_node {
    __u64 id;
};

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};

struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
};

struct css_set {
    struct cgroup *dfl_cgrp;
};

struct cfs_rq {
    __u64 throttled_clock_pelt_time;
};

struct cfs_rq___before_5_19 {
    __u64 throttled_clock_task_time;
};

struct sched_entity {
    struct cfs_rq *cfs_rq;
};

struct task_struct {
    unsigned int __state;
    unsigned int flags;
    unsigned int policy;
    int wake_cpu;
    int pid;
    int tgid;
    struct sched_entity se;
    struct css_set *cgroups;
};

struct task_struct___before_5_14 {
    long state;
};

struct blkcg {
    struct cgroup_subsys_state css;
};

struct blkcg_gq {
    struct blkcg *blkcg;
};

struct bio {
    struct blkcg_gq *bi_blkg;
};

struct gendisk {
    int major;
    int first_minor;
};

/* It has its disk from Linux 5.15. */
struct request_queue {
    struct gendisk *disk;
};

struct request {
    struct request_queue *q;
    __u32 cmd_flags;
    struct bio *bio;
    __u64 start_time_ns;
};

#pragma clang attribute pop

#endif
