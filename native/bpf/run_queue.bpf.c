/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Splits each wait for a CPU into the part during which batch ran on that CPU, and the rest.
 *
 * Every CPU has a clock that advances only while batch runs there. A protected thread notes that clock when it joins
 * the run queue, and again when it gets a CPU.
 *
 * The tracepoints fire with a run queue locked and interrupts off. So every map is allocated beforehand: task storage
 * would allocate here, which is least safe just when memory is short.
 */
#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "kernel_types.h"
#include "maps.h"
#include "run_queue.h"

#define MAX_DEPTH 16
#define MAX_NESTED_SLOTS 4
#define CACHED_ROLES 1024
#define WAITER_COUNT 8192
#define ALARM_GAP_NS 10000000

/* The kernel shows its structures only to a program whose licence is compatible with the GPL. */
char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct control control;

/* What the marks on a cgroup and on its ancestors add up to. */
struct role {
    __u64 cgroup_id;
    __u32 generation;
    bool is_batch;
    __u8 slot_count;
    __u16 slots[MAX_NESTED_SLOTS]; /* The nearest first. */
};

struct waiter {
    __s32 tid; /* 0 marks a free entry. */
    __u32 cpu;
    __u64 since_ns;
    __u64 batch_clock_ns;
    __u64 throttled_ns;
};

/* One word, so that another CPU never reads half of a change. While batch runs, it is the clock less the time. */
struct batch_clock {
    __s64 reading;
    __u8 rest_of_cache_line[56];
};

MAP(marks, BPF_MAP_TYPE_HASH, 2 * SLOT_COUNT, __u64, __s32);
MAP(roles, BPF_MAP_TYPE_PERCPU_ARRAY, CACHED_ROLES, __u32, struct role);
MAP(waits, BPF_MAP_TYPE_PERCPU_ARRAY, SLOT_COUNT, __u32, struct waits);
/* By thread id. If two threads that share an entry wait at once, the earlier wait goes uncounted. */
MAP(waiters, BPF_MAP_TYPE_ARRAY, WAITER_COUNT, __u32, struct waiter);
/* By CPU. The loader sets the size. */
MAP(batch_clocks, BPF_MAP_TYPE_ARRAY, 1, __u32, struct batch_clock);

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4096); /* libbpf rounds this up to a page. */
} alarms SEC(".maps");

static __always_inline void *entry_of(void *array, __u32 index) {
    return bpf_map_lookup_elem(array, &index);
}

static __always_inline void gather_marks(struct role *role, struct cgroup *cgroup) {
    role->is_batch = false;
    role->slot_count = 0;
    for (int depth = 0; depth < MAX_DEPTH && cgroup; depth++) {
        __u64 id = BPF_CORE_READ(cgroup, kn, id);
        __s32 *mark = bpf_map_lookup_elem(&marks, &id);
        if (mark && *mark == MARK_BATCH) {
            role->is_batch = true;
            role->slot_count = 0;
            return;
        }
        __u8 count = role->slot_count;
        if (mark && count < MAX_NESTED_SLOTS) {
            role->slots[count] = *mark;
            role->slot_count = count + 1;
        }
        cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
    }
}

/* NULL for the kernel's own threads, the idle task among them. */
static __always_inline struct role *role_of(struct task_struct *task) {
    if (!task->pid || task->flags & PF_KTHREAD) {
        return NULL;
    }
    struct cgroup *cgroup = task->cgroups->dfl_cgrp;
    __u64 id = cgroup->kn->id;
    /* The ids between those of two cgroups go to their files, so they come in even strides, which this scatters. */
    struct role *role = entry_of(&roles, (id * 0x9e3779b97f4a7c15 >> 32) % CACHED_ROLES);
    __u32 generation = control.generation;
    if (role && (role->cgroup_id != id || role->generation != generation)) {
        gather_marks(role, cgroup);
        role->cgroup_id = id;
        role->generation = generation;
    }
    return role;
}

/* A thread in the idle class has asked to wait. The agent is left out so that its own waits cannot wake it. */
static __always_inline bool is_protected(struct task_struct *task, const struct role *role) {
    return role && role->slot_count && task->policy != SCHED_IDLE && task->tgid != control.agent_pid;
}

static __always_inline bool is_runnable(struct task_struct *task) {
    if (bpf_core_field_exists(task->__state)) {
        return task->__state == TASK_RUNNING;
    }
    return ((struct task_struct___before_5_14 *)task)->state == TASK_RUNNING;
}

/* Grows whenever a CPU limit on the task's cgroup, or on one above it, has held the task's run queue back. */
static __always_inline __u64 throttled_ns(struct task_struct *task) {
    struct cfs_rq *queue = task->se.cfs_rq;
    if (bpf_core_field_exists(queue->throttled_clock_pelt_time)) {
        return queue->throttled_clock_pelt_time;
    }
    struct cfs_rq___before_5_19 *older = (void *)queue;
    return bpf_core_field_exists(older->throttled_clock_task_time) ? older->throttled_clock_task_time : 0;
}

static __always_inline __u64 batch_clock_ns(__u32 cpu, __u64 now_ns) {
    struct batch_clock *clock = entry_of(&batch_clocks, cpu);
    __s64 reading = clock ? *(volatile __s64 *)&clock->reading : 0;
    return reading < 0 ? now_ns + reading : reading;
}

static __always_inline struct waiter *waiter_of(struct task_struct *task) {
    return entry_of(&waiters, (__u32)task->pid % WAITER_COUNT);
}

static __always_inline void begin_wait(struct task_struct *task, __u32 cpu, __u64 now_ns) {
    struct waiter *waiter = waiter_of(task);
    if (waiter) {
        *waiter = (struct waiter){task->pid, cpu, now_ns, batch_clock_ns(cpu, now_ns), throttled_ns(task)};
    }
}

/* A thread that is woken before it has left its CPU begins a wait that never happens. */
static __always_inline void cancel_wait(struct task_struct *task) {
    struct waiter *waiter = waiter_of(task);
    if (waiter && waiter->tid == task->pid) {
        waiter->tid = 0;
    }
}

static __always_inline void count_wait(__u32 slot, __u64 behind_batch_ns, __u64 other_ns) {
    struct waits *total = entry_of(&waits, slot);
    if (total) {
        total->behind_batch_ns += behind_batch_ns;
        total->other_ns += other_ns;
    }
}

static __always_inline void raise_alarm(__u32 slot, __u64 behind_batch_ns, __u64 now_ns) {
    __u64 threshold_ns = control.alarm_threshold_ns;
    if (threshold_ns && behind_batch_ns >= threshold_ns && now_ns >= control.next_alarm_ns) {
        control.next_alarm_ns = now_ns + ALARM_GAP_NS;
        struct alarm alarm = {slot, behind_batch_ns};
        bpf_ringbuf_output(&alarms, &alarm, sizeof alarm, BPF_RB_FORCE_WAKEUP);
    }
}

/* A thread that was moved while it waited is judged by the CPU on which it began. */
static __always_inline void end_wait(struct task_struct *task, const struct role *role, __u64 now_ns) {
    struct waiter *waiter = waiter_of(task);
    if (!waiter || waiter->tid != task->pid) {
        return;
    }
    waiter->tid = 0;
    __s64 waited_ns = now_ns - waiter->since_ns;
    if (waited_ns <= 0) {
        return;
    }
    __s64 behind_batch_ns = batch_clock_ns(waiter->cpu, now_ns) - waiter->batch_clock_ns;
    /* Batch gets the CPU while a service is held back by its own limit, but is not the cause. */
    if (behind_batch_ns < 0 || throttled_ns(task) != waiter->throttled_ns) {
        behind_batch_ns = 0;
    } else if (behind_batch_ns > waited_ns) {
        behind_batch_ns = waited_ns;
    }
    count_wait(SLOT_OF_SUM, behind_batch_ns, waited_ns - behind_batch_ns);
    for (int i = 0; i < MAX_NESTED_SLOTS && i < role->slot_count; i++) {
        count_wait(role->slots[i], behind_batch_ns, waited_ns - behind_batch_ns);
    }
    raise_alarm(role->slots[0], behind_batch_ns, now_ns);
}

static __always_inline int woken(struct task_struct *task) {
    if (is_protected(task, role_of(task))) {
        begin_wait(task, task->wake_cpu, bpf_ktime_get_ns());
    }
    return 0;
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(ullage_wakeup, struct task_struct *task) {
    return woken(task);
}

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(ullage_fork, struct task_struct *task) {
    return woken(task);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(ullage_switch, bool preempted, struct task_struct *previous, struct task_struct *next) {
    __u32 cpu = bpf_get_smp_processor_id();
    struct batch_clock *clock = entry_of(&batch_clocks, cpu);
    if (!clock) {
        return 0;
    }
    /* The two roles may share an entry of the cache, so the first is done with before the second is asked for. */
    bool begins = is_protected(previous, role_of(previous));
    if (begins && !preempted && !is_runnable(previous)) {
        cancel_wait(previous);
        begins = false;
    }
    struct role *role = role_of(next);
    bool ends = is_protected(next, role);
    bool batch_ran = clock->reading < 0;
    bool batch_runs = role && role->is_batch;
    if (!begins && !ends && batch_ran == batch_runs) {
        return 0;
    }

    __u64 now_ns = bpf_ktime_get_ns();
    if (batch_ran != batch_runs) {
        clock->reading += batch_runs ? -now_ns : now_ns;
    }
    if (role && ends) {
        end_wait(next, role, now_ns);
    }
    if (begins) {
        begin_wait(previous, cpu, now_ns);
    }
    return 0;
}
