/* The threads that waits.bpf.c follows, and how their accounts reach the reader. */
#pragma once

#include "collect/waits/waits_sums.bpf.h"

enum {
	/*
	 * A stack is taken before it is known whether the wait will be long. Each short wait costs
	 * a thread one credit, and each long one earns it some.
	 */
	CREDIT_AT_FIRST = 32,
	CREDIT_EARNED = 4,
	CREDIT_LIMIT = 128,
	/* In shorter runs, the scheduler's clock differs from ours by more than is stolen. */
	LONG_RUN_NS = 500000,
	/* The reader comes by itself, unless it is asleep when many threads wake at once. */
	BYTES_TO_WAKE_FOR = 128 << 10,
	/* Of a service in a period. The store has room for fewer threads than this anyway. */
	MOST_BEGINNINGS_AND_ENDS = 1024,
};

const volatile __u64 threshold;
const volatile __s64 thread_limit;
const volatile bool scan_may_sleep;

/* The reader's. */
volatile __u64 drains;  /* how often it has emptied the ring */
volatile __u64 settled; /* it has had the tallies of all periods before this */
volatile __u64 anchor;
volatile bool scan_lists_all;

__u64 unseen_moves; /* how often threads have come into the scope unseen */

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u64); /* the task's address, since an exec can change its id */
	__type(value, struct wait_thread);
} threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} reports SEC(".maps");

static __always_inline struct wait_thread *find(const struct task_struct *task)
{
	return bpf_map_lookup_elem(&threads, &task);
}

static __noinline bool in_scope(const struct task_struct *task)
{
	const struct cgroup *cgroup = cgroup_of(task);
	__u64 wanted = anchor;

	if (wanted == ROOT_CGROUP)
		return true;
	for (int depth = 0; depth < CGROUP_DEPTH_LIMIT; depth++) {
		if (cgroup->kn->id == wanted)
			return true;
		if (!cgroup->self.parent)
			break;
		cgroup = cgroup->self.parent->cgroup;
	}
	return false;
}

static __always_inline void name(struct wait_identity *identity, const struct task_struct *task)
{
	const __u64 *comm = (const __u64 *)task->comm;

	identity->comm_words[0] = comm[0];
	identity->comm_words[1] = comm[1];
}

static __always_inline void describe(struct wait_identity *identity, const struct task_struct *task)
{
	identity->unified = task->cgroups->dfl_cgrp->kn->id;
	identity->cgroup = perf_event_on_v1 ? cgroup_of(task)->kn->id : identity->unified;
	identity->pid = task->tgid;
	identity->interrupt = identity->nameless = identity->and_below = 0;
	name(identity, task);
}

static __always_inline bool may_report(__u64 service, __u32 bytes, __u64 used)
{
	__u64 size = bpf_ringbuf_query(&reports, BPF_RB_RING_SIZE);
	struct wait_usage *usage = used > size / 4 ? usage_of(service) : NULL;

	if (!usage)
		return true;
	if (usage->drains != drains) {
		usage->drains = drains;
		usage->reports = 0;
	}
	if (usage->reports >= WAIT_SHARE_OF_FREE * (size - used))
		return false;
	__sync_fetch_and_add(&usage->reports, BPF_RINGBUF_HDR_SZ + bytes);
	return true;
}

static __always_inline __u32 size_of_report(enum wait_report_kind kind)
{
	if (kind == REPORT_CHANGED)
		return offsetof(struct wait_report, period);
	return kind == REPORT_RESUMED ? offsetof(struct wait_report, thread.period)
				      : offsetof(struct wait_report, thread.cgroups);
}

static __noinline bool try_report(const struct task_struct *task, const struct wait_thread *thread,
				  __u64 current_period, enum wait_report_kind kind)
{
	struct workspace *workspace = workspace_for(FOR_HOOKS);
	__u64 used = bpf_ringbuf_query(&reports, BPF_RB_AVAIL_DATA);
	__u32 size = size_of_report(kind);

	if (!workspace || !may_report(thread->service, size, used))
		return false;
	workspace->report.task = (__u64)task;
	workspace->report.period = current_period;
	workspace->report.kind = kind;
	if (kind != REPORT_CHANGED)
		bpf_probe_read_kernel(&workspace->report.thread, sizeof(*thread), thread);
	return !bpf_ringbuf_output(&reports, &workspace->report, size,
				   used > BYTES_TO_WAKE_FOR ? BPF_RB_FORCE_WAKEUP
							    : BPF_RB_NO_WAKEUP);
}

static __always_inline bool report(const struct task_struct *task, const struct wait_thread *thread,
				   __u64 current_period, enum wait_report_kind kind)
{
	if (try_report(task, thread, current_period, kind))
		return true;
	add_overflow(usage_of(thread->service), OVERFLOW_REPORTS, 1);
	return false;
}

/* Each such report is work for the reader, which a flood of short threads must not make. */
static __noinline bool report_within_share(const struct task_struct *task,
					   const struct wait_thread *thread,
					   enum wait_report_kind kind)
{
	struct wait_usage *usage = usage_of(thread->service);

	return usage && take_room(usage, ROOM_FOR_REPORTS, MOST_BEGINNINGS_AND_ENDS) &&
	       try_report(task, thread, thread->period, kind);
}

static __noinline int count_thread(__u64 service, __s64 change)
{
	struct wait_usage *usage = usage_of(service);

	if (usage)
		__sync_fetch_and_add(&usage->threads, change);
	__sync_fetch_and_add(&host_usage.threads, change);
	return 0;
}

/* Begins to follow a task from now. False if another CPU was quicker, or there is no room. */
static __noinline bool begin(const struct task_struct *task, enum wait_state state, __u32 user)
{
	struct workspace *workspace = workspace_for(user);

	if (!workspace)
		return false;

	struct wait_thread *thread = &workspace->report.thread;
	__u64 service = service_of(task);
	struct wait_usage *usage = usage_of(service);

	if (usage && usage->threads >= WAIT_SHARE_OF_FREE * (thread_limit - host_usage.threads)) {
		add_overflow(usage, OVERFLOW_THREADS, 1);
		return false;
	}
	__builtin_memset(thread, 0, sizeof(*thread));
	thread->service = service;
	thread->is_end_unreported = true;
	thread->is_alone = task->signal->nr_threads == 1;
	thread->period = period;
	thread->since = bpf_ktime_get_ns();
	thread->state = state;
	thread->flags = CHUNK_WAIT_ROUGH_START | (awaits_io(task) ? CHUNK_WAIT_IO : 0);
	thread->credit = CREDIT_AT_FIRST;
	thread->tid = task->pid;
	thread->cpu = task->wake_cpu;
	thread->cgroups = (__u64)task->cgroups;
	thread->runtime = task->se.sum_exec_runtime;
	thread->delay = time_delayed(task);
	describe(&thread->self, task);
	if (bpf_map_update_elem(&threads, &task, thread, BPF_NOEXIST) == 0) {
		count_thread(service, 1);
		return true;
	}
	if (!find(task))
		add_overflow(usage, OVERFLOW_THREADS, 1);
	return false;
}

/* For the hooks. NULL if the task is not to be followed. */
static __noinline struct wait_thread *follow(const struct task_struct *task, enum wait_state state)
{
	if (!in_scope(task) || !begin(task, state, FOR_HOOKS))
		return NULL;

	struct wait_thread *thread = find(task);

	if (thread)
		thread->is_reported = report_within_share(task, thread, REPORT_BEGUN) ||
				      report(task, thread, thread->period, REPORT_CHANGED);
	return thread;
}

/* The time of a thread that could not be followed still adds to its service's. */
static __noinline int add_unfollowed(const struct task_struct *task, bool was_running, __u64 length)
{
	if (!threads_are_scarce(&host_usage, thread_limit) || !in_scope(task))
		return 0;
	add_overflow(usage_of(service_of(task)),
		     was_running ? OVERFLOW_RUNNING_NS : OVERFLOW_CPU_WAIT_NS, length);
	return 0;
}

/* Without a report, the reader finds it gone when the period ends. */
static __always_inline void end(const struct task_struct *task, const struct wait_thread *thread)
{
	if (!report_within_share(task, thread, REPORT_ENDED))
		add_tally_to_sums(thread);
	count_thread(thread->service, -1);
	bpf_map_delete_elem(&threads, &task);
}

static __always_inline enum wait_state state_now(const struct task_struct *task)
{
	if (is_on_cpu(task))
		return THREAD_RUNNING;
	return is_runnable(state_of(task)) ? THREAD_RUNNABLE : THREAD_BLOCKED;
}

static __noinline int enter_period(const struct task_struct *task, struct wait_thread *thread,
				   __u64 current_period)
{
	__u64 service = service_of(task);
	bool is_settled = thread->is_reported && settled == current_period;

	thread->is_reported =
		report(task, thread, current_period, is_settled ? REPORT_RESUMED : REPORT_TURNED);
	if (thread->is_reported)
		thread->is_end_unreported = false;
	if (service != thread->service) {
		count_thread(thread->service, -1);
		count_thread(service, 1);
		thread->service = service;
	}
	__builtin_memset(&thread->tally, 0, sizeof(thread->tally));
	thread->period = current_period;
	thread->credit = MAX(thread->credit, CREDIT_AT_FIRST);
	thread->renames = 0;
	thread->is_alone = task->signal->nr_threads == 1;
	return 0;
}

/* The reader accounts for whatever state the thread was in when its last period ended. */
static __always_inline void follow_period(const struct task_struct *task,
					  struct wait_thread *thread)
{
	__u64 current_period = period;

	if (thread->period != current_period)
		enter_period(task, thread, current_period);
}

/* The part of a stretch that lies in the thread's period. */
static __always_inline __u64 in_period(const struct wait_thread *thread, __u64 since, __u64 until)
{
	since = MAX(since, thread->period);
	return until > since ? until - since : 0;
}
