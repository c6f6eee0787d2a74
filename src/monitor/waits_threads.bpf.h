/* The threads that waits.bpf.c follows, and how their accounts reach the reader. */
#pragma once

#include "monitor/waits_stacks.bpf.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

enum {
	CGROUP_DEPTH_LIMIT = 32,
	ROOT_CGROUP = 1,
	/*
	 * A stack is taken before it is known whether the wait will be long. Each short wait costs
	 * a thread one credit, and each long one earns it some.
	 */
	CREDIT_AT_FIRST = 32,
	CREDIT_EARNED = 4,
	CREDIT_LIMIT = 128,
	/* In shorter runs, the scheduler's clock differs from ours by more than is stolen. */
	LONG_RUN_NS = 500000,
	/* The reader comes by itself, unless it is dozing when a crowd of threads stirs. */
	REPORTS_TO_WAKE_FOR = 512,
};

/* The survey can be interrupted by the hooks, which cannot interrupt each other. */
enum workspace_user {
	FOR_HOOKS,
	FOR_SURVEY,
	WORKSPACE_COUNT
};

struct workspace {
	struct wait_addresses stack;
	struct wait_thread thread;
	__u64 address;
};

const volatile __u64 threshold;
const volatile bool perf_event_on_v1;
const volatile bool survey_may_sleep;

/* The reader's. The lowest bit of `period` says which map takes the sums. */
volatile __u64 period;
volatile __u64 anchor;
volatile bool survey_lists_all;

__u64 overflows[OVERFLOW_COUNT];
__u64 strays; /* how often threads have come into the scope unseen */

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, WAIT_THREAD_LIMIT);
	__type(key, __u64); /* the task's address, since an exec can change its id */
	__type(value, struct wait_thread);
} threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct wait_sum_key);
	__type(value, struct wait_sum);
} even_sums SEC(".maps"), odd_sums SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, WORKSPACE_COUNT);
	__type(key, __u32);
	__type(value, struct workspace);
} workspaces SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} reports SEC(".maps");

static __always_inline struct workspace *workspace_for(__u32 user)
{
	return bpf_map_lookup_elem(&workspaces, &user);
}

static __always_inline struct wait_thread *find(const struct task_struct *task)
{
	return bpf_map_lookup_elem(&threads, &task);
}

static __always_inline const struct cgroup *cgroup_of(const struct task_struct *task)
{
	if (!perf_event_on_v1)
		return task->cgroups->dfl_cgrp;
	return task->cgroups->subsys[bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id)]
		->cgroup;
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

static __always_inline void name(struct wait_party *party, const struct task_struct *task)
{
	const __u64 *comm = (const __u64 *)task->comm;

	party->comm_words[0] = comm[0];
	party->comm_words[1] = comm[1];
}

static __always_inline void describe(struct wait_party *party, const struct task_struct *task)
{
	party->unified = task->cgroups->dfl_cgrp->kn->id;
	party->cgroup = perf_event_on_v1 ? cgroup_of(task)->kn->id : party->unified;
	party->pid = task->tgid;
	party->interrupt = 0;
	name(party, task);
}

static __noinline int report(const struct task_struct *task, const struct wait_thread *thread,
			     __u64 current_period, enum wait_news news)
{
	struct wait_report *record = bpf_ringbuf_reserve(&reports, sizeof(*record), 0);

	if (!record) {
		__sync_fetch_and_add(&overflows[OVERFLOW_REPORTS], 1);
		return 0;
	}
	record->task = (__u64)task;
	record->period = current_period;
	record->news = news;
	bpf_probe_read_kernel(&record->thread, sizeof(*thread), thread);

	bool filling = bpf_ringbuf_query(&reports, BPF_RB_AVAIL_DATA) >
		       REPORTS_TO_WAKE_FOR * sizeof(*record);

	bpf_ringbuf_submit(record, filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
	return 0;
}

/* Begins to follow a task from now. False if another CPU was quicker, or there is no room. */
static __noinline bool begin(const struct task_struct *task, enum wait_state state, __u32 user)
{
	struct workspace *workspace = workspace_for(user);

	if (!workspace)
		return false;

	struct wait_thread *thread = &workspace->thread;

	__builtin_memset(thread, 0, sizeof(*thread));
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
	if (bpf_map_update_elem(&threads, &task, thread, BPF_NOEXIST) == 0)
		return true;
	if (!find(task))
		__sync_fetch_and_add(&overflows[OVERFLOW_THREADS], 1);
	return false;
}

/* For the hooks. NULL if the task is not to be followed. */
static __noinline struct wait_thread *adopt(const struct task_struct *task, enum wait_state state)
{
	if (!in_scope(task) || !begin(task, state, FOR_HOOKS))
		return NULL;

	struct wait_thread *thread = find(task);

	if (thread)
		report(task, thread, thread->period, NEWS_BEGUN);
	return thread;
}

static __always_inline void end(const struct task_struct *task, const struct wait_thread *thread)
{
	report(task, thread, thread->period, NEWS_ENDED);
	bpf_map_delete_elem(&threads, &task);
}

static __always_inline enum wait_state state_now(const struct task_struct *task)
{
	if (is_on_cpu(task))
		return THREAD_RUNNING;
	return is_runnable(state_of(task)) ? THREAD_RUNNABLE : THREAD_BLOCKED;
}

/* The reader accounts for whatever state the thread was in when its last period ended. */
static __always_inline void turn_page(const struct task_struct *task, struct wait_thread *thread)
{
	__u64 current_period = period;

	if (thread->period == current_period)
		return;
	report(task, thread, current_period, NEWS_TURNED);
	__builtin_memset(&thread->tally, 0, sizeof(thread->tally));
	thread->period = current_period;
	thread->credit = MAX(thread->credit, CREDIT_AT_FIRST);
}

/* The part of a stretch that lies in the thread's period. */
static __always_inline __u64 in_period(const struct wait_thread *thread, __u64 since, __u64 until)
{
	since = MAX(since, thread->period);
	return until > since ? until - since : 0;
}

static __noinline bool add_to_sum(__u64 in, const struct wait_sum_key *key, __u64 start,
				  __u64 length)
{
	void *sums = in & 1 ? (void *)&odd_sums : (void *)&even_sums;
	struct wait_sum *sum = bpf_map_lookup_elem(sums, key);

	if (!sum) {
		struct wait_sum first = { length, 1, length, start };

		if (bpf_map_update_elem(sums, key, &first, BPF_NOEXIST) == 0)
			return true;
		__sync_fetch_and_add(&overflows[OVERFLOW_SUMS], 1);
		return false;
	}
	/* The key has the thread in it, so no other CPU is here. */
	sum->total += length;
	sum->count++;
	if (length > sum->longest) {
		sum->longest = length;
		sum->longest_start = start;
	}
	return true;
}
