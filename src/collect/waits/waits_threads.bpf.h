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
	/* The reader comes by itself, unless it is dozing when a crowd of threads stirs. */
	REPORTS_TO_WAKE_FOR = 512,
	/* Of threads and reports, a service may have this many times what is free. */
	SHARE_OF_FREE = 3,
};

const volatile __u64 threshold;
const volatile bool survey_may_sleep;

/* The reader's. */
volatile __u64 drains; /* how often it has emptied the ring */
volatile __u64 anchor;
volatile bool survey_lists_all;

__u64 strays; /* how often threads have come into the scope unseen */

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, WAIT_THREAD_LIMIT);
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
	party->interrupt = party->nameless = party->and_below = 0;
	name(party, task);
}

static __always_inline bool may_report(__u64 service, __u32 bytes)
{
	__u64 size = bpf_ringbuf_query(&reports, BPF_RB_RING_SIZE);
	__u64 used = bpf_ringbuf_query(&reports, BPF_RB_AVAIL_DATA);
	struct wait_usage *usage = used > size / 4 ? usage_of(service) : NULL;

	if (!usage)
		return true;
	if (usage->drains != drains) {
		usage->drains = drains;
		usage->reports = 0;
	}
	if (usage->reports >= SHARE_OF_FREE * (size - used))
		return false;
	__sync_fetch_and_add(&usage->reports, bytes);
	return true;
}

static __always_inline struct wait_report *begin_report(const struct task_struct *task,
							__u64 service, __u32 size)
{
	struct wait_report *record =
		may_report(service, size) ? bpf_ringbuf_reserve(&reports, size, 0) : NULL;

	if (record)
		record->task = (__u64)task;
	else
		count_overflow(usage_of(service), OVERFLOW_REPORTS);
	return record;
}

static __always_inline void end_report(struct wait_report *record, __u64 current_period,
				       enum wait_news news)
{
	bool filling = bpf_ringbuf_query(&reports, BPF_RB_AVAIL_DATA) >
		       REPORTS_TO_WAKE_FOR * sizeof(*record);

	record->period = current_period;
	record->news = news;
	bpf_ringbuf_submit(record, filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

static __noinline bool report(const struct task_struct *task, const struct wait_thread *thread,
			      __u64 current_period, enum wait_news news)
{
	struct wait_report *record = begin_report(task, thread->service, sizeof(*record));

	if (!record)
		return false;
	bpf_probe_read_kernel(&record->thread, sizeof(*thread), thread);
	end_report(record, current_period, news);
	return true;
}

/* It may wait for a CPU until the period is over, and then no other report would come. */
static __noinline int report_waking(const struct task_struct *task, __u64 service)
{
	struct wait_report *record =
		begin_report(task, service, __builtin_offsetof(struct wait_report, thread));

	if (record)
		end_report(record, period, NEWS_WOKEN);
	return 0;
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

	struct wait_thread *thread = &workspace->thread;
	__u64 service = service_of(task);
	struct wait_usage *usage = usage_of(service);

	if (usage && usage->threads >= SHARE_OF_FREE * (WAIT_THREAD_LIMIT - host_usage.threads)) {
		count_overflow(usage, OVERFLOW_THREADS);
		return false;
	}
	__builtin_memset(thread, 0, sizeof(*thread));
	thread->service = service;
	thread->is_untold = true;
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
		count_overflow(usage, OVERFLOW_THREADS);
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
	if (!report(task, thread, thread->period, NEWS_ENDED))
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

	if (report(task, thread, current_period, NEWS_TURNED))
		thread->is_untold = false;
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
static __always_inline void turn_page(const struct task_struct *task, struct wait_thread *thread)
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
