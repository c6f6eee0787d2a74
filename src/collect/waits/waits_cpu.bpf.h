/* A wait for a CPU: how much of it was throttling, and who had the CPU for the rest. */
#pragma once

#include "collect/waits/waits_threads.bpf.h"

enum {
	SHARE_BITS = 16,
	SHORT_TURN_NS = 100000,
	POOL_NS = 1000000,
};

/* The last time that a run queue was throttled. */
struct throttle {
	__u64 mark;
	__u64 since;
	__u64 until;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct wait_log);
} logs SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, __u64);
	__type(value, struct throttle);
} throttles SEC(".maps");

/*
 * Threads that switch quickly would push all others out of the log, and take their blame. So short
 * turns in a row share one entry, under the name of whoever had the CPU half way through it.
 */
static __always_inline void log_turn(struct wait_log *log, const struct task_struct *next,
				     __u64 now)
{
	struct wait_turn *turn = &log->turns[(log->count - 1) % WAIT_LOG_LENGTH];
	struct wait_turn *pool = &log->turns[(log->count - 2) % WAIT_LOG_LENGTH];
	bool is_short = now - turn->start < SHORT_TURN_NS;

	if (is_short && log->pooling && now - pool->start < POOL_NS) {
		if (pool->start + POOL_NS / 2 - turn->start < now - turn->start)
			pool->holder = turn->holder;
	} else {
		log->pooling = is_short;
		turn = &log->turns[log->count++ % WAIT_LOG_LENGTH];
	}
	turn->start = now;
	describe(&turn->holder, next);
}

/*
 * Shares out the thread's unblamed waits among those who had the CPU in its latest. A long wait is
 * thus blamed exactly, and short ones by a sample that favours each in proportion to its length.
 */
static __noinline int blame(struct wait_thread *thread, __u64 since, __u64 until)
{
	__u64 amount = thread->tally.unblamed;
	__u32 cpu = thread->cpu;

	if (thread->migrated > since + (until - since) / 2 && thread->migrated <= until) {
		cpu = thread->migrated_from;
		until = thread->migrated;
	}

	const struct wait_log *log = bpf_map_lookup_elem(&logs, &cpu);

	if (!log)
		return 0;

	__u64 count = log->count;

	since = MAX(since, log->turns[count % WAIT_LOG_LENGTH].start);
	if (until <= since)
		return 0;
	thread->tally.unblamed = 0;

	__u64 length = until - since;

	for (int back = 1; back <= WAIT_LOG_LENGTH && until > since; back++) {
		const struct wait_turn *turn = &log->turns[(count - back) % WAIT_LOG_LENGTH];
		__u64 start = MAX(turn->start, since);

		if (start >= until)
			continue;

		struct wait_sum_key key = { thread->self, turn->holder, .tid = thread->tid,
					    .kind = SUM_OF_CONTENDER };

		add_to_sum(thread, &key, start,
			   amount * (((until - start) << SHARE_BITS) / length) >> SHARE_BITS);
		until = start;
	}
	return 0;
}

/* How much of a wait that ends now the task's queue was throttled for. */
static __noinline __u64 throttled_part(const struct task_struct *task,
				       const struct wait_thread *thread, __u64 ready, __u64 now)
{
	const struct cfs_rq *queue = task->se.cfs_rq;
	struct throttle fresh = { .mark = time_throttled(queue) };
	struct throttle *last = bpf_map_lookup_elem(&throttles, &queue);

	/* The first task to run afterwards tells when the throttling ended. */
	if (!last || last->mark != fresh.mark) {
		__u64 length = fresh.mark - (last && last->mark < fresh.mark ? last->mark : 0);

		fresh.since = now - MIN(length, now);
		fresh.until = now;
		bpf_map_update_elem(&throttles, &queue, &fresh, BPF_ANY);
	} else {
		fresh = *last;
	}
	if (thread->state == THREAD_RUNNABLE && thread->queue == (__u64)queue)
		return MIN(fresh.mark - thread->queue_mark, now - ready);
	ready = MAX(ready, fresh.since);
	return fresh.until > ready ? fresh.until - ready : 0;
}

static __always_inline void count_cpu_wait(struct wait_tally *tally, __u64 length)
{
	static const __u32 bounds_us[] = { WAIT_CLASS_BOUNDS_US };
	int index = 0;

#pragma unroll
	for (; index < WAIT_CLASS_COUNT - 1; index++)
		if (length < bounds_us[index] * 1000ULL)
			break;
	tally->cpu_waits[index]++;
}

static __always_inline void end_cpu_wait(const struct task_struct *task, struct wait_thread *thread,
					 __u64 ready, __u64 now)
{
	struct wait_tally *tally = &thread->tally;
	__u64 throttled = 0;

	if (has_quotas()) {
		__u64 mark = time_throttled(task->se.cfs_rq);

		if (mark && mark != thread->queue_mark)
			throttled = throttled_part(task, thread, ready, now);
	}

	/* Throttling is taken to come first: when it ends, the threads queue for the CPU. */
	__u64 queued = ready + throttled;
	__u64 waited = in_period(thread, queued, now);

	tally->throttled += in_period(thread, ready, queued);
	tally->cpu_wait += waited;
	tally->unblamed += waited;
	if (now - ready >= threshold && now - ready > tally->longest) {
		tally->longest = now - ready;
		tally->longest_start = ready;
		tally->longest_flags = throttled > now - queued ? CHUNK_WAIT_THROTTLED : 0;
	}
	if (!throttled || queued < now)
		count_cpu_wait(tally, now - queued);
}
