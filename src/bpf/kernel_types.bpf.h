/* The kernel's types as far as our programs read them, and the differences between versions. */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define RELOCATED __attribute__((preserve_access_index))

enum {
	TASK_RUNNING = 0,
	TASK_DEAD = 0x80,
	TASK_WAKING = 0x200,
	PF_EXITING = 0x4,
	PF_IO_WORKER = 0x10,
	PF_KTHREAD = 0x200000,
};

enum cgroup_subsys_id {
	perf_event_cgrp_id
};

struct kernfs_node {
	__u64 id;
} RELOCATED;

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
} RELOCATED;

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
} RELOCATED;

struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
} RELOCATED;

struct rq {
	__u64 clock;
} RELOCATED;

struct sched_info {
	__u64 run_delay;
	__u64 last_queued;
} RELOCATED;

struct cfs_rq {
	struct rq *rq;
	int throttle_count;
	__u64 throttled_clock_self_time; /* from 6.6 */
	__u64 throttled_clock_pelt_time; /* from 5.19 */
	__u64 throttled_clock_task_time;
} RELOCATED;

struct sched_entity {
	__u64 sum_exec_runtime;
	__u64 prev_sum_exec_runtime; /* when it last came onto a CPU */
	struct cfs_rq *cfs_rq;
} RELOCATED;

struct mm_struct {
	unsigned long start_brk;
	unsigned long brk;
} RELOCATED;

struct signal_struct {
	int nr_threads;
} RELOCATED;

struct task_struct {
	unsigned int __state; /* from 5.14 */
	long state;
	void *stack;
	unsigned int flags;
	int on_cpu;
	int wake_cpu;
	struct sched_entity se;
	struct sched_info sched_info;
	struct mm_struct *mm;
	unsigned in_iowait : 1;
	int pid;
	int tgid;
	char comm[16];
	struct signal_struct *signal;
	struct css_set *cgroups;
} RELOCATED;

struct bpf_iter_meta {
	struct seq_file *seq;
} RELOCATED;

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
} RELOCATED;

enum bpf_func_id___probe {
	BPF_FUNC_task_pt_regs___probe
};

/* From 5.15. The same test serves for bpf_get_current_task_btf(), which is older. */
static __always_inline bool can_read_registers(void)
{
	return bpf_core_enum_value_exists(enum bpf_func_id___probe, BPF_FUNC_task_pt_regs___probe);
}

static __always_inline __u32 state_of(const struct task_struct *task)
{
	if (bpf_core_field_exists(task->__state))
		return task->__state;
	return (__u32)task->state;
}

/* NOLINTBEGIN(clang-analyzer-core.uninitialized.Assign): libbpf's macro covers every size. */
static __always_inline bool awaits_io(const struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD(task, in_iowait);
}

/* That field's size differs between versions. */
static __always_inline bool is_on_cpu(const struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
}
/* NOLINTEND(clang-analyzer-core.uninitialized.Assign) */

static __always_inline bool is_runnable(__u32 state)
{
	return state == TASK_RUNNING || state == TASK_WAKING;
}

static __always_inline bool has_quotas(void)
{
	return bpf_core_field_exists(((struct cfs_rq *)0)->throttle_count);
}

static __always_inline bool is_throttled(const struct task_struct *task)
{
	return has_quotas() && task->se.cfs_rq->throttle_count > 0;
}

/* The sum of the times, now over, for which a queue or one above it was throttled. */
static __always_inline __u64 time_throttled(const struct cfs_rq *queue)
{
	if (bpf_core_field_exists(queue->throttled_clock_self_time))
		return queue->throttled_clock_self_time;
	if (bpf_core_field_exists(queue->throttled_clock_pelt_time))
		return queue->throttled_clock_pelt_time;
	if (bpf_core_field_exists(queue->throttled_clock_task_time))
		return queue->throttled_clock_task_time;
	return 0;
}

/* The scheduler's own sum of a task's past waits for a CPU. */
static __always_inline __u64 time_delayed(const struct task_struct *task)
{
	return bpf_core_field_exists(task->sched_info) ? task->sched_info.run_delay : 0;
}

/* How long a task that is about to run has been on its queue. */
static __always_inline __u64 time_queued(const struct task_struct *task)
{
	if (!has_quotas() || !bpf_core_field_exists(task->sched_info) ||
	    !task->sched_info.last_queued)
		return 0;
	return task->se.cfs_rq->rq->clock - task->sched_info.last_queued;
}
