/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The few members of the kernel's types that the program reads. libbpf finds their offsets in the running kernel.
 * A suffix after three underscores marks another version of the same type.
 */
#ifndef KERNEL_TYPES_H
#define KERNEL_TYPES_H

#include <linux/types.h>

#define TASK_RUNNING 0
#define PF_KTHREAD 0x00200000
#define SCHED_IDLE 5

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

#pragma clang attribute pop

#endif
